libclient_la_SOURCES += \
	client/owner/owner.c client/owner/owner.h \
	client/owner/resource.c client/owner/resource.h
