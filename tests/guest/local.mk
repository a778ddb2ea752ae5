EXTRA_DIST += \
	tests/guest/arm64.sh tests/guest/boot.sh tests/guest/checks.sh \
	tests/guest/guest-test.service tests/guest/holder.c

# Neither is part of `make check`: they need root, a Debian mirror and several minutes.
check-guest: deb
	CC='$(CC)' $(srcdir)/tests/guest/boot.sh packages

check-arm64:
	unset MAKEFLAGS MAKELEVEL && $(srcdir)/tests/guest/arm64.sh $(srcdir)

clean-local: clean-arm64
clean-arm64:
	rm -rf arm64

.PHONY: check-guest check-arm64 clean-arm64
