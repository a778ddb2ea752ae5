if HAVE_CHECK
check_PROGRAMS += tests/cli/run/test-run
TESTS += tests/cli/run/test-run
tests_cli_run_test_run_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_cli_run_test_run_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cli_run_test_run_LDADD = libprocess.la $(INSIDE_TEST_LIBS) $(JSONC_LIBS)
tests_cli_run_test_run_SOURCES = \
	tests/cli/tool.c tests/cli/tool.h \
	tests/cli/run/basics.c \
	tests/cli/run/cluster.c \
	tests/cli/run/file.c \
	tests/cli/run/kept.c \
	tests/cli/run/nest.c \
	tests/cli/run/outage.c \
	tests/cli/run/robust.c \
	tests/cli/run/script.c tests/cli/run/script.h \
	tests/cli/run/signals.c \
	tests/cli/run/slots.c \
	tests/support/keeper.c tests/support/keeper.h
endif
