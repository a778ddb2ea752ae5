if HAVE_CHECK
check_PROGRAMS += tests/client/xid/test-xid
TESTS += tests/client/xid/test-xid
tests_client_xid_test_xid_CFLAGS = $(TEST_CFLAGS)
tests_client_xid_test_xid_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_xid_test_xid_LDADD = $(TEST_LIBS)
tests_client_xid_test_xid_SOURCES = \
	tests/client/xid/causality.c \
	tests/client/xid/history.c \
	tests/client/xid/ids.c tests/client/xid/ids.h \
	tests/client/xid/orphans.c \
	tests/client/xid/snapshots.c \
	tests/client/xid/states.c \
	tests/client/xid/unique.c \
	tests/client/xid/waits.c
endif
