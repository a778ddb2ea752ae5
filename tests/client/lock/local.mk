if HAVE_CHECK
check_PROGRAMS += tests/client/lock/test-nested
TESTS += tests/client/lock/test-nested
tests_client_lock_test_nested_CFLAGS = $(TEST_CFLAGS)
tests_client_lock_test_nested_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_lock_test_nested_LDADD = $(TEST_LIBS)
tests_client_lock_test_nested_SOURCES = \
	tests/client/lock/family.c tests/client/lock/family.h \
	tests/client/lock/nested.c

tests_sweep_test_sweep_SOURCES += tests/client/lock/family.c tests/sweep/ties.c
endif

dist_doc_DATA += docs/nested.md
GUIDES += $(top_srcdir)/docs/nested.md
