/* holdfast contention */
#include "cli/common/commands.h"
#include "cli/common/grid.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_SPAN_MS = 3600 * 1000,
    LONGEST_SPAN_MS = 48 * DEFAULT_SPAN_MS,
};

static void print_table(json_object *rows)
{
    struct grid grid = {.titles = {">WAITED", ">WAITS", ">LONGEST", ">TIMEOUTS", "LONGEST BEGAN",
                                   "BLOCKED BY", "KEY"},
                        .sort_column = GRID_UNSORTED};

    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        json_object *blocker = row_field(row, "blocker");

        grid_add(&grid, (const char *[]){
                            show_age(row, "wait_seconds"),
                            show_field(row, "waits"),
                            show_age(row, "longest_seconds"),
                            show_field(row, "timeouts"),
                            show_field(row, "longest_began"),
                            blocker != NULL ? show_client(blocker) : "-",
                            show("%s%s", row_is_permit(row) ? "semaphore " : "", show_key(row)),
                        });
    }
    if (json_object_array_length(rows) == 0)
        puts("Nobody has waited a millisecond in that time.");
    else
        grid_end(&grid);
}

static void print_json(struct answer *answer)
{
    size_t count = 0;

    for (const char *line; (line = answer_line(answer)) != NULL; count++)
        printf("%s\n%s", count > 0 ? "," : "[", line);
    puts(count > 0 ? "\n]" : "[]");
}

/* The answer's first line is about the whole, and each later one is a key. */
static void print_answer(struct answer *answer, bool json)
{
    json_object *head = row_parse(answer_line(answer));
    uint64_t dropped = row_number(head, "dropped_waits");

    if (json) {
        print_json(answer);
    } else {
        json_object *rows = answer_rows(answer);

        print_table(rows);
        json_object_put(rows);
    }
    fflush(stdout);
    if (dropped > 0)
        fail(EXIT_OK,
             "%" PRIu64
             " waits are left out, because there were too many keys or too many waits at "
             "once; the keys with the most waiting are kept",
             dropped);
    json_object_put(head);
}

static int contention_main(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, OPTION_OWN},
                                            {"since", required_argument, NULL, OPTION_OWN + 1},
                                            COMMON_OPTIONS};
    int64_t span_ms = DEFAULT_SPAN_MS;
    struct answer answer = {0};
    json_object *request;
    bool json = false;
    int code;

    for (int option; (option = option_next(argc, argv, "", options)) != -1;) {
        if (option == OPTION_OWN) {
            json = true;
            continue;
        }
        span_ms = parse_duration_ms("--since", optarg);
        if (span_ms == 0 || span_ms > LONGEST_SPAN_MS)
            fail_usage("--since must be above 0 and at most 48h, not %s", quoted(optarg));
    }
    operands_expect(argc, argv, 0);
    request = request_new("contention");
    request_number(request, "seconds", (uint64_t)(span_ms + 999) / 1000);
    code = query(request, &answer);
    if (code == EXIT_OK)
        print_answer(&answer, json);
    answer_deinit(&answer);
    json_object_put(request);
    return code;
}

const struct command contention_command = {
    .name = "contention",
    .synopsis = "[OPTION]...",
    .summary = "Show the keys that have been waited for",
    .help =
        "Counts waits of a millisecond or more. The key with the most waiting comes first,\n"
        "with the session that was in the way when its longest wait began.\n\n"
        "      --since TIME              how far to look back, up to 48h (default: 1h)\n" HELP_JSON,
    .main = contention_main,
};
