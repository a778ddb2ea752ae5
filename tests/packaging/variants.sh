#!/bin/bash
# Builds, installs and uses what configure's options leave, where pkg-config finds only what each
# is said to need: the library alone, and everything without libsystemd or libcurl.
#
#   variants.sh SOURCE_DIRECTORY
set -Eeuo pipefail
trap 'echo "check-variants: line $LINENO failed: $BASH_COMMAND" >&2' ERR

source=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# install_variant NAME 'MODULES' OPTION...
install_variant() {
    mkdir -p "$work/$1/modules"
    cd "$work/$1"
    for module in $2; do
        ln -s "$(pkg-config --variable=pcfiledir "$module")/$module.pc" modules/
    done
    PKG_CONFIG_LIBDIR=$PWD/modules "$source/configure" -q --enable-werror --prefix="$PWD/prefix" \
        --disable-dependency-tracking CFLAGS=-O0 "${@:3}" >/dev/null
    make -s -j"$(nproc)" install >/dev/null
}

install_variant library libxxhash --disable-programs
# Automake makes bin/ even if conditionals have left it no program.
[ ! -d prefix/bin ] || rmdir prefix/bin
for unwanted in bin etc libexec lib/systemd; do
    test ! -e prefix/$unwanted
done
read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --static --cflags --libs holdfast)
cc -static -o "$work/holder" "$source/tests/guest/holder.c" "${flags[@]}"

# A release has every file, however little the tree that makes it is configured to build.
make -s distdir >/dev/null
git -C "$source" ls-files ':!.*' | while read -r file; do
    [ -e "$(echo holdfast-[0-9]*/)$file" ] || { echo "make dist leaves out $file" >&2 && false; }
done

install_variant programs "libxxhash libevent libevent_pthreads liburcu-memb json-c ncursesw"
test ! -e prefix/lib/systemd
test ! -e prefix/bin/holdfast-etcd
[[ $(ldd prefix/bin/holdfastd) != *systemd* ]]
prefix/bin/holdfastd --private -- prefix/bin/holdfast run name true
# The statically linked program prints this once it has its locks, and ends when nobody reads.
[ "$(prefix/bin/holdfastd --private -- "$work/holder" | head -n 1 || true)" = 0 ]
# shellcheck disable=SC2016 # the inner shell expands it
[[ $(sh -c 'LISTEN_PID=$$ LISTEN_FDS=1 exec prefix/bin/holdfastd --runtime-dir run' 2>&1 || true) == \
    *'built without libsystemd'* ]]
echo "Both variants build, install and run."
