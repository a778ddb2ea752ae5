libshm_la_SOURCES += \
	shm/xid/history.c shm/xid/history.h \
	shm/xid/horizon.c shm/xid/horizon.h \
	shm/xid/xid.c shm/xid/xid.h
