libclient_la_SOURCES += \
	client/semaphore/acquire.c \
	client/semaphore/release.c \
	client/semaphore/result.c client/semaphore/result.h
