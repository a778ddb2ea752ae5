#!/bin/bash
# Boots a Debian guest under qemu, with systemd as PID 1 and no network, and runs checks.sh there.
#
#   boot.sh PACKAGE_DIRECTORY
#
# The guest has the host's Debian release, since the packages were built against that. Its root is
# made once and kept in GUEST_CACHE, as are the packages of release 0.1, which come from git history.
# The guest's writes are thrown away.
set -euo pipefail

here=$(realpath "$(dirname "$0")")
packages=$(realpath "$1")
cache=${GUEST_CACHE:-/var/cache/holdfast-guest}
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
root=$cache/$suite
log=$packages/guest.log
release=2949981
old_packages=$cache/$suite-$release

fail() {
    echo "check-guest: $1" >&2
    exit 1
}

check_host() {
    if ! grep -qx ID=debian /etc/os-release || [ "$(uname -m)" != x86_64 ]; then
        fail "this needs Debian on x86-64"
    fi
    [ "$(id -u)" = 0 ] || fail "debootstrap needs root"
    for program in debootstrap qemu-system-x86_64 mke2fs; do
        command -v $program >/dev/null ||
            fail "no $program; run: apt-get install debootstrap qemu-system-x86 e2fsprogs"
    done
}

build_old_packages() {
    [ ! -d "$old_packages" ] || return 0
    echo "Building the packages of release 0.1"
    mkdir -p "$work/old/source"
    git -C "$here/../.." archive $release | tar -x -C "$work/old/source" ||
        fail "this needs a git clone that has release 0.1, commit $release"
    (
        cd "$work/old/source" && unset MAKEFLAGS MAKELEVEL &&
            DEB_BUILD_OPTIONS=nocheck DEB_BUILD_PROFILES=nocheck dpkg-buildpackage -b -uc
    ) >"$old_packages.log" 2>&1 || fail "release 0.1 did not build; see $old_packages.log"
    rm -rf "$work/old/source"
    mv "$work/old" "$old_packages"
}

packages_in() {
    find "$1" -maxdepth 1 -name '*.deb' ! -name '*-dbgsym_*'
}

# What the packages depend on, apart from each other.
dependencies() {
    { packages_in "$packages" && packages_in "$old_packages"; } | while read -r package; do
        dpkg-deb --field "$package" Depends
    done | tr , '\n' | grep -v holdfast | grep . | paste -s -d ,
}

# A mount namespace keeps whatever these mount from outliving them.
prepare_root() {
    if [ ! -d "$root" ]; then
        rm -rf --one-file-system "$root.new"
        unshare -m debootstrap --variant=minbase \
            --include=systemd,systemd-sysv,udev,dbus,linux-image-cloud-amd64 "$suite" "$root.new"
        mv "$root.new" "$root"
    fi
    unshare -m chroot "$root" apt-get -qq --no-install-recommends satisfy \
        "$(dependencies), libpam-systemd, dbus-user-session"
    rm -f "$root"/var/cache/apt/archives/*.deb
}

# The guest has no compiler, so the holder is built here, from the files of the 0.1 packages.
build_holder() {
    local unpacked=$work/unpacked flags
    for package in "$old_packages"/libholdfast{0,-dev}_*.deb; do
        dpkg-deb --extract "$package" "$unpacked"
    done
    read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$unpacked \
        PKG_CONFIG_LIBDIR=$unpacked/usr/lib/x86_64-linux-gnu/pkgconfig \
        pkg-config --cflags --libs holdfast)
    ${CC:-cc} -o "$1" "$here/holder.c" "${flags[@]}"
}

make_disk() {
    rm -rf "$root/opt/guest"
    install -D -m 644 -t "$root/opt/guest" "$here/checks.sh"
    packages_in "$packages" | xargs -d '\n' install -m 644 -t "$root/opt/guest"
    packages_in "$old_packages" | xargs -d '\n' install -D -m 644 -t "$root/opt/guest/0.1"
    "$here/../cluster/unpack-etcd" "$cache"
    install -t "$root/opt/guest" "$cache/tools/etcd"
    install -m 644 "$here/guest-test.service" "$root/etc/systemd/system"
    build_holder "$root/opt/guest/holder"
    mke2fs -q -t ext4 -d "$root" "$work/disk" 2G
}

boot() {
    local kernel='root=/dev/vda rw console=ttyS0 quiet panic=-1'
    timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu max -m 1024 -smp "${GUEST_CPUS:-2}" \
        -nodefaults -nic none -display none -no-reboot -serial "file:$log" \
        -kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* \
        -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
        -append "$kernel systemd.show_status=0 systemd.unit=guest-test.service" </dev/null
}

check_host
umask 022
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_old_packages
prepare_root
make_disk
echo "Booting the guest. Its console goes to $log."
boot || echo "check-guest: qemu failed or ran out of time" >&2

# qemu exits with 0 whatever happened in the guest.
sed -i 's/\r//g' "$log"
cat "$log"
grep -qx RESULT=0 "$log" || fail "the guest's checks failed"
