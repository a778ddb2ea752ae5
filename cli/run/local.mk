holdfast_SOURCES += \
	cli/run/acquire.c cli/run/acquire.h \
	cli/run/child.c cli/run/child.h \
	cli/run/cluster.c cli/run/cluster.h \
	cli/run/command.c \
	cli/run/connect.c cli/run/connect.h \
	cli/run/deadline.c cli/run/deadline.h \
	cli/run/descendants.c cli/run/descendants.h \
	cli/run/file.c cli/run/file.h \
	cli/run/hint.c cli/run/hint.h \
	cli/run/inherited.c cli/run/inherited.h \
	cli/run/job.h \
	cli/run/nest.c cli/run/nest.h \
	cli/run/options.c \
	cli/run/robust.c cli/run/robust.h \
	cli/run/slots.c cli/run/slots.h \
	cli/run/watchdog.c cli/run/watchdog.h

# The sentinel of "holdfast run" and "holdfastd --private" becomes this program.
pkglibexec_PROGRAMS = hf-sentinel
hf_sentinel_SOURCES = process/sentinel_main.c
hf_sentinel_LDADD = libprocess.la
libprocess_la_SOURCES += process/sentinel_loop.c process/sentinel_loop.h
AM_CPPFLAGS += -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
EXTRA_holdfast_DEPENDENCIES = hf-sentinel$(EXEEXT)
