if HAVE_CHECK
check_PROGRAMS += tests/packaging/test-packaging
TESTS += tests/packaging/test-packaging
tests_packaging_test_packaging_CFLAGS = $(TEST_CFLAGS)
tests_packaging_test_packaging_LDFLAGS = $(TEST_LINK_FLAGS)
tests_packaging_test_packaging_LDADD = $(TEST_LIBS)
tests_packaging_test_packaging_SOURCES = \
	tests/packaging/completion.c \
	tests/packaging/default_config.c \
	tests/packaging/installed.c \
	tests/packaging/manual.c
EXTRA_tests_packaging_test_packaging_DEPENDENCIES = tests/packaging/pages client/libholdfast.a
endif

EXTRA_DIST += \
	tests/packaging/container.sh tests/packaging/links.awk \
	tests/packaging/musl.sh tests/packaging/musl_glue.c tests/packaging/variants.sh

CLEANFILES += tests/packaging/pages
tests/packaging/pages: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo $(filter %.md,$(dist_doc_DATA)) >$@

check-variants:
	unset MAKEFLAGS MAKELEVEL && $(srcdir)/tests/packaging/variants.sh $(srcdir)

check-musl: all
	unset MAKEFLAGS MAKELEVEL && $(srcdir)/tests/packaging/musl.sh $(srcdir)

clean-local: clean-musl
clean-musl:
	rm -rf musl

.PHONY: check-variants check-musl clean-musl
