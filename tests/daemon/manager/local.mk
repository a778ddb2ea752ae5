if HAVE_CHECK
check_PROGRAMS += tests/daemon/manager/test-manager
TESTS += tests/daemon/manager/test-manager
tests_daemon_manager_test_manager_CFLAGS = $(TEST_CFLAGS)
tests_daemon_manager_test_manager_LDFLAGS = $(TEST_LINK_FLAGS)
tests_daemon_manager_test_manager_LDADD = $(INSIDE_TEST_LIBS)
tests_daemon_manager_test_manager_SOURCES = \
	tests/daemon/fixture.c tests/daemon/fixture.h \
	tests/daemon/manager/big_deaths.c \
	tests/daemon/manager/slices.c \
	tests/daemon/manager/unconnected.c \
	tests/shm/inside.c tests/shm/inside.h \
	tests/sweep/tracee.c tests/sweep/tracee.h
endif
