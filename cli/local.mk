bin_PROGRAMS += holdfast
holdfast_CFLAGS = $(AM_CFLAGS) $(JSONC_CFLAGS) $(NCURSES_CFLAGS)
holdfast_LDADD = libholdfast.la libprotocol.la $(JSONC_LIBS) $(NCURSES_LIBS)
holdfast_SOURCES = \
	cli/blockers.c \
	cli/cancel.c \
	cli/child.c cli/child.h \
	cli/clear.c \
	cli/command.c cli/command.h \
	cli/commands.h \
	cli/deadlocks.c \
	cli/graph.c \
	cli/grid.c cli/grid.h \
	cli/listing.c cli/listing.h \
	cli/locks.c \
	cli/main.c \
	cli/metrics.c \
	cli/query.c cli/query.h \
	cli/row.c cli/row.h \
	cli/run.c \
	cli/sessions.c \
	cli/status.c \
	cli/terminate.c \
	cli/top.c \
	cli/top_sample.c cli/top_sample.h \
	cli/verify.c

include cli/stress/local.mk

# holdfast bench. The library is shared with bench/.
holdfast_SOURCES += cli/bench/command.c
holdfast_LDADD += cli/libbench.la libholdfast.la libprotocol.la
noinst_LTLIBRARIES += cli/libbench.la
cli_libbench_la_SOURCES = \
	cli/bench/job.h \
	cli/bench/lockers.c cli/bench/lockers.h \
	cli/bench/loops.h \
	cli/bench/median.h \
	cli/bench/memory.c cli/bench/memory.h \
	cli/bench/meter.h \
	cli/bench/peer.h \
	cli/bench/plan.c cli/bench/plan.h \
	cli/bench/runner.c cli/bench/runner.h \
	cli/bench/site.c cli/bench/site.h \
	cli/daemon_program.c cli/daemon_program.h
