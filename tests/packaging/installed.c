/* What an installation offers: its pages, the static library, and the recipe for containers. */
#include "tests/support/harness.h"

#include <sys/stat.h>
#include <unistd.h>

static struct program *check_links(const char *pages)
{
    return RUN("sh", "-c", "cd \"$1\" && awk -v others=\"$(cd docs; echo plots/*)\" -f \"$2\" $3",
               "sh", source_path("."), source_path("tests/packaging/links.awk"), pages);
}

TEST(no_installed_page_has_a_dead_link)
{
    struct program *run = check_links(file_read(build_path("tests/packaging/pages")));

    ck_assert_msg(run->status == 0, "%s%s", run->out, run->err);
}

TEST(a_dead_link_is_noticed)
{
    const char *page = scratch_path("a.md");

    file_write(page, "# A `b`, c\n[1](#a-b-c) [2](a.md#d) `[3](e)`\n[4](../README.md)\n");
    ck_assert_str_eq(check_links(page)->out, scratch_printf("%s:2: a.md#d is not installed\n"
                                                            "%s:3: ../README.md is not installed\n",
                                                            page, page));
}

TEST(every_event_of_the_log_is_described)
{
    static const char list[] =
        "grep -rhoE '(event = |step_log\\([^,]*, |^ *update\\(WARN[^\"]*)\"[a-z-]+\"' \"$1\" | "
        "cut -d '\"' -f 2 | sort -u";
    const char *page = file_read(source_path("docs/operating.md"));
    char *events = RUN("sh", "-c", list, "sh", source_path("daemon"))->out;

    ASSERT_CONTAINS(events, "deadlock\n");
    for (char *event; (event = strsep(&events, "\n")) != NULL && *event != '\0';)
        ck_assert_msg(strstr(strstr(page, "| Event |"), scratch_printf("`%s`", event)) != NULL,
                      "operating.md lacks the event %s", event);
}

TEST(the_static_library_defines_only_the_public_functions)
{
    static const char list[] =
        "nm -g --defined-only $1 \"$2\" | awk '$2 == \"T\" || $2 ~ /^[BCDR]$/ "
        "{ sub(/@.*/, \"\", $3); print $3 }' | grep -v '^_' | sort";
    const char *archive = build_path("client/libholdfast.a");
    const char *symbols = RUN("sh", "-c", list, "sh", "", archive)->out;

    ASSERT_CONTAINS(symbols, "hf_lock\n");
    ck_assert_str_eq(symbols,
                     RUN("sh", "-c", list, "sh", "-D", build_path(".libs/libholdfast.so"))->out);
}

TEST(the_container_recipe_works)
{
    struct program *run;

    if (geteuid() != 0)
        test_skip("cannot become another user");
    REQUIRE(chmod(scratch_dir(), 0755) == 0 && chmod(scratch_path(".."), 0755) == 0);
    run = RUN(source_path("tests/packaging/container.sh"), build_path("."), scratch_dir());
    if (run->status == 77)
        test_skip("needs the right to make a user namespace");
    ck_assert_msg(run->status == 0, "%s%s", run->out, run->err);
}
