EXTRA_DIST += \
	debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/holdfast-etcd.install debian/holdfast-etcd.prerm \
	debian/holdfast.install debian/holdfast.postinst debian/holdfast.prerm \
	debian/libholdfast-dev.install debian/libholdfast0.install debian/libholdfast0.symbols

# Builds the packages into packages/, from the release tarball and without running the tests.
deb: dist
	rm -rf packages && mkdir packages && tar -C packages -xzf $(distdir).tar.gz
	cd packages/$(distdir) && unset MAKEFLAGS MAKELEVEL && \
		DEB_BUILD_OPTIONS="nocheck $$DEB_BUILD_OPTIONS" \
		DEB_BUILD_PROFILES="nocheck $$DEB_BUILD_PROFILES" dpkg-buildpackage -b -uc
	rm -rf packages/$(distdir)

clean-packages:
	rm -rf packages

clean-local: clean-packages
.PHONY: deb clean-packages
