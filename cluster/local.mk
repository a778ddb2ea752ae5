# All of holdfast-etcd but its main is an archive, which tests link too. Each folder adds its files.
CLUSTER_CFLAGS = $(LIBEVENT_CFLAGS) $(URCU_CFLAGS) $(SYSTEMD_CFLAGS) $(JSONC_CFLAGS) \
	$(XXHASH_CFLAGS) $(CURL_CFLAGS)
noinst_LTLIBRARIES += libcluster.la
libcluster_la_CFLAGS = $(AM_CFLAGS) $(CLUSTER_CFLAGS)
libcluster_la_SOURCES =
# What a program links to use it.
CLUSTER_LIBS = libcluster.la libconfig.la libclient.la $(JSONC_LIBS) $(CURL_LIBS)

include cluster/config/local.mk
include cluster/etcd/local.mk
include cluster/keeper/local.mk
