TESTS += tests/models/check-models
EXTRA_DIST += \
	tests/models/bucket.inc \
	tests/models/caching.pml \
	tests/models/canceled.pml \
	tests/models/check-models \
	tests/models/confirm.pml \
	tests/models/grant.pml \
	tests/models/horizon.pml \
	tests/models/kill.inc \
	tests/models/late.pml \
	tests/models/latch.pml \
	tests/models/nested.pml \
	tests/models/snapshot.pml \
	tests/models/ties.pml \
	tests/models/xid.inc
