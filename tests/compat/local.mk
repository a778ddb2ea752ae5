# These need release 0.1, so tests/compat/run builds and runs them, and make check does not.
EXTRA_DIST += tests/compat/run

if HAVE_CHECK
EXTRA_PROGRAMS += tests/compat/test-compat
tests_compat_test_compat_CFLAGS = $(TEST_CFLAGS)
tests_compat_test_compat_LDFLAGS = $(TEST_LINK_FLAGS)
tests_compat_test_compat_LDADD = $(TEST_LIBS)
tests_compat_test_compat_SOURCES = \
	tests/compat/adoption.c \
	tests/compat/mixed.c \
	tests/compat/one_daemon.c \
	tests/compat/release.c tests/compat/release.h

# These call functions that the release's library lacks, so they are a program of their own.
EXTRA_PROGRAMS += tests/compat/test-features
tests_compat_test_features_CFLAGS = $(TEST_CFLAGS)
tests_compat_test_features_LDFLAGS = $(TEST_LINK_FLAGS)
tests_compat_test_features_LDADD = $(TEST_LIBS) -ldl
tests_compat_test_features_SOURCES = \
	tests/client/lock/family.c \
	tests/compat/features.c \
	tests/compat/nested.c \
	tests/compat/release.c \
	tests/compat/snapshots.c

# These look inside the table, so they link this library's archive, and load the release's.
EXTRA_PROGRAMS += tests/compat/test-cluster-keys
tests_compat_test_cluster_keys_CFLAGS = $(TEST_CFLAGS)
tests_compat_test_cluster_keys_LDFLAGS = $(TEST_LINK_FLAGS)
tests_compat_test_cluster_keys_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS) -ldl
tests_compat_test_cluster_keys_SOURCES = \
	tests/client/cluster/common.c \
	tests/compat/cluster.c \
	tests/compat/release.c \
	tests/shm/inside.c \
	tests/support/keeper.c

# The holdfast tool, with half of its stress workers on the release's library.
EXTRA_PROGRAMS += tests/compat/mixed-holdfast
tests_compat_mixed_holdfast_SOURCES = \
	tests/compat/two_libraries.c tests/support/wrap.h tests/torture/bursts.c
tests_compat_mixed_holdfast_LDFLAGS = $(TEST_LINK_FLAGS) -Wl,--wrap=worker_run,--wrap=round_snapshot \
	-Wl,--wrap=round_permits,--wrap=take_wild_permits,--wrap=round_nested,--wrap=round_tasks
tests_compat_mixed_holdfast_LDADD = $(holdfast_OBJECTS) $(holdfast_LDADD) -ldl
tests_compat_mixed_holdfast_DEPENDENCIES = holdfast$(EXEEXT)

CLEANFILES += tests/compat/test-compat tests/compat/test-features tests/compat/mixed-holdfast \
	tests/compat/test-cluster-keys
endif

compat-programs: holdfastd$(EXEEXT) tests/compat/test-compat$(EXEEXT) \
	tests/compat/test-features$(EXEEXT) tests/compat/mixed-holdfast$(EXEEXT) \
	tests/compat/test-cluster-keys$(EXEEXT)

clean-local: clean-releases
clean-releases:
	rm -rf releases
.PHONY: compat-programs clean-releases
