if HAVE_CHECK
check_LTLIBRARIES += tests/client/libcommon.la
tests_client_libcommon_la_CFLAGS = $(TEST_CFLAGS)
tests_client_libcommon_la_SOURCES = tests/client/common.c tests/client/common.h

check_PROGRAMS += tests/client/test-client
TESTS += tests/client/test-client
tests_client_test_client_CFLAGS = $(TEST_CFLAGS) -DTEST_CC='"$(CC)"'
tests_client_test_client_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_test_client_LDADD = tests/client/libcommon.la $(TEST_LIBS)
tests_client_test_client_SOURCES = \
	tests/client/abi.c \
	tests/client/arguments.c \
	tests/client/lock/async.c \
	tests/client/session/connect.c \
	tests/client/session/death.c \
	tests/client/session/poller.c \
	tests/client/lock/extension.c \
	tests/client/lock/fairness.c \
	tests/client/lock/holds.c \
	tests/client/lock/keys.c \
	tests/client/pool/limits.c \
	tests/client/lock/many.c \
	tests/client/owner/owners.c \
	tests/client/owner/resources.c \
	tests/client/lock/robust.c \
	tests/client/lock/waits.c

# These tests reach into the library, so they link its objects instead of the shared one.
check_PROGRAMS += tests/client/test-client-static
TESTS += tests/client/test-client-static
tests_client_test_client_static_CFLAGS = $(TEST_CFLAGS)
tests_client_test_client_static_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup \
	-Wl,--wrap=mmap
tests_client_test_client_static_LDADD = tests/client/libcommon.la tests/libharness.la libclient.la
tests_client_test_client_static_SOURCES = \
	tests/client/allocator.c tests/client/allocator.h \
	tests/client/cluster/steady.c tests/support/keeper.c \
	tests/client/lock/counts.c \
	tests/client/session/descriptors.c \
	tests/client/session/lost.c \
	tests/client/no_memory.c \
	tests/client/retire.c tests/client/retire.h \
	tests/client/pool/steady.c
endif
