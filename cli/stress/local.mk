holdfast_SOURCES += \
	cli/stress/command.c cli/stress/stress.h \
	cli/stress/daemon.c cli/stress/daemon.h \
	cli/stress/ids.c cli/stress/ids.h \
	cli/stress/ledger.c cli/stress/ledger.h \
	cli/stress/nesting.c cli/stress/nesting.h \
	cli/stress/permits.c cli/stress/permits.h \
	cli/stress/report.c cli/stress/report.h \
	cli/stress/rounds.c cli/stress/rounds.h \
	cli/stress/standstill.c cli/stress/standstill.h \
	cli/stress/supervisor.c \
	cli/stress/tasks.c cli/stress/tasks.h \
	cli/stress/worker.c cli/stress/worker.h
