libclient_la_SOURCES += \
	client/xid/idset.c client/xid/idset.h \
	client/xid/pin.c client/xid/pin.h \
	client/xid/snapshot.c client/xid/snapshot.h \
	client/xid/xid.c client/xid/xid.h
