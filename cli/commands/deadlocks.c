/* holdfast deadlocks */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <inttypes.h>
#include <stdio.h>

static void print_step(json_object *step)
{
    json_object *holder = row_field(step, "holder");

    printf("  %s waited for %s on %s, ", show_client(step), show_mode(step), show_key(step));
    if (row_is_permit(holder))
        printf("with permit %s held", show_field(holder, "permit"));
    else
        printf("held in %s", show_mode(holder));
    printf(" by %s", show_client(holder));
    if (row_field(holder, "waits_for_nested") != NULL)
        printf(", which waited for its nested session %s", show_field(holder, "waits_for_nested"));
    putchar('\n');
}

static void print_deadlock(json_object *row)
{
    json_object *cycle = row_field(row, "cycle");
    size_t steps = cycle != NULL ? json_object_array_length(cycle) : 0;
    uint64_t length = row_number(row, "length");

    printf("deadlock %s at %s: %" PRIu64 " session%s, and the victim was session %s\n",
           show_field(row, "number"), show_field(row, "time"), length, length == 1 ? "" : "s",
           show_field(row, "victim"));
    for (size_t i = 0; i < steps; i++) {
        if (i + 1 == steps && length > steps)
            printf("  ... %" PRIu64 " more ...\n", length - steps);
        print_step(json_object_array_get_idx(cycle, i));
    }
}

static void end_deadlocks(size_t count)
{
    if (count == 0)
        puts("No deadlock since the daemon started.");
}

static int deadlocks_main(int argc, char **argv)
{
    static const struct view view = {print_deadlock, end_deadlocks};
    bool json = listing_options(argc, argv);

    return listing_print(request_new("deadlocks"), json ? NULL : &view);
}

const struct command deadlocks_command = {
    .name = "deadlocks",
    .synopsis = "[OPTION]...",
    .summary = "Show the recent deadlocks",
    .help =
        "The daemon keeps the latest 64 since it started. The oldest comes first.\n\n" HELP_JSON,
    .main = deadlocks_main,
};
