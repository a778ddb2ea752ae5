# libholdfast.a. The one that libtool would make has every internal function as a global symbol,
# where it can clash with a program's own. So the shared library's objects are linked into a single
# object, in which only the public functions stay global.
if BUILD_STATIC
staticlibdir = $(libdir)
staticlib_DATA = client/libholdfast.a
endif
CLEANFILES += client/libholdfast.a client/holdfast-static.o

client/libholdfast.a: libclient.la
	$(AM_V_GEN)$(CC) -r -nostdlib $(filter -flto%,$(CFLAGS)) $(PARTIAL_LINK_FLAGS) \
		-o client/holdfast-static.o -Wl,--whole-archive .libs/libclient.a -Wl,--no-whole-archive
	$(AM_V_at)$(OBJCOPY) --wildcard --keep-global-symbol='hf_*' client/holdfast-static.o
	$(AM_V_at)rm -f $@ && $(AR) crs $@ client/holdfast-static.o
