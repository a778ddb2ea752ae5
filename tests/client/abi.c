/* The header and the shared library, as a compiler and a linker see them. */
#include "tests/client/common.h"

/* Programs have these compiled in, and the record of the ABI has no place for macros. */
_Static_assert(HF_SESSION == 1 && HF_INTERRUPTIBLE == 2 && HF_ASYNC == 4 && HF_ROBUST == 8 &&
                   HF_FOREVER == 0x7fffffffffffffff,
               "the flags are part of the ABI");

/* The output of a shell command, which has the header, the version script and the library as $1 to
 * $3. */
static const char *shell(const char *command)
{
    const struct program *run =
        RUN("sh", "-c", command, "sh", source_path("client/holdfast.h"),
            source_path("client/libholdfast.sym"), build_path(".libs/libholdfast.so"));

    if (run->status == 127)
        test_skip(run->err);
    if (run->status != 0 || run->err[0])
        FAIL("%s: %s", command, run->err);
    return run->out;
}

#define STRICTLY " -Wall -Wextra -Werror -pedantic-errors -fsyntax-only \"$1\""

TEST(the_header_compiles_alone_as_c11)
{
    shell(TEST_CC " -x c -std=c11 -Wstrict-prototypes" STRICTLY);
}

TEST(the_header_compiles_alone_as_cxx)
{
    shell("c++ -x c++ -std=c++11 -Wold-style-cast" STRICTLY);
}

TEST(the_exports_are_the_version_script_and_the_header)
{
    const char *exported =
        shell("nm -D --defined-only \"$3\" |"
              "awk '$2 != \"A\" { sub(/@@HOLDFAST_.*/, \"\", $3); print $3 }' | sort");

    ASSERT_CONTAINS(exported, "hf_lock\n");
    ck_assert_str_eq(exported, shell("grep -o 'hf_[a-z_]*;' \"$2\" | tr -d ';' | sort"));
    ck_assert_str_eq(exported, shell("grep -o 'hf_[a-z_]*(' \"$1\" | tr -d '(' | sort -u"));
}

TEST(the_library_needs_only_libc)
{
    /* Besides the loader, which serves thread-local variables, and a sanitizer's runtime. */
    const char *needed =
        shell("objdump -p \"$3\" | awk '$1 == \"NEEDED\" && $2 !~ /^ld|san/ { print $2 }'");

    if (strcmp(needed, "libc.so\n") != 0) /* musl */
        ck_assert_str_eq(needed, "libc.so.6\n");
}

TEST(the_library_cannot_print_exit_fork_or_handle_signals)
{
    static const char *const forbidden[] = {
        "stdout", "stderr", "printf",        "puts", "perror", "syslog",    "exit",
        "_exit",  "abort",  "__assert_fail", "fork", "signal", "sigaction", "getenv"};
    const char *imported = shell("nm -D --undefined-only \"$3\" | sed 's/@.*//'");

    if (strstr(TEST_CC, "-fprofile"))
        test_skip("the profiler's runtime prints");
    ASSERT_CONTAINS(imported, " secure_getenv\n");
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (strstr(imported, scratch_printf(" %s\n", forbidden[i])))
            FAIL("the library uses %s", forbidden[i]);
}
