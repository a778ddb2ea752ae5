if HAVE_CHECK
check_PROGRAMS += tests/daemon/deadlock/test-deadlock
TESTS += tests/daemon/deadlock/test-deadlock
tests_daemon_deadlock_test_deadlock_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_daemon_deadlock_test_deadlock_LDFLAGS = $(TEST_LINK_FLAGS)
tests_daemon_deadlock_test_deadlock_LDADD = $(TEST_LIBS) libshm.la libwaitgraph.la $(JSONC_LIBS)
tests_daemon_deadlock_test_deadlock_SOURCES = \
	tests/daemon/deadlock/crowds.c \
	tests/daemon/deadlock/cycles.c \
	tests/daemon/deadlock/full_scan.c \
	tests/daemon/deadlock/growth.c \
	tests/daemon/deadlock/long_waits.c \
	tests/daemon/deadlock/mixed_cycles.c \
	tests/daemon/deadlock/mixed_growth.c \
	tests/daemon/deadlock/mixed_reference.c tests/daemon/deadlock/mixed_reference.h \
	tests/daemon/deadlock/mixed_search.c \
	tests/daemon/deadlock/pairs.c tests/daemon/deadlock/pairs.h \
	tests/daemon/deadlock/reference.c tests/daemon/deadlock/reference.h \
	tests/daemon/deadlock/search.c \
	tests/daemon/deadlock/stuck_latch.c
endif
