holdfastd_SOURCES += \
	daemon/report/blockers.c \
	daemon/report/commands.h \
	daemon/report/deadlocks.c \
	daemon/report/handler.c daemon/report/handler.h \
	daemon/report/intervene.c \
	daemon/report/locks.c \
	daemon/report/metrics.c \
	daemon/report/output.c daemon/report/output.h \
	daemon/report/query.c daemon/report/query.h \
	daemon/report/retired.c \
	daemon/report/sessions.c \
	daemon/report/stats.c daemon/report/stats.h \
	daemon/report/status.c \
	daemon/report/table.c daemon/report/table.h \
	daemon/report/verify.c \
	daemon/report/waits.c daemon/report/waits.h

alertsdir = $(pkgdatadir)
dist_alerts_DATA = daemon/report/alerts.yml
