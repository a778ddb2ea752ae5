libcluster_la_SOURCES += \
	cluster/keeper/keeper.h \
	cluster/keeper/view.h
