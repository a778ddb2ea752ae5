if HAVE_CHECK
tests_client_test_client_static_SOURCES += tests/client/pool/watch.c tests/client/pool/watch.h \
	tests/client/pool/history.c
check_PROGRAMS += tests/client/pool/test-pool
TESTS += tests/client/pool/test-pool
tests_client_pool_test_pool_CFLAGS = $(TEST_CFLAGS)
tests_client_pool_test_pool_LDFLAGS = $(TEST_LINK_FLAGS)
tests_client_pool_test_pool_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS)
tests_client_pool_test_pool_SOURCES = tests/shm/inside.c tests/client/pool/compaction.c tests/client/pool/trimming.c
endif
