# These look inside the table, so they link the library's archive.
INSIDE_TEST_LIBS = tests/libharness.la libverify.la libclient.la

if HAVE_CHECK
check_PROGRAMS += tests/shm/test-shm
TESTS += tests/shm/test-shm
tests_shm_test_shm_CFLAGS = $(TEST_CFLAGS)
tests_shm_test_shm_LDFLAGS = $(TEST_LINK_FLAGS)
tests_shm_test_shm_LDADD = $(INSIDE_TEST_LIBS)
tests_shm_test_shm_SOURCES = \
	tests/shm/lock/crowding.c \
	tests/shm/verify/damage.c \
	tests/shm/lock/halfway.c \
	tests/shm/inside.c tests/shm/inside.h \
	tests/shm/lock/latches.c \
	tests/shm/core/layout.c \
	tests/shm/verify/live.c
endif
