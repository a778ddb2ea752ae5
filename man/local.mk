man_pages = \
	man/hf_begin.3 man/hf_blockers.3 man/hf_cancel.3 man/hf_connect.3 man/hf_extend_lock.3 \
	man/hf_fence.3 man/hf_finish.3 man/hf_lock.3 man/hf_mark_consistent.3 man/hf_name.3 \
	man/hf_owner_create.3 man/hf_poller_create.3 man/hf_remember.3 man/hf_snapshot_take.3 man/hf_strerror.3 \
	man/hf_sem_acquire.3 man/hf_xid_assign.3 man/holdfast.7
program_man_pages = man/holdfast.1 man/holdfastd.8 man/holdfastd.conf.5
cluster_man_pages = man/holdfast-etcd.8 man/holdfast-etcd.conf.5
all_man_pages = $(man_pages) $(program_man_pages) $(cluster_man_pages)
EXTRA_DIST += $(all_man_pages:=.scd) man/expand.awk man/links.sh
CLEANFILES += $(all_man_pages)

if HAVE_SCDOC
man_MANS = $(man_pages)
if BUILD_PROGRAMS
man_MANS += $(program_man_pages)
endif
if BUILD_CLUSTER
man_MANS += $(cluster_man_pages)
endif

$(all_man_pages): %: %.scd man/expand.awk etc/holdfastd.conf etc/holdfast-etcd.conf Makefile
	$(AM_V_GEN)$(MKDIR_P) man && $(AWK) -f $(srcdir)/man/expand.awk \
		-v settings=$(srcdir)/etc/$(basename $(@F)) -v confdir='$(pkgsysconfdir)' $< >$@.in && \
		$(SCDOC) <$@.in >$@.tmp && rm $@.in && mv $@.tmp $@

each_man_link = $(SHELL) $(srcdir)/man/links.sh | while read -r page link

install-data-hook:
	$(each_man_link); do $(LN_S) -f $$page '$(DESTDIR)$(mandir)/man3/'$$link || exit; done

uninstall-hook:
	$(each_man_link); do rm -f '$(DESTDIR)$(mandir)/man3/'$$link || exit; done
endif
