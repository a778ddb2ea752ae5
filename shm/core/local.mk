libshm_la_SOURCES += \
	shm/core/annex.c shm/core/annex.h \
	shm/core/chunk.c shm/core/chunk.h \
	shm/core/death.c shm/core/death.h \
	shm/core/descriptor.c shm/core/descriptor.h \
	shm/core/doorbell.c shm/core/doorbell.h \
	shm/core/futex.c shm/core/futex.h \
	shm/core/key.c shm/core/key.h \
	shm/core/layout.h \
	shm/core/liveness.c shm/core/liveness.h \
	shm/core/mapping.c shm/core/mapping.h \
	shm/core/reach.c shm/core/reach.h \
	shm/core/regions.c shm/core/regions.h \
	shm/core/retire.c shm/core/retire.h \
	shm/core/slot.c shm/core/slot.h \
	shm/core/table.c shm/core/table.h
