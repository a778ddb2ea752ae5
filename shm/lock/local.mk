libshm_la_SOURCES += \
	shm/lock/ancestor.c shm/lock/ancestor.h \
	shm/lock/blocker.c shm/lock/blocker.h \
	shm/lock/bucket.c shm/lock/bucket.h \
	shm/lock/conflict.h \
	shm/lock/extension.c shm/lock/extension.h \
	shm/lock/grant.c shm/lock/grant.h \
	shm/lock/latch.c shm/lock/latch.h \
	shm/lock/late.c shm/lock/late.h \
	shm/lock/lock.c shm/lock/lock.h \
	shm/lock/mark.c shm/lock/mark.h \
	shm/lock/move.c shm/lock/move.h \
	shm/lock/nest.c shm/lock/nest.h \
	shm/lock/peek.c shm/lock/peek.h \
	shm/lock/prefault.c shm/lock/prefault.h \
	shm/lock/queue.c shm/lock/queue.h \
	shm/lock/report.c shm/lock/report.h \
	shm/lock/wait_note.c shm/lock/wait_note.h \
	shm/lock/wait.c shm/lock/wait.h
