/* The bash completion offers what the tool and the daemon take. */
#include "tests/support/harness.h"

#include <unistd.h>

#define BASH_COMPLETION "/usr/share/bash-completion/bash_completion"

/* Does what bash does on a tab at the end of the line $2. */
static const char press_tab[] = ". " BASH_COMPLETION "; . \"$1\"\n"
                                "COMP_LINE=$2 COMP_POINT=${#2}\n"
                                "read -ra COMP_WORDS <<<\"${2//=/ = }\"\n"
                                "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                                "\"_${2%% *}\" \"${2%% *}\"\n"
                                "printf '%s\\n' \"${COMPREPLY[@]}\" | sort -u | paste -s -d ' '";

static const struct {
    const char *line, *offered;
} cases[] = {
    {"holdfast run -k other holdfastd", "\n"},
    {"holdfast run --label text -k other name holdfastd", "holdfastd\n"},
    {"holdfast run --file /dev/nul", "/dev/null\n"},
    {"holdfast help sta", "status\n"},
    {"holdfast sta", "status\n"},
    {"holdfast --socket run loc", "locks\n"},
    {"holdfast locks --wai", "--waiting\n"},
    {"holdfast status --wai", "\n"},
    {"holdfast run --mode row", "row_exclusive row_share\n"},
    {"holdfast run --mode=row_s", "row_share\n"},
    {"holdfast run sta", "\n"},
    {"holdfast run -w 5 name holdfastd", "holdfastd\n"},
    {"holdfast run --mode=share name -- holdfastd", "holdfastd\n"},
    {"holdfastd --us", "--user\n"},
    {"holdfastd --set max_l", "max_locks= max_locks_per_session=\n"},
    {"holdfastd --config /dev/nul", "/dev/null\n"},
    {"holdfastd --state-dir /dev/nul", "\n"},
    {"holdfastd --set fast_path=off --pri", "--private\n"},
    {"holdfastd --private -- holdfastd", "holdfastd\n"},
    {"holdfastd --config x --private holdfastd", "holdfastd\n"},
};

TEST_LOOP(completion_offers_what_fits, COUNT_OF(cases))
{
    const char *line = cases[_i].line;
    const char *script =
        source_path(scratch_printf("etc/completion/%.*s", (int)strcspn(line, " "), line));

    if (access(BASH_COMPLETION, R_OK) != 0)
        test_skip("bash-completion is not installed");
    ck_assert_str_eq(RUN("bash", "-c", press_tab, "bash", script, line)->out, cases[_i].offered);
}
