if HAVE_CHECK
check_PROGRAMS += tests/deadlock/test-deadlock
TESTS += tests/deadlock/test-deadlock
tests_deadlock_test_deadlock_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_deadlock_test_deadlock_LDFLAGS = $(TEST_LINK_FLAGS)
tests_deadlock_test_deadlock_LDADD = $(TEST_LIBS) libshm.la libwaitgraph.la $(JSONC_LIBS)
tests_deadlock_test_deadlock_SOURCES = \
	tests/deadlock/crowds.c \
	tests/deadlock/cycles.c \
	tests/deadlock/full_pass.c \
	tests/deadlock/growth.c \
	tests/deadlock/long_waits.c \
	tests/deadlock/pairs.c tests/deadlock/pairs.h \
	tests/deadlock/reference.c tests/deadlock/reference.h \
	tests/deadlock/search.c \
	tests/deadlock/stuck_latch.c
endif

EXTRA_PROGRAMS += tests/deadlock/measure
CLEANFILES += tests/deadlock/measure$(EXEEXT)
tests_deadlock_measure_LDFLAGS = $(TEST_LINK_FLAGS)
tests_deadlock_measure_LDADD = libholdfast.la
tests_deadlock_measure_SOURCES = tests/deadlock/measure.c

.PHONY: bench-deadlock
bench-deadlock: holdfastd$(EXEEXT) tests/deadlock/measure$(EXEEXT)
	./holdfastd --set log_lock_waits=off --private -- tests/deadlock/measure 2>&1 | \
		grep -v 'deadlock of'
