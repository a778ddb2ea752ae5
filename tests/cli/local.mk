if HAVE_CHECK
check_PROGRAMS += tests/cli/test-cli
TESTS += tests/cli/test-cli
tests_cli_test_cli_CFLAGS = $(TEST_CFLAGS) $(JSONC_CFLAGS)
tests_cli_test_cli_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cli_test_cli_LDADD = $(TEST_LIBS) $(JSONC_LIBS)
tests_cli_test_cli_SOURCES = \
	tests/cli/blockers.c \
	tests/cli/damage.c \
	tests/cli/intervene.c \
	tests/cli/listings.c \
	tests/cli/metrics.c \
	tests/cli/surface.c \
	tests/cli/terminal.c \
	tests/cli/text.c \
	tests/cli/tool.c tests/cli/tool.h \
	tests/cli/usage.c
endif

EXTRA_DIST += tests/cli/surface.txt
