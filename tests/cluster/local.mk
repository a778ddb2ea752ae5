EXTRA_DIST += tests/cluster/long-stress tests/cluster/unpack-etcd \
	tests/cluster/etcd/fuzz tests/cluster/etcd/surface.txt
include tests/cluster/etcd/fuzz.mk

if BUILD_CLUSTER
if HAVE_CHECK
include tests/cluster/support/local.mk
include tests/cluster/bench/local.mk
include tests/cluster/cli/local.mk
include tests/cluster/deadlock/local.mk
include tests/cluster/etcd/local.mk
include tests/cluster/examples/local.mk
include tests/cluster/keeper/local.mk
endif
endif

include tests/cluster/faults/local.mk
