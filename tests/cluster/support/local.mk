# A test program here has NAME_CFLAGS = $(CLUSTER_TEST_CFLAGS) and NAME_LDADD = $(CLUSTER_TEST_LIBS).
# It gets the library's code from libclient.la, and so can look into the table.
CLUSTER_TEST_CFLAGS = $(TEST_CFLAGS) $(CLUSTER_CFLAGS)
CLUSTER_TEST_LIBS = tests/cluster/libsupport.la tests/libharness.la $(CLUSTER_LIBS)

check_LTLIBRARIES += tests/cluster/libsupport.la
tests_cluster_libsupport_la_CFLAGS = $(CLUSTER_TEST_CFLAGS)
tests_cluster_libsupport_la_SOURCES = \
	tests/cluster/support/etcd.c tests/cluster/support/etcd.h \
	tests/cluster/support/host.c tests/cluster/support/host.h
