holdfastd_SOURCES += \
	daemon/contention/collector.c daemon/contention/collector.h \
	daemon/contention/history.c daemon/contention/history.h
