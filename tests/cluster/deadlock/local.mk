check_PROGRAMS += tests/cluster/deadlock/test-deadlock
TESTS += tests/cluster/deadlock/test-deadlock
tests_cluster_deadlock_test_deadlock_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_deadlock_test_deadlock_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_deadlock_test_deadlock_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_deadlock_test_deadlock_SOURCES = \
	tests/cluster/deadlock/hosts.c \
	tests/cluster/deadlock/random_worlds.c \
	tests/cluster/deadlock/reports.c \
	tests/cluster/deadlock/rounds.c \
	tests/cluster/deadlock/world.c tests/cluster/deadlock/world.h
