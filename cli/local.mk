bin_PROGRAMS += holdfast
holdfast_CFLAGS = $(AM_CFLAGS) $(JSONC_CFLAGS) $(NCURSES_CFLAGS)
holdfast_LDADD = libholdfast.la libprotocol.la $(JSONC_LIBS) $(NCURSES_LIBS)
holdfast_SOURCES = \
	cli/blockers.c \
	cli/cancel.c \
	cli/clear.c \
	cli/command.c cli/command.h \
	cli/commands.h \
	cli/deadlocks.c \
	cli/graph.c \
	cli/grid.c cli/grid.h \
	cli/keepers.c cli/keepers.h \
	cli/listing.c cli/listing.h \
	cli/locks.c \
	cli/main.c \
	cli/metrics.c \
	cli/query.c cli/query.h \
	cli/row.c cli/row.h \
	cli/sessions.c \
	cli/status.c \
	cli/terminate.c \
	cli/top.c \
	cli/top_sample.c cli/top_sample.h \
	cli/verify.c

include cli/run/local.mk
include cli/stress/local.mk
include cli/bench/local.mk
