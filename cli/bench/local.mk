holdfast_SOURCES += cli/bench/command.c
holdfast_LDADD += bench/harness/libbench.la libholdfast.la libprocess.la libcommon.la
