# Read after the Makefile by .ci/run. Compiles and links the library for aarch64. Its one dependency
# is xxHash's header, which is the same everywhere, so this needs no second configure.

cross_objects := $(patsubst $(srcdir)/%.c,aarch64/%.o, \
	$(wildcard $(srcdir)/shm/*/*.c $(srcdir)/common/*.c $(srcdir)/protocol/*.c \
		 $(srcdir)/client/*/*.c $(srcdir)/client/*/*/*.c))

$(cross_objects): aarch64/%.o: $(srcdir)/%.c
	@$(MKDIR_P) $(@D)
	aarch64-linux-gnu-gcc $(AM_CPPFLAGS) $(AM_CFLAGS) -O2 -fPIC -c -o $@ $<

aarch64/libholdfast.so: $(cross_objects)
	aarch64-linux-gnu-gcc -shared -pthread -Wl,-z,defs \
		-Wl,--version-script=$(srcdir)/client/libholdfast.sym -o $@ $^
