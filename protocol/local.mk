noinst_LTLIBRARIES += libprotocol.la
libprotocol_la_SOURCES = \
	protocol/duration.c protocol/duration.h \
	protocol/message.c protocol/message.h \
	protocol/relay.c protocol/relay.h \
	protocol/sentinel.c protocol/sentinel.h \
	protocol/text.c protocol/text.h \
	protocol/transport.c protocol/transport.h
