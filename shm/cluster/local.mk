libshm_la_SOURCES += \
	shm/cluster/doorbell.h \
	shm/cluster/host.h \
	shm/cluster/petition.h \
	shm/cluster/tenure.h
