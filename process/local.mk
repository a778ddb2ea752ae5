# The library must not fork or handle signals, so only programs link this.
noinst_LTLIBRARIES += libprocess.la
libprocess_la_SOURCES = \
	process/private_daemon.c process/private_daemon.h \
	process/spawn.c process/spawn.h \
	process/temporary.c process/temporary.h \
	process/relay.c process/relay.h \
	process/sentinel.c process/sentinel.h
