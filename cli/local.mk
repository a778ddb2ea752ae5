bin_PROGRAMS += holdfast
holdfast_CFLAGS = $(AM_CFLAGS) $(JSONC_CFLAGS) $(NCURSES_CFLAGS)
holdfast_LDADD = libholdfast.la libprocess.la libcommon.la $(JSONC_LIBS) $(NCURSES_LIBS)
holdfast_SOURCES = cli/main.c

include cli/common/local.mk
include cli/commands/local.mk
include cli/run/local.mk
include cli/stress/local.mk
include cli/bench/local.mk
