dist_doc_DATA += docs/sessions.md

libclient_la_SOURCES += \
	client/session/connect.c client/session/connect.h \
	client/session/handle.c client/session/handle.h \
	client/session/hello.c client/session/hello.h \
	client/session/open.c \
	client/session/poller.c \
	client/lock/watcher.c client/lock/watcher.h
