check_PROGRAMS += tests/cluster/cli/test-cluster-cli
TESTS += tests/cluster/cli/test-cluster-cli
tests_cluster_cli_test_cluster_cli_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_cli_test_cluster_cli_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_cli_test_cluster_cli_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_cli_test_cluster_cli_SOURCES = \
	tests/cli/tool.c tests/cli/tool.h \
	tests/cluster/cli/standby.c \
	tests/cluster/cli/stress.c
