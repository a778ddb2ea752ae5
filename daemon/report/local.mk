holdfastd_SOURCES += \
	daemon/report/ancestors.c \
	daemon/report/blockers.c \
	daemon/report/cluster.c \
	daemon/report/commands.h \
	daemon/report/contention.c \
	daemon/report/deadlocks.c \
	daemon/report/filter.c daemon/report/filter.h \
	daemon/report/handler.c daemon/report/handler.h \
	daemon/report/intervene.c \
	daemon/report/lock_waits.c daemon/report/lock_waits.h \
	daemon/report/locks.c \
	daemon/report/metrics.c \
	daemon/report/output.c daemon/report/output.h \
	daemon/report/page.c daemon/report/page.h \
	daemon/report/permits.c daemon/report/permits.h \
	daemon/report/petitions.c daemon/report/petitions.h \
	daemon/report/query.c daemon/report/query.h \
	daemon/report/retired.c \
	daemon/report/semaphore_waits.c daemon/report/semaphore_waits.h \
	daemon/report/semaphores.c daemon/report/semaphores.h \
	daemon/report/sessions.c \
	daemon/report/standing.c daemon/report/standing.h \
	daemon/report/stats.c daemon/report/stats.h \
	daemon/report/status.c \
	daemon/report/table.c daemon/report/table.h \
	daemon/report/verify.c \
	daemon/report/wait_node.c daemon/report/wait_node.h \
	daemon/report/waits.c daemon/report/waits.h

alertsdir = $(pkgdatadir)
dist_alerts_DATA = daemon/report/alerts.yml
