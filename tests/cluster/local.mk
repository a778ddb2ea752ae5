EXTRA_DIST += tests/cluster/unpack-etcd

if BUILD_CLUSTER
if HAVE_CHECK
endif
endif
