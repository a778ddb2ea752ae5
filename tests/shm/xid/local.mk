if HAVE_CHECK
check_PROGRAMS += tests/shm/xid/test-cuts
TESTS += tests/shm/xid/test-cuts
tests_shm_xid_test_cuts_CFLAGS = $(TEST_CFLAGS)
tests_shm_xid_test_cuts_LDFLAGS = $(TEST_LINK_FLAGS) -Wl,--wrap=xid_cut_advance,--wrap=xid_assign
tests_shm_xid_test_cuts_LDADD = $(INSIDE_TEST_LIBS)
tests_shm_xid_test_cuts_SOURCES = \
	tests/client/xid/ids.c tests/client/xid/ids.h \
	tests/shm/xid/candidates.c \
	tests/shm/xid/cuts.c \
	tests/shm/xid/trimming.c
endif
