libshm_la_SOURCES += shm/free_map.c shm/free_map.h shm/slice.c shm/slice.h

if HAVE_CHECK
check_PROGRAMS += tests/reaper/test-reaper
TESTS += tests/reaper/test-reaper
tests_reaper_test_reaper_CFLAGS = $(TEST_CFLAGS)
tests_reaper_test_reaper_LDFLAGS = $(TEST_LINK_FLAGS)
tests_reaper_test_reaper_LDADD = $(INSIDE_TEST_LIBS)
tests_reaper_test_reaper_SOURCES = \
	tests/daemon/fixture.c tests/daemon/fixture.h \
	tests/reaper/big_deaths.c \
	tests/reaper/slices.c \
	tests/reaper/unconnected.c \
	tests/shm/inside.c tests/shm/inside.h \
	tests/sweep/tracee.c tests/sweep/tracee.h
endif
