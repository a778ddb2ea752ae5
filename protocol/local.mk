libcommon_la_SOURCES += \
	protocol/message.c protocol/message.h \
	protocol/transport.c protocol/transport.h
