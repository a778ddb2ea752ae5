# The fault test; see docs/testing.md.
EXTRA_DIST += tests/cluster/faults/run tests/cluster/faults/run-tests \
	$(wildcard $(srcdir)/tests/cluster/faults/*.py)

if BUILD_CLUSTER
TESTS += tests/cluster/faults/run-tests
check_PROGRAMS += tests/cluster/faults/client tests/cluster/faults/buggy-holdfast-etcd

tests_cluster_faults_client_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cluster_faults_client_LDADD = libholdfast.la
tests_cluster_faults_client_SOURCES = \
	tests/cluster/faults/client.c \
	tests/cluster/faults/journal.c tests/cluster/faults/journal.h

tests_cluster_faults_buggy_holdfast_etcd_SOURCES = tests/cluster/faults/seeded_bugs.c
tests_cluster_faults_buggy_holdfast_etcd_LDFLAGS = $(TEST_LINK_FLAGS) \
	-Wl,--wrap=tenure_use,--wrap=cluster_extend,--wrap=tenure_rebase
tests_cluster_faults_buggy_holdfast_etcd_LDADD = $(holdfast_etcd_OBJECTS) $(holdfast_etcd_LDADD)
tests_cluster_faults_buggy_holdfast_etcd_DEPENDENCIES = holdfast-etcd$(EXEEXT)

fault-programs: holdfast$(EXEEXT) holdfastd$(EXEEXT) tests/cluster/faults/client$(EXEEXT) \
	tests/cluster/faults/buggy-holdfast-etcd$(EXEEXT)
endif

.PHONY: fault-programs
