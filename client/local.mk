# The library's code is an archive first, so that tests can link it with allocations that fail.
noinst_LTLIBRARIES += libclient.la
libclient_la_CFLAGS = $(AM_CFLAGS) $(CLIENT_CFLAGS)
libclient_la_LIBADD = libshm.la libcommon.la
libclient_la_SOURCES =
include client/core/local.mk
include client/pool/local.mk
include client/lock/local.mk
include client/semaphore/local.mk
include client/xid/local.mk
include client/owner/local.mk
include client/session/local.mk

lib_LTLIBRARIES = libholdfast.la
libholdfast_la_SOURCES =
libholdfast_la_LIBADD = libclient.la
# nodelete: the library's fork handlers and threads must outlive a dlclose.
libholdfast_la_LDFLAGS = $(AM_LDFLAGS) -no-undefined -version-info $(LIBHOLDFAST_VERSION) \
	-Wl,--version-script=$(top_srcdir)/client/libholdfast.sym -Wl,-z,nodelete
EXTRA_libholdfast_la_DEPENDENCIES = client/libholdfast.sym
EXTRA_DIST += client/libholdfast.sym client/libholdfast.abi

include_HEADERS = client/holdfast.h
pkgconfig_DATA = client/holdfast.pc
