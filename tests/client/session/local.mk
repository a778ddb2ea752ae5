# Linked with the library's objects, so that the tests can watch its system calls.
if HAVE_CHECK
check_PROGRAMS += tests/client/session/test-session
TESTS += tests/client/session/test-session
tests_client_session_test_session_CFLAGS = $(TEST_CFLAGS)
tests_client_session_test_session_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=connect,--wrap=recvmsg,--wrap=sendmsg,--wrap=madvise
tests_client_session_test_session_LDADD = tests/client/libcommon.la tests/libharness.la libclient.la
tests_client_session_test_session_SOURCES = \
	tests/client/session/cancel.c \
	tests/client/session/mapping.c \
	tests/client/session/open.c \
	tests/client/session/siblings.c \
	tests/client/session/standard_fds.c \
	tests/client/session/strays.c \
	tests/client/xid/ids.c tests/client/xid/ids.h \
	tests/client/session/spy.c tests/client/session/spy.h
endif
