holdfast_SOURCES += \
	cli/common/command.c cli/common/command.h \
	cli/common/commands.h \
	cli/common/grid.c cli/common/grid.h \
	cli/common/kept_by.c cli/common/kept_by.h \
	cli/common/listing.c cli/common/listing.h \
	cli/common/query.c cli/common/query.h \
	cli/common/row.c cli/common/row.h
