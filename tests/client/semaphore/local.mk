if HAVE_CHECK
check_PROGRAMS += tests/client/semaphore/test-semaphore
TESTS += tests/client/semaphore/test-semaphore
tests_client_semaphore_test_semaphore_CFLAGS = $(TEST_CFLAGS)
tests_client_semaphore_test_semaphore_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_semaphore_test_semaphore_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS)
tests_client_semaphore_test_semaphore_SOURCES = \
	tests/client/semaphore/calls.c \
	tests/client/semaphore/common.c tests/client/semaphore/common.h \
	tests/client/semaphore/damage.c \
	tests/client/semaphore/deaths.c \
	tests/client/semaphore/order.c \
	tests/client/semaphore/room.c \
	tests/shm/inside.c
endif

dist_doc_DATA += docs/semaphores.md
