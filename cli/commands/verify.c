/* holdfast verify */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <stdio.h>

/* Returns how many there are. The daemon's findings quote no user's text. */
static size_t print_findings(json_object *result, const char *name, const char *heading)
{
    json_object *findings = row_field(result, name);
    size_t count =
        json_object_is_type(findings, json_type_array) ? json_object_array_length(findings) : 0;

    for (size_t i = 0; i < count; i++)
        printf("%s: %s\n", heading, json_object_get_string(json_object_array_get_idx(findings, i)));
    return count;
}

static void print_result(json_object *result)
{
    size_t violations = print_findings(result, "violations", "violation");
    size_t unchecked = print_findings(result, "unchecked", "not checked");

    if (violations > 0)
        puts("The table is damaged, so its locks may not exclude each other. Stop its clients and\n"
             "the daemon, remove the file 'table' from the runtime directory, and start again.");
    else if (unchecked > 0)
        puts("The rest is sound. Let any stopped client continue, or kill it, and verify again.");
    else
        printf("The invariants hold (records checked: %s).\n", show_field(result, "records"));
}

static int verify_main(int argc, char **argv)
{
    bool json = listing_options(argc, argv);
    struct answer answer = {0};
    int code = query_command("verify", &answer);

    if (code == EXIT_OK) {
        json_object *result;

        if (json)
            fputs(answer.text, stdout);
        result = row_parse(answer_line(&answer));
        if (!json)
            print_result(result);
        code = row_flag(result, "ok") ? EXIT_OK : EXIT_NO;
        json_object_put(result);
    }
    answer_deinit(&answer);
    return code;
}

const struct command verify_command = {
    .name = "verify",
    .synopsis = "[OPTION]...",
    .summary = "Check the invariants of the live table",
    .help = "Clients go on meanwhile. Exits with 1 if the table is damaged, or if a stopped\n"
            "process keeps part of it from being checked.\n\n" HELP_JSON,
    .main = verify_main,
};
