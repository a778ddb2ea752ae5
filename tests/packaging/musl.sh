#!/bin/bash
# Builds against musl with Debian's musl-tools, in musl/ under a finished build, and runs the client
# tests there. The daemon and the tool that they talk to are those of the finished build.
#
#   musl.sh SOURCE_DIRECTORY [TEST_NAME]...
#
# Debian has no musl builds of libevent and the other libraries. So the two programs are compiled
# and linked, which fails on any call that musl lacks, but are not run.
set -euo pipefail

source=$(realpath "$1")
native=$PWD
multiarch=$(cc -print-multiarch)
command -v musl-gcc >/dev/null || { echo "check-musl: run apt-get install musl-tools" >&2; exit 1; }
mkdir -p musl/{arch,include,lib,native}
cd musl

# musl-gcc does not search /usr/include, so it is shown the headers that are not glibc's.
for name in linux asm-generic "$multiarch/asm" event2 json-c urcu {xxhash,xxh3,check,check_stdint}.h \
    {curses,ncurses,ncurses_dll,unctrl,term}.h; do
    ln -sf "/usr/include/$name" include/
done
ln -sf "/usr/include/$multiarch/urcu" arch/
ln -sf "/usr/lib/$multiarch"/lib{event*,urcu*,json-c,ncursesw,tinfo}.so* lib/
musl-gcc -fPIC -c -o lib/glue.o "$source/tests/packaging/musl_glue.c"
ar rcs lib/libglue.a lib/glue.o
ln -sf "/usr/lib/$multiarch/libcheck_pic.a" lib/

[ -f Makefile ] || "$source/configure" -q --enable-werror --without-systemd CC=musl-gcc \
    CFLAGS="${CFLAGS--O2 -g}" CPPFLAGS="-isystem $PWD/include" \
    LDFLAGS="-L$PWD/lib -Wl,--allow-shlib-undefined" JSONC_CFLAGS="-isystem $PWD/include/json-c" \
    URCU_CFLAGS="-isystem $PWD/arch" CHECK_LIBS="-lcheck_pic -lglue"
tests=(tests/client/test-client tests/client/test-client-static)
make -s -j"$(nproc)" "${tests[@]}" client/libholdfast.a

for program in holdfastd holdfast; do
    ln -sf "$native/$program" native/
done
for test in "${tests[@]}"; do
    TEST_PROGRAM_DIR=$PWD/native "$test" "${@:2}"
done
make -s -j"$(nproc)" holdfastd holdfast hf-sentinel
echo "The programs compile and link with musl."
