# The library's code is an archive first, so that tests can link it with allocations that fail.
noinst_LTLIBRARIES += libclient.la
libclient_la_CFLAGS = $(AM_CFLAGS) $(CLIENT_CFLAGS)
libclient_la_LIBADD = libshm.la libprotocol.la
libclient_la_SOURCES = \
	client/async.c client/async.h \
	client/blockers.c \
	client/cache.c client/cache.h \
	client/cancellation.h \
	client/connect.c client/connect.h \
	client/entry.h \
	client/exchange.c client/exchange.h \
	client/extension.c \
	client/failure.c client/failure.h \
	client/hold.c client/hold.h \
	client/idset.c client/idset.h \
	client/key.c client/key.h \
	client/list.h \
	client/lock.c \
	client/lock_many.c \
	client/memory.c client/memory.h \
	client/names.c client/names.h \
	client/open.c \
	client/owner.c client/owner.h \
	client/process.c client/process.h \
	client/request.c client/request.h \
	client/resource.c client/resource.h \
	client/robust.c \
	client/session.c client/session.h \
	client/sleep.c client/sleep.h \
	client/snapshot.c client/snapshot.h \
	client/stock.c client/stock.h \
	client/xid.c client/xid.h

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

libshm_la_SOURCES += shm/reach.c shm/reach.h shm/stray.c shm/stray.h
