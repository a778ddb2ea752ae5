# Linked with the library's objects, so that the tests can watch its system calls.
if HAVE_CHECK
check_PROGRAMS += tests/connect/test-connect
TESTS += tests/connect/test-connect
tests_connect_test_connect_CFLAGS = $(TEST_CFLAGS)
tests_connect_test_connect_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=connect,--wrap=recvmsg,--wrap=sendmsg,--wrap=madvise
tests_connect_test_connect_LDADD = tests/client/libcommon.la tests/libharness.la libclient.la
tests_connect_test_connect_SOURCES = \
	tests/connect/cancel.c \
	tests/connect/mapping.c \
	tests/connect/open.c \
	tests/connect/standard_fds.c \
	tests/connect/strays.c \
	tests/xid/ids.c tests/xid/ids.h \
	tests/connect/spy.c tests/connect/spy.h
endif
