holdfastd_SOURCES += \
	daemon/deadlock/confirm.c daemon/deadlock/confirm.h \
	daemon/deadlock/detector.c daemon/deadlock/detector.h \
	daemon/deadlock/mixed/confirm.c daemon/deadlock/mixed/confirm.h \
	daemon/deadlock/mixed/scan.c daemon/deadlock/mixed/scan.h \
	daemon/deadlock/outcome.h \
	daemon/deadlock/remedy.c daemon/deadlock/remedy.h \
	daemon/deadlock/scan.c daemon/deadlock/scan.h

# Reading waits from the table and putting them into words, which holdfast-etcd does too.
noinst_LTLIBRARIES += libwaits.la
libwaits_la_SOURCES = \
	daemon/deadlock/any_wait.h \
	daemon/deadlock/capture.c daemon/deadlock/capture.h \
	daemon/deadlock/mixed/capture.c daemon/deadlock/mixed/capture.h \
	daemon/deadlock/recent.c daemon/deadlock/recent.h \
	daemon/deadlock/text.c daemon/deadlock/text.h

# The graph search, which the tests call in one process.
noinst_LTLIBRARIES += libwaitgraph.la
libwaitgraph_la_SOURCES = \
	daemon/deadlock/mixed/graph.h \
	daemon/deadlock/mixed/plan.c \
	daemon/deadlock/mixed/space.c daemon/deadlock/mixed/space.h \
	daemon/deadlock/mixed/victims.c \
	daemon/deadlock/waitgraph.c daemon/deadlock/waitgraph.h \
	daemon/deadlock/waitgraph_plan.c \
	daemon/deadlock/waitgraph_space.c daemon/deadlock/waitgraph_space.h \
	daemon/deadlock/waitgraph_victims.c
