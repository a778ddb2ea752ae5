holdfastd_SOURCES += \
	daemon/manager/departure.c daemon/manager/departure.h \
	daemon/manager/lifecycle.c daemon/manager/lifecycle.h \
	daemon/manager/manager.c daemon/manager/manager.h \
	daemon/manager/poll_plan.c daemon/manager/poll_plan.h \
	daemon/manager/reaper.c daemon/manager/reaper.h \
	daemon/manager/call.c daemon/manager/call.h \
	daemon/manager/service.c daemon/manager/service.h \
	daemon/manager/siblings.c daemon/manager/siblings.h \
	daemon/manager/trimmer.c daemon/manager/trimmer.h
