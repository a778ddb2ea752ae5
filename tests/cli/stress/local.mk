if HAVE_CHECK
check_PROGRAMS += tests/cli/stress/test-stress
TESTS += tests/cli/stress/test-stress
tests_cli_stress_test_stress_CFLAGS = $(TEST_CFLAGS)
tests_cli_stress_test_stress_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cli_stress_test_stress_LDADD = $(TEST_LIBS)
tests_cli_stress_test_stress_SOURCES = \
	cli/stress/ledger.c \
	tests/cli/stress/ledger.c \
	tests/cli/stress/runs.c \
	tests/support/stress.h
EXTRA_tests_cli_stress_test_stress_DEPENDENCIES = tests/cli/stress/buggy-holdfast$(EXEEXT)

check_PROGRAMS += tests/cli/stress/buggy-holdfast
tests_cli_stress_buggy_holdfast_SOURCES = \
	tests/cli/stress/lose_wake_ups.c \
	tests/cli/stress/seeded_bugs.c tests/cli/stress/seeded_bugs.h
tests_cli_stress_buggy_holdfast_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=hf_sem_acquire,--wrap=hf_sem_release,--wrap=hf_open,--wrap=hf_disconnect \
	-Wl,--wrap=hf_poller_ready
tests_cli_stress_buggy_holdfast_LDADD = $(holdfast_OBJECTS) $(holdfast_LDADD) -ldl
tests_cli_stress_buggy_holdfast_DEPENDENCIES = holdfast$(EXEEXT)
endif
