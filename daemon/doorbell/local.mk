holdfastd_SOURCES += \
	daemon/doorbell/listener.c daemon/doorbell/listener.h \
	daemon/doorbell/notices.c daemon/doorbell/notices.h
