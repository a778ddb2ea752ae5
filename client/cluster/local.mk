libclient_la_SOURCES += \
	client/cluster/fence.c
