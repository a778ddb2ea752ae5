if HAVE_CHECK
check_PROGRAMS += tests/bench/test-bench
TESTS += tests/bench/test-bench
tests_bench_test_bench_CFLAGS = $(TEST_CFLAGS)
tests_bench_test_bench_LDFLAGS = $(TEST_LINK_FLAGS)
tests_bench_test_bench_LDADD = $(TEST_LIBS)
tests_bench_test_bench_SOURCES = tests/bench/bench.c
endif
