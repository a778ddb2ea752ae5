libclient_la_SOURCES += client/compact.c client/compact.h client/shrink.c client/shrink.h
libshm_la_SOURCES += shm/move.c shm/move.h shm/trim.c shm/trim.h
holdfastd_SOURCES += daemon/steward/trimmer.c daemon/steward/trimmer.h

if HAVE_CHECK
tests_client_test_client_static_SOURCES += tests/client/watch.c tests/client/watch.h \
	tests/room/history.c
check_PROGRAMS += tests/room/test-room
TESTS += tests/room/test-room
tests_room_test_room_CFLAGS = $(TEST_CFLAGS)
tests_room_test_room_LDFLAGS = $(TEST_LINK_FLAGS)
tests_room_test_room_LDADD = tests/client/libcommon.la $(INSIDE_TEST_LIBS)
tests_room_test_room_SOURCES = tests/shm/inside.c tests/room/compaction.c tests/room/trimming.c
endif
