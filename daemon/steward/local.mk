holdfastd_SOURCES += \
	daemon/steward/departure.c daemon/steward/departure.h \
	daemon/steward/poll_plan.c daemon/steward/poll_plan.h \
	daemon/steward/reaper.c daemon/steward/reaper.h \
	daemon/steward/request.c daemon/steward/request.h \
	daemon/steward/service.c daemon/steward/service.h \
	daemon/steward/steward.c daemon/steward/steward.h \
	daemon/steward/tenure.c daemon/steward/tenure.h
