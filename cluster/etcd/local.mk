libcluster_la_SOURCES += \
	cluster/etcd/answer.c cluster/etcd/answer.h \
	cluster/etcd/call.h \
	cluster/etcd/client.c cluster/etcd/client.h \
	cluster/etcd/data.h \
	cluster/etcd/http.c cluster/etcd/http.h \
	cluster/etcd/list.c cluster/etcd/list.h \
	cluster/etcd/password.c cluster/etcd/password.h \
	cluster/etcd/request.c cluster/etcd/request.h \
	cluster/etcd/txn.h \
	cluster/etcd/verdict.c cluster/etcd/verdict.h \
	cluster/etcd/watch.c cluster/etcd/watch.h
