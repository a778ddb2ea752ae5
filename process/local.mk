# The library must not fork or handle signals, so only programs link this.
noinst_LTLIBRARIES += libprocess.la
libprocess_la_SOURCES = \
	process/relay.c process/relay.h \
	process/sentinel.c process/sentinel.h
