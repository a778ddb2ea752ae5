libverify_la_SOURCES += \
	shm/verify/bucket.c shm/verify/bucket.h \
	shm/verify/cluster.c shm/verify/cluster.h \
	shm/verify/inspection.c shm/verify/inspection.h \
	shm/verify/rules.c shm/verify/rules.h \
	shm/verify/semaphore.c shm/verify/semaphore.h \
	shm/verify/verify.c shm/verify/verify.h
