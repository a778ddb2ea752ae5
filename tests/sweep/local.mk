if HAVE_CHECK
check_PROGRAMS += tests/sweep/test-sweep
TESTS += tests/sweep/test-sweep
# The operations leave out the fields that they do not need.
tests_sweep_test_sweep_CFLAGS = $(TEST_CFLAGS) -Wno-missing-field-initializers
tests_sweep_test_sweep_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=clock_gettime,--wrap=futex_wait,--wrap=futex_wait_any
tests_sweep_test_sweep_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS)
tests_sweep_test_sweep_SOURCES = \
	tests/client/cluster/common.c tests/support/keeper.c \
	tests/shm/inside.c tests/shm/inside.h \
	tests/sweep/client.c \
	tests/sweep/cluster.c \
	tests/sweep/daemon.c \
	tests/sweep/effect.c tests/sweep/effect.h \
	tests/sweep/operations.c tests/sweep/operations.h \
	tests/sweep/pace.c tests/sweep/pace.h \
	tests/sweep/semaphores.c \
	tests/sweep/stage.c tests/sweep/stage.h \
	tests/sweep/sweep.c tests/sweep/sweep.h \
	tests/sweep/tracee.c tests/sweep/tracee.h
endif

# The whole, where "make check" takes a sample. Each extent is "all" or "effects".
CLIENT_SWEEP = all
DAEMON_SWEEP = effects
sweep: holdfastd$(EXEEXT) tests/sweep/test-sweep$(EXEEXT)
	printf 'SWEEP=%s tests/sweep/test-sweep %s\n' $(CLIENT_SWEEP) killed_client \
		$(CLIENT_SWEEP) stopped_client $(CLIENT_SWEEP) killed_keeper \
		$(CLIENT_SWEEP) stopped_keeper \
		$(DAEMON_SWEEP) daemon_killed | \
		CK_TIMEOUT_MULTIPLIER=30 xargs -n 3 -P 0 env

.PHONY: sweep
