AC_PREREQ([2.69])
AC_INIT([holdfast], [0.2.0])
# libtool's current:revision:age for libholdfast.
AC_SUBST([LIBHOLDFAST_VERSION], [1:0:1])

AC_CONFIG_SRCDIR([client/holdfast.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_SED
AC_PROG_MKDIR_P
AM_PROG_AR
# Leave /usr/local out of what libtool takes the loader to search, so that the tool gets a run path
# there. Without one it would not start until somebody ran ldconfig.
: ${lt_cv_sys_lib_dlsearch_path_spec="/lib /lib64 /usr/lib /usr/lib64 \
/usr/lib/$($CC -print-multiarch 2>/dev/null)"}
# client/static.mk makes the static library, so --disable-static applies to that and not to libtool.
AM_CONDITIONAL([BUILD_STATIC], [test "$enable_static" != no])
enable_static=no
LT_INIT([pic-only])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_PROG_AWK
AC_PROG_LN_S
AC_CHECK_PROGS([SCDOC], [scdoc], [no])
AM_CONDITIONAL([HAVE_SCDOC], [test "$SCDOC" != no])

# These follow the prefix, not pkg-config, so that installing writes nothing outside it.
HF_ARG_DIR([systemdsystemunitdir], [systemd units], [${prefix}/lib/systemd/system])
HF_ARG_DIR([systemduserunitdir], [systemd user units], [${prefix}/lib/systemd/user])
HF_ARG_DIR([sysusersdir], [the sysusers file], [${prefix}/lib/sysusers.d])
HF_ARG_DIR([bashcompletiondir], [bash completion], [${datadir}/bash-completion/completions])

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([holdfast needs Linux 5.14 or later])])
AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [AC_MSG_ERROR([holdfast needs a 64-bit target])])

PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8.0])

AC_ARG_ENABLE([programs],
    [AS_HELP_STRING([--disable-programs], [build the library alone, which needs only xxHash])],
    [], [enable_programs=yes])
AC_ARG_WITH([systemd],
    [AS_HELP_STRING([--without-systemd],
        [do without libsystemd and install no units @<:@default: if it is missing@:>@])],
    [], [with_systemd=auto])
AC_ARG_ENABLE([cluster],
    [AS_HELP_STRING([--disable-cluster],
        [leave out holdfast-etcd @<:@default: if libcurl or libcrypto is missing@:>@])],
    [], [enable_cluster=auto])

have_check=no have_systemd=no have_cluster=no
AS_IF([test "$enable_programs" != no], [
    PKG_CHECK_MODULES([LIBEVENT], [libevent >= 2.1.12 libevent_pthreads])
    PKG_CHECK_MODULES([URCU], [liburcu-memb >= 0.12])
    PKG_CHECK_MODULES([JSONC], [json-c >= 0.14])
    PKG_CHECK_MODULES([NCURSES], [ncursesw])
    AS_IF([test "$with_systemd" != no],
        [PKG_CHECK_MODULES([SYSTEMD], [libsystemd], [have_systemd=yes], [:])])
    AS_IF([test "$with_systemd:$have_systemd" = yes:no],
        [AC_MSG_ERROR([--with-systemd needs the development files of libsystemd])])
    AS_IF([test "$enable_cluster" != no],
        [PKG_CHECK_MODULES([CURL], [libcurl >= 7.80 libcrypto], [have_cluster=yes], [:])])
    AS_IF([test "$enable_cluster:$have_cluster" = yes:no],
        [AC_MSG_ERROR([--enable-cluster needs the development files of libcurl and libcrypto])])
    PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [:])
    HF_BENCH_PEERS
])
AS_IF([test "$have_systemd" = yes],
    [AC_DEFINE([HAVE_LIBSYSTEMD], [1], [Define to 1 if the daemon uses libsystemd.])])
AM_CONDITIONAL([BUILD_PROGRAMS], [test "$enable_programs" != no])
AM_CONDITIONAL([BUILD_CLUSTER], [test "$have_cluster" = yes])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$have_systemd" = yes])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

HF_PROBE_CFLAGS([PROBED_CFLAGS], [-Wall -Wextra -Wshadow -Wstrict-prototypes \
    -Wmissing-prototypes -Wold-style-definition -Wformat=2 -Wundef -Wvla -Wwrite-strings \
    -Wpointer-arith -Wimplicit-fallthrough -fno-plt])
# Packing pairs of stores into vectors costs the lock path more instructions than it saves.
HF_PROBE_CFLAGS([CLIENT_CFLAGS], [-fno-tree-slp-vectorize])
AC_SUBST([CLIENT_CFLAGS])
# Under -flto, gcc would leave intermediate code in the static library, which objcopy cannot edit.
AS_CASE([$CC:$CFLAGS], [*clang*:*], [], [*-flto*], [PARTIAL_LINK_FLAGS=-flinker-output=nolto-rel])
AC_SUBST([PARTIAL_LINK_FLAGS])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [PROBED_CFLAGS="$PROBED_CFLAGS -Werror"])
AC_SUBST([PROBED_CFLAGS])

# Under any other prefix, the loader would not find the library for users' programs.
AS_CASE([${prefix%/}], [NONE | "" | /usr | /usr/local], [PC_RPATH=], [PC_RPATH='-Wl,-rpath,${libdir} '])
AC_SUBST([PC_RPATH])

AC_CONFIG_FILES([Makefile client/holdfast.pc])
AC_OUTPUT

AC_MSG_RESULT([
holdfast $VERSION
    prefix:    $prefix
    compiler:  $CC $CFLAGS
    programs:  $enable_programs
    cluster:   $have_cluster
    systemd:   $have_systemd
    tests:     $have_check
    man pages: $SCDOC
])
