if HAVE_CHECK
check_PROGRAMS += tests/cli/test-cli
TESTS += tests/cli/test-cli
tests_cli_test_cli_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_cli_test_cli_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cli_test_cli_LDADD = $(INSIDE_TEST_LIBS) $(JSONC_LIBS)
tests_cli_test_cli_SOURCES = \
	tests/cli/commands/blockers.c \
	tests/cli/commands/cluster.c \
	tests/cli/commands/contention.c \
	tests/cli/commands/damage.c \
	tests/cli/commands/intervene.c \
	tests/cli/commands/listings.c \
	tests/cli/commands/metrics.c \
	tests/cli/commands/nesting.c \
	tests/cli/commands/semaphores.c \
	tests/cli/surface.c \
	tests/cli/commands/terminal.c \
	tests/cli/text.c \
	tests/cli/tool.c tests/cli/tool.h \
	tests/cli/usage.c \
	tests/support/keeper.c tests/support/keeper.h
endif

EXTRA_DIST += tests/cli/surface.txt tests/cli/commands/alerts_test.yml
