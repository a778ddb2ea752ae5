include bench/harness/local.mk
include bench/cluster/local.mk

# See docs/performance.md. The program is built for the tests too, which keep it working.
check_PROGRAMS += bench/holdfast-bench
bench_holdfast_bench_CFLAGS = $(AM_CFLAGS) $(LIBPQ_CFLAGS) $(HIREDIS_CFLAGS) \
	-DBENCH_BUILD_DIR='"$(abs_top_builddir)"' -DBENCH_PG_CONFIG='"$(PG_CONFIG)"'
bench_holdfast_bench_LDFLAGS = $(AM_LDFLAGS) -no-install
bench_holdfast_bench_LDADD = bench/harness/libbench.la libholdfast.la libprocess.la libcommon.la \
	$(LIBPQ_LIBS) $(HIREDIS_LIBS) $(BERKELEY_LIBS) -lm
bench_holdfast_bench_SOURCES = \
	bench/crossover.c bench/crossover.h \
	bench/loops/all.h \
	bench/loops/contention.h \
	bench/loops/crowds.h \
	bench/loops/kinds.h \
	bench/loops/permits.h \
	bench/loops/random.h \
	bench/loops/rescue.h \
	bench/loops/resources.h \
	bench/loops/snapshots.h \
	bench/main.c \
	bench/peers/berkeley.c \
	bench/peers/cluster.c bench/peers/cluster.h \
	bench/peers/holdfast.c \
	bench/peers/peers.h \
	bench/peers/postgres.c \
	bench/peers/programs.c \
	bench/peers/redis.c \
	bench/peers/semaphores.c \
	bench/peers/system.c \
	bench/report.c bench/report.h \
	bench/rows.c bench/rows.h \
	bench/scale/cycles.c \
	bench/scale/neighbours.c \
	bench/scale/scale.c bench/scale/scale.h \
	bench/scale/sessions.c \
	bench/scale/stage.c bench/scale/stage.h \
	bench/scale/upkeep.c \
	bench/scale/workloads.h \
	bench/table.c bench/table.h \
	bench/units.c bench/units.h \
	bench/workloads.c bench/workloads.h

EXTRA_DIST += \
	bench/instructions.sh bench/instructions.txt \
	bench/peers/postgres_module.c bench/peers/postgres_module.sh \
	bench/plot.gp bench/publish.sh
CLEANFILES += bench/postgres_module.so bench/results/*.md bench/results/plots/*

.PHONY: bench bench-programs bench-publish bench-python-results check-instructions

bench-programs: bench/holdfast-bench$(EXEEXT) holdfast$(EXEEXT) holdfastd$(EXEEXT)
	$(AM_V_at)PG_CONFIG='$(PG_CONFIG)' $(srcdir)/bench/peers/postgres_module.sh $(srcdir) $(CC)

bench: bench-programs
	$(AM_V_at)rm -rf bench/results
	$(AM_V_at)PG_CONFIG='$(PG_CONFIG)' bench/holdfast-bench --output bench/results $(BENCH_FLAGS)
	$(AM_V_at)if test -z "$(BENCH_FLAGS)"; then $(MAKE) $(AM_MAKEFLAGS) bench-python-results; fi
	$(AM_V_at)if test -z "$(BENCH_FLAGS)"; then $(MAKE) $(AM_MAKEFLAGS) bench-cluster; fi

bench-python-results:
	$(AM_V_at)if $(srcdir)/python/have Python.h filelock; then \
		$(MKDIR_P) bench/results && \
		$(MAKE) $(AM_MAKEFLAGS) bench-python BENCH_PYTHON_FLAGS=bench/results/python.md; \
	else \
		echo "Python is not measured: install python3-dev and python3-filelock." >&2; \
	fi

bench-publish:
	$(AM_V_at)$(srcdir)/bench/publish.sh bench/results $(srcdir)/docs

check-instructions: bench/holdfast-bench$(EXEEXT) holdfastd$(EXEEXT)
	$(AM_V_at)CC='$(CC)' CFLAGS='$(CFLAGS)' $(srcdir)/bench/instructions.sh bench/holdfast-bench
