libclient_la_SOURCES += \
	client/core/cancellation.h \
	client/core/connection.c client/core/connection.h \
	client/core/entry.h \
	client/core/exchange.c client/core/exchange.h \
	client/core/failure.c client/core/failure.h \
	client/core/key.c client/core/key.h \
	client/core/list.h \
	client/core/memory.c client/core/memory.h \
	client/core/owned_fd.h \
	client/core/ready.c client/core/ready.h \
	client/core/process.c client/core/process.h \
	client/core/session.c client/core/session.h \
	client/core/state.h
