# The log, the configuration and the metrics port, which holdfast-etcd and the fuzzer share.
noinst_LTLIBRARIES += libconfig.la
libconfig_la_CFLAGS = $(AM_CFLAGS) $(LIBEVENT_CFLAGS) $(URCU_CFLAGS) $(SYSTEMD_CFLAGS)
libconfig_la_LIBADD = $(LIBEVENT_LIBS) $(URCU_LIBS) $(SYSTEMD_LIBS)
libconfig_la_SOURCES = \
	daemon/base/journal.c daemon/base/journal.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/metrics_port.c daemon/base/metrics_port.h \
	daemon/base/problem.c daemon/base/problem.h \
	daemon/base/rcu.h \
	daemon/base/small_file.c daemon/base/small_file.h \
	daemon/base/systemd.h \
	daemon/base/thread.c daemon/base/thread.h \
	daemon/config/config.c daemon/config/config.h \
	daemon/config/keys.c daemon/config/keys.h \
	daemon/config/line.c daemon/config/line.h \
	daemon/config/allowlist.c daemon/config/allowlist.h \
	daemon/config/source.c daemon/config/source.h \
	daemon/config/spelling.c daemon/config/spelling.h \
	daemon/config/values.c daemon/config/values.h

bin_PROGRAMS += holdfastd
holdfastd_CPPFLAGS = $(AM_CPPFLAGS) -DSYSCONFDIR='"$(sysconfdir)"'
holdfastd_CFLAGS = $(AM_CFLAGS) $(LIBEVENT_CFLAGS) $(URCU_CFLAGS) $(SYSTEMD_CFLAGS) \
	$(JSONC_CFLAGS) $(XXHASH_CFLAGS)
holdfastd_LDADD = libwaits.la libconfig.la libwaitgraph.la libverify.la libshm.la libprocess.la \
	libcommon.la $(LIBEVENT_LIBS) $(URCU_LIBS) $(SYSTEMD_LIBS) $(JSONC_LIBS)
holdfastd_SOURCES = \
	daemon/base/descriptor.h \
	daemon/base/host_wait.c daemon/base/host_wait.h \
	daemon/base/prerequisites.c daemon/base/prerequisites.h \
	daemon/base/registry.c daemon/base/registry.h \
	daemon/base/reply.c daemon/base/reply.h \
	daemon/base/warnings.c daemon/base/warnings.h \
	daemon/config/lookup.c daemon/config/lookup.h \
	daemon/config/options.c daemon/config/options.h \
	daemon/config/settings.c daemon/config/settings.h \
	daemon/config/user_paths.c daemon/config/user_paths.h \
	daemon/files/directory.c daemon/files/directory.h \
	daemon/files/exclusion.c daemon/files/exclusion.h \
	daemon/files/fault.c daemon/files/fault.h \
	daemon/files/file_events.c daemon/files/file_events.h \
	daemon/files/liveness_file.c daemon/files/liveness_file.h \
	daemon/files/placement.c daemon/files/placement.h \
	daemon/files/storage.c daemon/files/storage.h \
	daemon/files/xid_file.c daemon/files/xid_file.h \
	daemon/jobs/job.h \
	daemon/jobs/roster.c daemon/jobs/roster.h \
	daemon/jobs/workers.c daemon/jobs/workers.h \
	daemon/loop/admission.c daemon/loop/admission.h \
	daemon/loop/answer.c daemon/loop/answer.h \
	daemon/loop/command.c daemon/loop/command.h \
	daemon/loop/endpoint.c daemon/loop/endpoint.h \
	daemon/loop/metrics_listener.c daemon/loop/metrics_listener.h \
	daemon/loop/missing_names.c daemon/loop/missing_names.h \
	daemon/loop/private.c daemon/loop/private.h \
	daemon/loop/reception.c daemon/loop/reception.h \
	daemon/loop/reload.c daemon/loop/reload.h \
	daemon/loop/server.c daemon/loop/server.h \
	daemon/loop/unmapped.c daemon/loop/unmapped.h \
	daemon/main.c

include daemon/deadlock/local.mk
include daemon/contention/local.mk
include daemon/doorbell/local.mk
include daemon/report/local.mk
include daemon/manager/local.mk
