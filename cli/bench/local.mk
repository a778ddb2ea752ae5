holdfast_SOURCES += cli/bench/command.c cli/daemon_program.c cli/daemon_program.h
holdfast_LDADD += bench/harness/libbench.la libholdfast.la libprotocol.la
