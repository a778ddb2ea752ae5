# Most of holdfast-etcd is an archive, which tests link too. Each folder adds its files.
CLUSTER_CFLAGS = $(LIBEVENT_CFLAGS) $(URCU_CFLAGS) $(SYSTEMD_CFLAGS) $(JSONC_CFLAGS) \
	$(XXHASH_CFLAGS) $(CURL_CFLAGS)
noinst_LTLIBRARIES += libcluster.la
libcluster_la_CFLAGS = $(AM_CFLAGS) $(CLUSTER_CFLAGS)
libcluster_la_SOURCES =
# What a program links to use it.
CLUSTER_LIBS = libcluster.la libwaits.la libwaitgraph.la libconfig.la libclient.la $(JSONC_LIBS) \
	$(CURL_LIBS)

bin_PROGRAMS += holdfast-etcd
holdfast_etcd_CPPFLAGS = $(AM_CPPFLAGS) -DSYSCONFDIR='"$(sysconfdir)"'
holdfast_etcd_CFLAGS = $(AM_CFLAGS) $(CLUSTER_CFLAGS)
holdfast_etcd_LDADD = $(CLUSTER_LIBS)
holdfast_etcd_SOURCES = \
	cluster/main.c \
	cluster/program/attachment.c cluster/program/attachment.h \
	cluster/program/metrics.c cluster/program/metrics.h \
	cluster/program/options.c cluster/program/options.h \
	cluster/program/service.c cluster/program/service.h

include cluster/config/local.mk
include cluster/deadlock/local.mk
include cluster/etcd/local.mk
include cluster/keeper/local.mk
