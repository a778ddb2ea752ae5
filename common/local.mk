# With protocol/, this is what the library and both programs share.
noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/clock.h \
	common/duration.c common/duration.h \
	common/kernel.c common/kernel.h \
	common/mode.h \
	common/text.c common/text.h
