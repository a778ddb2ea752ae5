# The system instance and the holdfastd@ template are made from the same two files.
system_units = \
	etc/holdfastd.service etc/holdfastd.socket \
	etc/holdfastd@.service etc/holdfastd@.socket
user_units = etc/user/holdfastd.service etc/user/holdfastd.socket
EXTRA_DIST += etc/etcd-service.in etc/service.in etc/socket.in etc/user-service.in etc/user-socket.in
CLEANFILES += $(system_units) $(user_units) etc/holdfast-etcd.service

if HAVE_SYSTEMD
systemdsystemunit_DATA = $(system_units)
systemduserunit_DATA = $(user_units)
dist_sysusers_DATA = etc/sysusers.d/holdfast.conf
if BUILD_CLUSTER
systemdsystemunit_DATA += etc/holdfast-etcd.service
dist_sysusers_DATA += etc/sysusers.d/holdfast-etcd.conf
endif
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

etc/holdfast-etcd.service: etc/etcd-service.in Makefile
	$(make_unit) $< >$@

if BUILD_PROGRAMS
dist_bashcompletion_DATA = etc/completion/holdfast etc/completion/holdfastd
default_configs = etc/holdfastd.conf
if BUILD_CLUSTER
dist_bashcompletion_DATA += etc/completion/holdfast-etcd
default_configs += etc/holdfast-etcd.conf
endif
dist_pkgdata_DATA = $(default_configs)

# The configuration is the administrator's: never replaced, and removed only if unchanged.
each_config = for name in $(notdir $(default_configs)); do \
	default=$(srcdir)/etc/$$name installed='$(DESTDIR)$(pkgsysconfdir)/'$$name;

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgsysconfdir)'
	$(each_config) test -e "$$installed" || test -L "$$installed" || \
		$(INSTALL_DATA) "$$default" "$$installed" || exit; done

uninstall-local:
	$(each_config) if cmp -s "$$default" "$$installed"; then rm -f "$$installed"; fi; done
endif
