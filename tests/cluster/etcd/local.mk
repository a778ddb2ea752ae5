check_PROGRAMS += tests/cluster/etcd/test-etcd
TESTS += tests/cluster/etcd/test-etcd
tests_cluster_etcd_test_etcd_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_etcd_test_etcd_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_etcd_test_etcd_LDADD = $(CLUSTER_TEST_LIBS)
tests_cluster_etcd_test_etcd_SOURCES = \
	tests/client/retire.c tests/client/retire.h \
	tests/cluster/etcd/access.c \
	tests/cluster/etcd/calls.c \
	tests/cluster/etcd/driver.c tests/cluster/etcd/driver.h \
	tests/cluster/etcd/failover.c \
	tests/cluster/etcd/fuzz.c tests/cluster/etcd/fuzz.h \
	tests/cluster/etcd/mock.c tests/cluster/etcd/mock.h \
	tests/cluster/etcd/no_grant.c \
	tests/cluster/etcd/program.c \
	tests/cluster/etcd/replies.c \
	tests/cluster/etcd/settings.c
