holdfastd_SOURCES += \
	daemon/doorbell/chores.c daemon/doorbell/chores.h \
	daemon/doorbell/listener.c daemon/doorbell/listener.h
