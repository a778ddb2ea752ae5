libshm_la_SOURCES += \
	shm/recovery/free_map.c shm/recovery/free_map.h \
	shm/recovery/mark_store.c shm/recovery/mark_store.h \
	shm/recovery/reap.c shm/recovery/reap.h \
	shm/recovery/slice.c shm/recovery/slice.h \
	shm/recovery/stray.c shm/recovery/stray.h \
	shm/recovery/trim.c shm/recovery/trim.h
