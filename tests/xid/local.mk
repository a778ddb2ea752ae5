if HAVE_CHECK
check_PROGRAMS += tests/xid/test-xid
TESTS += tests/xid/test-xid
tests_xid_test_xid_CFLAGS = $(TEST_CFLAGS)
tests_xid_test_xid_LDFLAGS = $(TEST_LINK_FLAGS)
tests_xid_test_xid_LDADD = $(TEST_LIBS)
tests_xid_test_xid_SOURCES = \
	tests/xid/causality.c \
	tests/xid/history.c \
	tests/xid/ids.c tests/xid/ids.h \
	tests/xid/orphans.c \
	tests/xid/snapshots.c \
	tests/xid/states.c \
	tests/xid/unique.c \
	tests/xid/waits.c
endif
