if HAVE_CHECK
check_PROGRAMS += tests/client/cluster/test-cluster-keys
TESTS += tests/client/cluster/test-cluster-keys
tests_client_cluster_test_cluster_keys_CFLAGS = $(TEST_CFLAGS)
tests_client_cluster_test_cluster_keys_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_cluster_test_cluster_keys_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS)
tests_client_cluster_test_cluster_keys_SOURCES = \
	tests/client/cluster/calls.c \
	tests/client/cluster/common.c tests/client/cluster/common.h \
	tests/client/cluster/race.c \
	tests/client/cluster/table.c \
	tests/client/cluster/waits.c \
	tests/client/lock/family.c \
	tests/shm/inside.c \
	tests/support/keeper.c tests/support/keeper.h
endif
