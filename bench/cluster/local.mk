# The benchmark of cluster keys; see docs/performance.md. It is built for the tests too.
.PHONY: bench-cluster

if BUILD_CLUSTER
check_PROGRAMS += bench/cluster/holdfast-cluster-bench
bench_cluster_holdfast_cluster_bench_CFLAGS = $(AM_CFLAGS) $(JSONC_CFLAGS) $(CURL_CFLAGS)
bench_cluster_holdfast_cluster_bench_LDFLAGS = $(AM_LDFLAGS) -no-install
bench_cluster_holdfast_cluster_bench_LDADD = bench/harness/libbench.la libholdfast.la \
	libprocess.la libcommon.la $(JSONC_LIBS) $(CURL_LIBS) -lm
bench_cluster_holdfast_cluster_bench_SOURCES = \
	bench/cluster/capacity.c \
	bench/cluster/contention.c \
	bench/cluster/crew.c bench/cluster/crew.h \
	bench/cluster/deadlock.c \
	bench/cluster/gateway.c bench/cluster/gateway.h \
	bench/cluster/latency.c \
	bench/cluster/load.c \
	bench/cluster/main.c \
	bench/cluster/mutex.c bench/cluster/mutex.h \
	bench/cluster/rig.c bench/cluster/rig.h \
	bench/cluster/rows.c bench/cluster/rows.h \
	bench/cluster/workloads.h \
	bench/units.c bench/units.h

# The table is kept only if every workload ran.
bench-cluster: bench/cluster/holdfast-cluster-bench$(EXEEXT) holdfastd$(EXEEXT) holdfast-etcd$(EXEEXT)
	$(AM_V_at)PATH='$(abs_builddir):$(abs_builddir)/tools':$$PATH; \
	if command -v etcd >/dev/null; then \
		$(MKDIR_P) bench/results && table=$$($<) && echo "$$table" | tee bench/results/cluster.md; \
	else \
		echo "Cluster keys are not measured: run $(srcdir)/tests/cluster/unpack-etcd ." >&2; \
	fi
else
bench-cluster:
	@echo "Cluster keys are not measured: this build has no holdfast-etcd." >&2
endif
