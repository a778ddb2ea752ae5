libclient_la_SOURCES += \
	client/session/connect.c client/session/connect.h \
	client/session/open.c
