libcluster_la_SOURCES += \
	cluster/config/config.h
