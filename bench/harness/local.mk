# What runs and times jobs. `holdfast bench` borrows it.
noinst_LTLIBRARIES += bench/harness/libbench.la
bench_harness_libbench_la_SOURCES = \
	bench/harness/failure.c bench/harness/failure.h \
	bench/harness/idle.c bench/harness/idle.h \
	bench/harness/job.h \
	bench/harness/lockers.c bench/harness/lockers.h \
	bench/harness/loops.h \
	bench/harness/median.h \
	bench/harness/memory.c bench/harness/memory.h \
	bench/harness/meter.h \
	bench/harness/peer.h \
	bench/harness/plan.c bench/harness/plan.h \
	bench/harness/runner.c bench/harness/runner.h \
	bench/harness/site.c bench/harness/site.h
