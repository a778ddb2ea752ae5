# Each folder adds one program to check_PROGRAMS and TESTS, under "if HAVE_CHECK", with
#   NAME_CFLAGS = $(TEST_CFLAGS), NAME_LDFLAGS = $(TEST_LINK_FLAGS) and NAME_LDADD = $(TEST_LIBS).
# The harness supplies main.
TEST_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
TEST_LINK_FLAGS = $(AM_LDFLAGS) -no-install
TEST_LIBS = tests/libharness.la libholdfast.la

if HAVE_CHECK
check_LTLIBRARIES += tests/libharness.la
tests_libharness_la_CFLAGS = $(TEST_CFLAGS) \
	-DTEST_SOURCE_DIR='"$(abs_top_srcdir)"' -DTEST_BUILD_DIR='"$(abs_top_builddir)"'
tests_libharness_la_LIBADD = libprocess.la libcommon.la $(CHECK_LIBS)
tests_libharness_la_SOURCES = \
	tests/support/actor.c tests/support/actor.h \
	tests/support/daemon.c tests/support/daemon.h \
	tests/support/harness.h \
	tests/support/main.c \
	tests/support/process.c tests/support/process.h \
	tests/support/scratch.c tests/support/scratch.h \
	tests/support/session.c tests/support/session.h \
	tests/support/test.c tests/support/test.h
endif

# Automake counts programs. This counts the tests in them.
check-local: check-TESTS
if HAVE_CHECK
	@awk '/^[0-9]+ passed, [0-9]+ failed/ { passed += $$1; failed += $$3; skipped += $$5 } \
		/^SKIP / { print } \
		END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' \
		$(TEST_LOGS) </dev/null
else
	@echo "The tests need the check library: install it and run configure again." >&2; exit 1
endif

EXTRA_DIST += tests/coverage
coverage: dist
	$(srcdir)/tests/coverage $(distdir).tar.gz coverage-build

clean-local: clean-coverage
clean-coverage:
	rm -rf coverage-build
.PHONY: coverage clean-coverage

include tests/guest/local.mk
include tests/packaging/local.mk
include tests/traces/local.mk
include tests/shm/local.mk
include tests/sweep/local.mk
include tests/bench/local.mk
include tests/client/local.mk
include tests/examples/local.mk
include tests/cli/stress/local.mk
include tests/client/xid/local.mk
include tests/cli/local.mk
include tests/daemon/deadlock/local.mk
include tests/models/local.mk
include tests/daemon/local.mk
include tests/compat/local.mk
include tests/client/session/local.mk
include tests/daemon/manager/local.mk
include tests/client/pool/local.mk
include tests/client/semaphore/local.mk
include tests/client/cluster/local.mk
include tests/cli/run/local.mk
include tests/torture/local.mk
include tests/shm/lock/local.mk
include tests/cluster/local.mk
include tests/shm/xid/local.mk
