libclient_la_SOURCES += \
	client/lock/async.c client/lock/async.h \
	client/lock/blockers.c \
	client/lock/cluster/attempt.c client/lock/cluster/attempt.h \
	client/lock/cluster/cached.c client/lock/cluster/cached.h \
	client/lock/cluster/fence.c \
	client/lock/cluster/holding.c client/lock/cluster/holding.h \
	client/lock/cluster/refusal.c client/lock/cluster/refusal.h \
	client/lock/cluster/request.c client/lock/cluster/request.h \
	client/lock/extension.c \
	client/lock/lock.c \
	client/lock/lock_many.c \
	client/lock/noting.c client/lock/noting.h \
	client/lock/request.c client/lock/request.h \
	client/lock/result.c client/lock/result.h \
	client/lock/robust.c \
	client/lock/sleep.c client/lock/sleep.h
