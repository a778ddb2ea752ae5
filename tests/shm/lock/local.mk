if HAVE_CHECK
check_PROGRAMS += tests/shm/lock/test-lock
TESTS += tests/shm/lock/test-lock
tests_shm_lock_test_lock_CFLAGS = $(TEST_CFLAGS)
tests_shm_lock_test_lock_LDFLAGS = $(TEST_LINK_FLAGS) -Wl,--wrap=liveness_is_dead
tests_shm_lock_test_lock_LDADD = $(INSIDE_TEST_LIBS)
tests_shm_lock_test_lock_SOURCES = \
	tests/client/lock/family.c tests/client/lock/family.h \
	tests/shm/inside.c tests/shm/inside.h \
	tests/shm/lock/canceled.c \
	tests/shm/lock/nested.c \
	tests/shm/lock/prefault.c \
	tests/shm/lock/stopped.c \
	tests/shm/lock/try_lock.c
endif

include tests/client/lock/local.mk
