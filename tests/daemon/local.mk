if HAVE_CHECK
check_PROGRAMS += tests/daemon/test-daemon
TESTS += tests/daemon/test-daemon
tests_daemon_test_daemon_CFLAGS = $(TEST_CFLAGS)
tests_daemon_test_daemon_LDFLAGS = $(TEST_LINK_FLAGS)
tests_daemon_test_daemon_LDADD = libconfig.la libshm.la $(TEST_LIBS)
tests_daemon_test_daemon_SOURCES = \
	tests/daemon/admission.c \
	tests/daemon/config.c \
	tests/daemon/contention.c daemon/contention/history.c \
	tests/daemon/damage.c \
	tests/daemon/exclusion.c \
	tests/daemon/files.c \
	tests/daemon/fixture.c tests/daemon/fixture.h \
	tests/daemon/fuzz.c tests/daemon/fuzz.h \
	tests/daemon/fuzz_replay.c \
	tests/daemon/names.c \
	tests/daemon/no_memory.c \
	tests/daemon/options.c \
	tests/daemon/peers.c \
	tests/daemon/placement.c \
	tests/daemon/private.c \
	tests/daemon/reaping.c \
	tests/daemon/restart.c \
	tests/daemon/sandbox.c \
	tests/daemon/startup.c \
	tests/daemon/surroundings.c \
	tests/daemon/user.c \
	tests/daemon/xids.c
if HAVE_SYSTEMD
tests_daemon_test_daemon_SOURCES += tests/daemon/supervisor.c
endif

# Without -rpath, libtool would make an archive.
check_LTLIBRARIES += tests/daemon/famine.la
tests_daemon_famine_la_SOURCES = tests/daemon/famine.c tests/daemon/famine.h
tests_daemon_famine_la_LDFLAGS = -module -shared -avoid-version -rpath $(libdir)
EXTRA_tests_daemon_test_daemon_DEPENDENCIES = tests/daemon/famine.la
endif

EXTRA_DIST += tests/daemon/fuzz/config tests/daemon/fuzz/message

# These programs are compiled whole, each with a sanitizer of its own.
sources_of = $(addprefix $(srcdir)/,$(filter %.c,$(1)))
DAEMON_WHOLE_FLAGS = -std=c11 -pthread -O1 -g $(holdfastd_CPPFLAGS) $(filter -I%,$(holdfastd_CFLAGS))
DAEMON_WHOLE_LIBS = $(filter-out %.la,$(holdfastd_LDADD))

# make fuzz. Put what it finds in tests/daemon/fuzz/, where the tests replay it.
FUZZ_CC = clang
FUZZ_SECONDS = 30
FUZZ_SOURCES_USED = tests/daemon/fuzz.c $(libconfig_la_SOURCES) $(libcommon_la_SOURCES) shm/core/futex.c

fuzz: fuzz-config fuzz-message
fuzz-config fuzz-message:
	$(MKDIR_P) sanitized/$@.corpus
	$(FUZZ_CC) $(DAEMON_WHOLE_FLAGS) -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-DFUZZ_TARGET=$(subst -,_,$@) -o sanitized/$@ $(call sources_of,$(FUZZ_SOURCES_USED)) \
		$(DAEMON_WHOLE_LIBS)
	sanitized/$@ -max_total_time=$(FUZZ_SECONDS) -max_len=33000 -artifact_prefix=sanitized/ \
		sanitized/$@.corpus $(srcdir)/tests/daemon/fuzz/$(subst fuzz-,,$@)

# make check-tsan: TSAN_TESTS against a holdfastd under ThreadSanitizer, which cannot start among
# fully randomised addresses. Its reports are left in sanitized/race.*.
TSAN_TESTS = tests/daemon/test-daemon
TSAN_SOURCES_USED = $(holdfastd_SOURCES) $(libconfig_la_SOURCES) $(libwaitgraph_la_SOURCES) \
	$(libwaits_la_SOURCES) \
	$(libshm_la_SOURCES) $(libverify_la_SOURCES) $(libprocess_la_SOURCES) $(libcommon_la_SOURCES)

sanitized/holdfastd: holdfastd$(EXEEXT)
	$(MKDIR_P) sanitized
	$(CC) $(DAEMON_WHOLE_FLAGS) -w -fsanitize=thread -o $@ $(call sources_of,$(TSAN_SOURCES_USED)) \
		$(DAEMON_WHOLE_LIBS)

check-tsan: sanitized/holdfastd holdfast$(EXEEXT) $(TSAN_TESTS)
	rm -f sanitized/race.*
	for test in $(TSAN_TESTS); do \
		TEST_PROGRAM_DIR=$(abs_builddir)/sanitized \
		TSAN_OPTIONS="log_path=$(abs_builddir)/sanitized/race atexit_sleep_ms=0" \
		setarch -R $$test || exit; \
	done
	! cat sanitized/race.* 2>/dev/null

clean-local: clean-sanitized
clean-sanitized:
	rm -rf sanitized

.PHONY: fuzz fuzz-config fuzz-message check-tsan clean-sanitized
