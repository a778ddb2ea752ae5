noinst_LTLIBRARIES += libshm.la
libshm_la_CFLAGS = $(AM_CFLAGS) $(XXHASH_CFLAGS)
libshm_la_SOURCES =

# The checker is no part of the library.
noinst_LTLIBRARIES += libverify.la
libverify_la_SOURCES =

include shm/core/local.mk
include shm/lock/local.mk
include shm/semaphore/local.mk
include shm/cluster/local.mk
include shm/xid/local.mk
include shm/recovery/local.mk
include shm/verify/local.mk
