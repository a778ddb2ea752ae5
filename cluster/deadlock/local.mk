libcluster_la_SOURCES += \
	cluster/deadlock/array.h \
	cluster/deadlock/board.c cluster/deadlock/board.h \
	cluster/deadlock/describe.c cluster/deadlock/describe.h \
	cluster/deadlock/detector.c cluster/deadlock/detector.h \
	cluster/deadlock/encoding.c cluster/deadlock/encoding.h \
	cluster/deadlock/gather.c cluster/deadlock/gather.h \
	cluster/deadlock/merge.c cluster/deadlock/merge.h \
	cluster/deadlock/prune.c cluster/deadlock/prune.h \
	cluster/deadlock/report.c cluster/deadlock/report.h \
	cluster/deadlock/search.c cluster/deadlock/search.h
