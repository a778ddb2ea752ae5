if HAVE_CHECK
check_PROGRAMS += tests/run/test-run
TESTS += tests/run/test-run
tests_run_test_run_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_run_test_run_LDFLAGS = $(TEST_LINK_FLAGS)
tests_run_test_run_LDADD = $(TEST_LIBS) $(JSONC_LIBS)
tests_run_test_run_SOURCES = \
	tests/cli/tool.c tests/cli/tool.h \
	tests/run/basics.c \
	tests/run/file.c \
	tests/run/kept.c \
	tests/run/outage.c \
	tests/run/robust.c \
	tests/run/script.c tests/run/script.h \
	tests/run/signals.c
endif
