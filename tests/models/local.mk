TESTS += tests/models/check-models
EXTRA_DIST += \
	tests/models/advance.pml \
	tests/models/bucket.inc \
	tests/models/caching.pml \
	tests/models/canceled.pml \
	tests/models/check-models \
	tests/models/cluster.inc \
	tests/models/confirm.pml \
	tests/models/expiry.pml \
	tests/models/grant.pml \
	tests/models/horizon.pml \
	tests/models/kill.inc \
	tests/models/knot.pml \
	tests/models/latch.pml \
	tests/models/late.pml \
	tests/models/nested.pml \
	tests/models/recall.pml \
	tests/models/semaphore.pml \
	tests/models/snapshot.pml \
	tests/models/ties.pml \
	tests/models/xid.inc
