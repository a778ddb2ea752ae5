libclient_la_SOURCES += \
	client/pool/cache.c client/pool/cache.h \
	client/pool/compact.c client/pool/compact.h \
	client/pool/hold.c client/pool/hold.h \
	client/pool/names.c client/pool/names.h \
	client/pool/permit.h \
	client/pool/pool.c client/pool/pool.h \
	client/pool/shrink.c client/pool/shrink.h
