libcluster_la_SOURCES += \
	cluster/keeper/ask.c cluster/keeper/ask.h \
	cluster/keeper/batch.c cluster/keeper/batch.h \
	cluster/keeper/bell.c cluster/keeper/bell.h \
	cluster/keeper/claim.c cluster/keeper/claim.h \
	cluster/keeper/eviction.c cluster/keeper/eviction.h \
	cluster/keeper/format.c cluster/keeper/format.h \
	cluster/keeper/grant.c cluster/keeper/grant.h \
	cluster/keeper/heartbeat.c cluster/keeper/heartbeat.h \
	cluster/keeper/hosts.c cluster/keeper/hosts.h \
	cluster/keeper/idle.c cluster/keeper/idle.h \
	cluster/keeper/join.c cluster/keeper/join.h \
	cluster/keeper/keeper.c cluster/keeper/keeper.h \
	cluster/keeper/key.c cluster/keeper/key.h \
	cluster/keeper/leave.c cluster/keeper/leave.h \
	cluster/keeper/mirror.c cluster/keeper/mirror.h \
	cluster/keeper/queue.c cluster/keeper/queue.h \
	cluster/keeper/recall.c cluster/keeper/recall.h \
	cluster/keeper/request.c cluster/keeper/request.h \
	cluster/keeper/settle.c cluster/keeper/settle.h \
	cluster/keeper/state.h \
	cluster/keeper/state_file.c cluster/keeper/state_file.h \
	cluster/keeper/term.c cluster/keeper/term.h \
	cluster/keeper/trouble.c cluster/keeper/trouble.h \
	cluster/keeper/view.c cluster/keeper/view.h \
	cluster/keeper/writer.c cluster/keeper/writer.h
