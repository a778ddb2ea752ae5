libshm_la_SOURCES += \
	shm/xid/cut.c shm/xid/cut.h \
	shm/xid/history.c shm/xid/history.h \
	shm/xid/horizon.c shm/xid/horizon.h \
	shm/xid/ring.c shm/xid/ring.h \
	shm/xid/xid.c shm/xid/xid.h
