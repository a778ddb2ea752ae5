# The system instance and the holdfastd@ template are made from the same two files.
system_units = \
	etc/holdfastd.service etc/holdfastd.socket \
	etc/holdfastd@.service etc/holdfastd@.socket
user_units = etc/user/holdfastd.service etc/user/holdfastd.socket
EXTRA_DIST += etc/service.in etc/socket.in etc/user-service.in etc/user-socket.in
CLEANFILES += $(system_units) $(user_units)

if HAVE_SYSTEMD
systemdsystemunit_DATA = $(system_units)
systemduserunit_DATA = $(user_units)
dist_sysusers_DATA = etc/sysusers.d/holdfast.conf
endif

dist_doc_DATA += docs/containers.md

pkgsysconfdir = $(sysconfdir)/holdfast

make_unit = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|[@]bindir@|$(bindir)|g'

etc/holdfastd.service etc/holdfastd.socket: etc/holdfastd.%: etc/%.in Makefile
	$(make_unit) -e 's|[@]title@||' -e 's|[@]unit@|holdfastd|' -e 's|[@]name@|holdfast|g' \
		-e 's|[@]config@||' $< >$@

etc/holdfastd@.service etc/holdfastd@.socket: etc/holdfastd@.%: etc/%.in Makefile
	$(make_unit) -e 's|[@]title@| (%i)|' -e 's|[@]unit@|holdfastd@%i|' \
		-e 's|[@]name@|holdfast-%i|g' \
		-e 's|[@]config@| --config $(pkgsysconfdir)/holdfastd-%i.conf|' $< >$@

$(user_units): etc/user/holdfastd.%: etc/user-%.in Makefile
	$(make_unit) $< >$@

if BUILD_PROGRAMS
dist_bashcompletion_DATA = etc/completion/holdfast etc/completion/holdfastd
dist_pkgdata_DATA = etc/holdfastd.conf

# The configuration is the administrator's: never replaced, and removed only if unchanged.
installed_config = $(DESTDIR)$(pkgsysconfdir)/holdfastd.conf

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgsysconfdir)'
	test -e '$(installed_config)' || test -L '$(installed_config)' || \
		$(INSTALL_DATA) $(srcdir)/etc/holdfastd.conf '$(installed_config)'

uninstall-local:
	if cmp -s $(srcdir)/etc/holdfastd.conf '$(installed_config)'; then \
		rm -f '$(installed_config)'; fi
endif
