check_PROGRAMS += tests/cluster/examples/test-leader
TESTS += tests/cluster/examples/test-leader
tests_cluster_examples_test_leader_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_examples_test_leader_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_examples_test_leader_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_examples_test_leader_SOURCES = tests/cluster/examples/leader.c
