libshm_la_SOURCES += \
	shm/semaphore/bucket.c shm/semaphore/bucket.h \
	shm/semaphore/gap.c shm/semaphore/gap.h \
	shm/semaphore/grant.c shm/semaphore/grant.h \
	shm/semaphore/list.c shm/semaphore/list.h \
	shm/semaphore/peek.c shm/semaphore/peek.h \
	shm/semaphore/record.h \
	shm/semaphore/semaphore.c shm/semaphore/semaphore.h \
	shm/semaphore/wait.c shm/semaphore/wait.h
