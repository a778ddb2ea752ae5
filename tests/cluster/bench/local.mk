check_PROGRAMS += tests/cluster/bench/test-bench
TESTS += tests/cluster/bench/test-bench
tests_cluster_bench_test_bench_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_bench_test_bench_LDFLAGS = $(tests_client_test_client_static_LDFLAGS)
tests_cluster_bench_test_bench_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_bench_test_bench_SOURCES = \
	tests/client/allocator.c \
	tests/client/pool/watch.c \
	tests/cluster/bench/bench.c \
	tests/cluster/bench/cached.c
