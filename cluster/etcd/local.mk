libcluster_la_SOURCES += \
	cluster/etcd/client.h \
	cluster/etcd/data.h \
	cluster/etcd/list.h \
	cluster/etcd/txn.h \
	cluster/etcd/watch.h
