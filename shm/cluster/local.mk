libshm_la_SOURCES += \
	shm/cluster/clock.c \
	shm/cluster/doorbell.c shm/cluster/doorbell.h \
	shm/cluster/host.c shm/cluster/host.h \
	shm/cluster/layout.h \
	shm/cluster/mend.h \
	shm/cluster/news.h \
	shm/cluster/petition.c shm/cluster/petition.h \
	shm/cluster/tenure.c shm/cluster/tenure.h \
	shm/cluster/tenure_change.c \
	shm/cluster/term.c \
	shm/cluster/use.c shm/cluster/use.h
