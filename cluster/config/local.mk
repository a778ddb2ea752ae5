libcluster_la_SOURCES += \
	cluster/config/config.c cluster/config/config.h \
	cluster/config/endpoints.c cluster/config/endpoints.h
