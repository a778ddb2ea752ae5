libshm_la_SOURCES += shm/conflict.h
