libshm_la_SOURCES += \
	shm/blocker.c shm/blocker.h \
	shm/conflict.h \
	shm/death.c shm/death.h \
	shm/late.c shm/late.h
libclient_la_SOURCES += client/result.c client/result.h

if HAVE_CHECK
check_PROGRAMS += tests/waiters/test-waiters
TESTS += tests/waiters/test-waiters
tests_waiters_test_waiters_CFLAGS = $(TEST_CFLAGS)
tests_waiters_test_waiters_LDFLAGS = $(TEST_LINK_FLAGS) -Wl,--wrap=liveness_is_dead
tests_waiters_test_waiters_LDADD = $(INSIDE_TEST_LIBS)
tests_waiters_test_waiters_SOURCES = \
	tests/shm/inside.c tests/shm/inside.h \
	tests/waiters/canceled.c \
	tests/waiters/stopped.c \
	tests/waiters/try_lock.c
endif
