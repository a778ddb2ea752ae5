if HAVE_CHECK
# The library and the daemon's part of shm/ once more, with a fault point at each atomic operation.
TORTURE_CPPFLAGS = $(AM_CPPFLAGS) -include $(top_srcdir)/tests/torture/instrument.h
check_LTLIBRARIES += tests/torture/libshm.la tests/torture/libclient.la
tests_torture_libshm_la_CPPFLAGS = $(TORTURE_CPPFLAGS)
tests_torture_libshm_la_CFLAGS = $(libshm_la_CFLAGS)
tests_torture_libshm_la_SOURCES = $(libshm_la_SOURCES) tests/torture/instrument.h
tests_torture_libclient_la_CPPFLAGS = $(TORTURE_CPPFLAGS)
tests_torture_libclient_la_CFLAGS = $(libclient_la_CFLAGS)
tests_torture_libclient_la_SOURCES = $(libclient_la_SOURCES) tests/torture/faults.c
tests_torture_libclient_la_LIBADD = tests/torture/libshm.la libcommon.la
# Without -rpath, libtool would make an archive, whose private names would meet the tool's.
tests_torture_libclient_la_LDFLAGS = -avoid-version -rpath $(libdir)

# The two programs are made of the shipped ones' objects, with those two in place of theirs.
check_PROGRAMS += tests/torture/holdfastd tests/torture/holdfast
tests_torture_holdfastd_SOURCES = tests/torture/faults.c tests/torture/in_daemon.c
tests_torture_holdfastd_LDFLAGS = $(TEST_LINK_FLAGS)
tests_torture_holdfastd_LDADD = $(holdfastd_OBJECTS) \
	$(patsubst libshm.la,tests/torture/libshm.la,$(holdfastd_LDADD))
tests_torture_holdfastd_DEPENDENCIES = holdfastd$(EXEEXT) tests/torture/libshm.la

tests_torture_holdfast_SOURCES = \
	tests/torture/bursts.c tests/torture/commit_order.c tests/torture/in_stress.c
tests_torture_holdfast_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=worker_run,--wrap=worker_audit,--wrap=ledger_next_phase \
	-Wl,--wrap=worker_dwell,--wrap=round_snapshot,--wrap=round_chain
tests_torture_holdfast_LDADD = $(holdfast_OBJECTS) $(filter-out libholdfast.la,$(holdfast_LDADD)) \
	tests/torture/libclient.la
tests_torture_holdfast_DEPENDENCIES = holdfast$(EXEEXT) tests/torture/libclient.la

check_PROGRAMS += tests/torture/test-torture
TESTS += tests/torture/test-torture
tests_torture_test_torture_CFLAGS = $(TEST_CFLAGS)
tests_torture_test_torture_LDFLAGS = $(TEST_LINK_FLAGS)
tests_torture_test_torture_LDADD = $(TEST_LIBS)
tests_torture_test_torture_SOURCES = \
	tests/support/wrap.h \
	tests/torture/faults.c tests/torture/faults.h \
	tests/torture/torture.c
EXTRA_tests_torture_test_torture_DEPENDENCIES = \
	tests/torture/holdfastd$(EXEEXT) tests/torture/holdfast$(EXEEXT)
endif

# Longer runs than those of "make check".
TORTURE_SECONDS = 60
torture: tests/torture/test-torture$(EXEEXT)
	TORTURE_SECONDS=$(TORTURE_SECONDS) CK_TIMEOUT_MULTIPLIER=$$(($(TORTURE_SECONDS) / 60 + 2)) $<

.PHONY: torture
