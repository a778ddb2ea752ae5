# Three programs, since their tests mostly wait and can do so side by side.
check_PROGRAMS += tests/cluster/keeper/test-keys
TESTS += tests/cluster/keeper/test-keys
tests_cluster_keeper_test_keys_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_keeper_test_keys_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_keeper_test_keys_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_keeper_test_keys_SOURCES = \
	tests/cluster/keeper/caching.c \
	tests/cluster/keeper/format.c \
	tests/cluster/keeper/granting.c \
	tests/cluster/keeper/strangers.c \
	tests/cluster/keeper/scene.c tests/cluster/keeper/scene.h

check_PROGRAMS += tests/cluster/keeper/test-terms
TESTS += tests/cluster/keeper/test-terms
tests_cluster_keeper_test_terms_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_keeper_test_terms_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_keeper_test_terms_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_keeper_test_terms_SOURCES = \
	tests/cluster/keeper/expiry.c \
	tests/cluster/keeper/restarts.c \
	tests/cluster/keeper/restore.c \
	tests/cluster/keeper/scene.c tests/cluster/keeper/scene.h

check_PROGRAMS += tests/cluster/keeper/test-watching
TESTS += tests/cluster/keeper/test-watching
tests_cluster_keeper_test_watching_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_keeper_test_watching_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_keeper_test_watching_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_keeper_test_watching_SOURCES = \
	tests/cluster/keeper/watching.c \
	tests/cluster/keeper/proxy.c tests/cluster/keeper/proxy.h \
	tests/cluster/keeper/scene.c tests/cluster/keeper/scene.h
