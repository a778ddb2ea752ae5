if HAVE_CHECK
check_PROGRAMS += tests/stress/test-stress
TESTS += tests/stress/test-stress
tests_stress_test_stress_CFLAGS = $(TEST_CFLAGS)
tests_stress_test_stress_LDFLAGS = $(TEST_LINK_FLAGS)
tests_stress_test_stress_LDADD = $(TEST_LIBS)
tests_stress_test_stress_SOURCES = \
	cli/stress/ledger.c \
	tests/stress/ledger.c \
	tests/stress/runs.c
EXTRA_tests_stress_test_stress_DEPENDENCIES = tests/stress/lossy-holdfast$(EXEEXT)

check_PROGRAMS += tests/stress/lossy-holdfast
tests_stress_lossy_holdfast_SOURCES = tests/stress/lose_wake_ups.c
tests_stress_lossy_holdfast_LDFLAGS = $(TEST_LINK_FLAGS)
tests_stress_lossy_holdfast_LDADD = $(holdfast_OBJECTS) $(holdfast_LDADD) -ldl
tests_stress_lossy_holdfast_DEPENDENCIES = holdfast$(EXEEXT)
endif
