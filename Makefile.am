# One non-recursive Makefile. Each folder adds its targets in its own local.mk.

ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir) -I$(top_srcdir)/client
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(PROBED_CFLAGS)
AM_LDFLAGS = -Wl,-z,now -Wl,-z,relro -Wl,--as-needed

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
TESTS =
dist_doc_DATA =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE quickstart \
	examples/README.md examples/cluster-demo.sh examples/demo.sh

include common/local.mk
include protocol/local.mk
include shm/local.mk
include client/local.mk
include client/static.mk
include etc/local.mk
include man/local.mk
include debian/local.mk
include docs/local.mk
if BUILD_PROGRAMS
include process/local.mk
include daemon/local.mk
include cli/local.mk
include examples/local.mk
endif
if BUILD_CLUSTER
include cluster/local.mk
endif
include bench/local.mk
include python/local.mk
include tests/local.mk
