# The examples see the public header and nothing else of the tree.
EXAMPLE_CPP_FLAGS = -D_GNU_SOURCE -I$(top_srcdir)/client
noinst_PROGRAMS += examples/event-loop
examples_event_loop_CPPFLAGS = $(EXAMPLE_CPP_FLAGS) $(LIBEVENT_CFLAGS)
examples_event_loop_LDADD = libholdfast.la $(LIBEVENT_LIBS)

noinst_PROGRAMS += examples/job-runner
examples_job_runner_CPPFLAGS = $(EXAMPLE_CPP_FLAGS)
examples_job_runner_LDADD = libholdfast.la

noinst_PROGRAMS += examples/leader
examples_leader_CPPFLAGS = $(EXAMPLE_CPP_FLAGS)
examples_leader_LDADD = libholdfast.la

noinst_PROGRAMS += examples/prefork-server
examples_prefork_server_CPPFLAGS = $(EXAMPLE_CPP_FLAGS)
examples_prefork_server_LDADD = libholdfast.la

noinst_PROGRAMS += examples/robust-list
examples_robust_list_CPPFLAGS = $(EXAMPLE_CPP_FLAGS)
examples_robust_list_LDADD = libholdfast.la

noinst_PROGRAMS += examples/heapstore/heapstore
examples_heapstore_heapstore_CPPFLAGS = $(EXAMPLE_CPP_FLAGS)
examples_heapstore_heapstore_LDADD = libholdfast.la -lm
examples_heapstore_heapstore_SOURCES = \
	examples/heapstore/heap.c \
	examples/heapstore/inserts.c \
	examples/heapstore/main.c \
	examples/heapstore/pages.c \
	examples/heapstore/store.c examples/heapstore/store.h \
	examples/heapstore/transfers.c \
	examples/heapstore/workers.c examples/heapstore/workload.h
