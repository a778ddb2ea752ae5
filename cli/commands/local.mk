holdfast_SOURCES += \
	cli/commands/blockers.c \
	cli/commands/cancel.c \
	cli/commands/clear.c \
	cli/commands/cluster.c \
	cli/commands/contention.c \
	cli/commands/deadlocks.c \
	cli/commands/graph.c \
	cli/commands/locks.c \
	cli/commands/metrics.c \
	cli/commands/sessions.c \
	cli/commands/status.c \
	cli/commands/terminate.c \
	cli/commands/top.c \
	cli/commands/top_sample.c cli/commands/top_sample.h \
	cli/commands/verify.c
