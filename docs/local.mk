dist_doc_DATA += \
	docs/cluster-protocol.md \
	NEWS \
	docs/architecture.md docs/cli.md docs/cluster.md docs/configuration.md docs/deadlocks.md docs/glossary.md \
	docs/guarantees.md docs/installing.md docs/locks.md docs/metrics.md docs/models.md \
	docs/operating.md docs/performance.md docs/snapshots.md docs/table.md docs/testing.md

# Written by "make bench-publish".
plotsdir = $(docdir)/plots
dist_plots_DATA = $(wildcard $(srcdir)/docs/plots/*.svg)
