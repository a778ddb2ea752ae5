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
