#!/bin/bash
# Cross-compiles for arm64 in arm64/, and runs the client, daemon and stress tests in a guest that
# qemu emulates. It has no network, and its whole root is an initramfs.
#
#   arm64.sh SOURCE_DIRECTORY [build|boot]
#
# GUEST_CACHE keeps the unpacked Debian packages, which are both the compiler's sysroot and the
# guest's root. GUEST_CPUS is 2 by default, and GUEST_TESTS names other test programs.
# Run it on an idle machine: on a busy one the emulated tests run out of time.
set -euo pipefail

source=$(realpath "$1")
cache=${GUEST_CACHE:-/var/cache/holdfast-guest}
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
root=$cache/$suite-arm64
read -ra tests <<<"${GUEST_TESTS:-tests/client/test-client tests/client/test-client-static \
tests/daemon/test-daemon tests/cli/stress/test-stress}"
packages=base-files,bash,dash,coreutils,findutils,grep,sed,mawk,mount,util-linux,procps,iproute2
packages+=,libc6-dev,libgcc-12-dev,check,libevent-dev,libjson-c-dev,libncurses-dev,liburcu-dev
packages+=,libxxhash-dev,binutils,linux-image-cloud-arm64

fail() {
    echo "check-arm64: $1" >&2
    exit 1
}

check_host() {
    for program in mmdebstrap qemu-system-aarch64 aarch64-linux-gnu-gcc cpio; do
        command -v $program >/dev/null || fail "no $program; run: apt-get install mmdebstrap \
qemu-system-arm gcc-aarch64-linux-gnu cpio"
    done
}

# No package's scripts are run, so this emulates nothing.
prepare_root() {
    [ ! -d "$root" ] || return 0
    [ -d "$root.new/boot" ] ||
        mmdebstrap --variant=extract --architectures=arm64 --include=$packages "$suite" "$root.new"
    rm -rf "$root.new"/{lib/modules,usr/lib/modules,usr/share/{doc,locale,man}}
    find "$root.new/usr/lib" -name '*.so' -lname '/*' | while read -r link; do
        ln -sfr "$root.new$(readlink "$link")" "$link"
    done
    ln -s mawk "$root.new/usr/bin/awk"
    echo root:x:0:0::/root:/bin/sh >"$root.new/etc/passwd"
    echo root:x:0: >"$root.new/etc/group"
    touch "$root.new/etc/nsswitch.conf"
    mv "$root.new" "$root"
}

build() {
    local libraries=$root/usr/lib/aarch64-linux-gnu
    [ -f Makefile ] || PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig \
        "$source/configure" -q --host=aarch64-linux-gnu --enable-werror --without-systemd \
        CC="aarch64-linux-gnu-gcc --sysroot=$root" CFLAGS=-O2 \
        LDFLAGS="-Wl,-rpath-link,$libraries:$root/lib/aarch64-linux-gnu"
    make -s -j"$(nproc)" holdfastd holdfast hf-sentinel "${tests[@]}"
}

write_init() {
    cat <<END
#!/bin/bash
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LD_LIBRARY_PATH=$PWD/.libs TEST_EMULATED=1
if [ ! -e /switched ]; then
    # Mount namespaces need a root that is not the initramfs itself.
    touch /switched && mount --bind / /mnt && cd /mnt && mount --move . / && exec chroot . /init
fi
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ip link set lo up
ulimit -n 65536
uname -srm
status=0
for test in ${tests[*]}; do
    $PWD/\$test ${GUEST_WORDS-} 2>&1 </dev/null | cat
    [ \${PIPESTATUS[0]} = 0 ] || status=1
done
echo RESULT=\$status
echo b >/proc/sysrq-trigger
END
}

# The tests know the source and build directories by their paths, so the guest has the same ones.
make_initramfs() {
    rm -rf stage
    mkdir -p stage/mnt
    write_init | install /dev/stdin stage/init
    find "$PWD" -path "$PWD/stage" -prune -o ! -type d \
        \( -perm -u+x -o -name '*.so*' -o -name '*.la' \) -print | cpio -pd --quiet stage
    find "$source"/{client,etc,tests} | cpio -pd --quiet stage
    {
        (cd "$root" && find . -path ./boot -prune -o -path ./usr/include -prune -o ! -name '*.a' \
            -print | cpio -o -H newc --quiet)
        (cd stage && find . | cpio -o -H newc --quiet)
    } >initramfs
}

# Pointer authentication is very slow to emulate, and this processor has none. It has LSE atomics.
boot() {
    timeout --foreground 1800 qemu-system-aarch64 -machine virt -accel tcg -cpu neoverse-n1 -m 4096 \
        -smp "${GUEST_CPUS:-2}" -nodefaults -nic none -display none -no-reboot \
        -serial file:guest.log -kernel "$root"/boot/vmlinuz-* -initrd initramfs \
        -append 'console=ttyAMA0 quiet panic=-1' </dev/null
}

check_host
umask 022
mkdir -p "$cache" arm64
cd arm64
prepare_root
[ "${2-}" = boot ] || build
[ "${2-}" != build ] || exit 0
make_initramfs
echo "Booting the guest. Its console goes to $PWD/guest.log."
boot || echo "check-arm64: qemu failed or ran out of time" >&2
rm -rf initramfs stage

# qemu exits with 0 whatever happened in the guest.
sed -i 's/\r//g' guest.log
cat guest.log
grep -qx RESULT=0 guest.log || fail "the guest's tests failed"
