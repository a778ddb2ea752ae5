/* holdfast deadlocks */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <inttypes.h>
#include <stdio.h>

static void print_deadlock(json_object *row)
{
    json_object *cycle = row_field(row, "cycle");
    size_t steps = cycle ? json_object_array_length(cycle) : 0;
    uint64_t length = row_number(row, "length");

    printf("deadlock %s at %s: %" PRIu64 " sessions, and the victim was session %s\n",
           show_field(row, "number"), show_field(row, "time"), length, show_field(row, "victim"));
    for (size_t i = 0; i < steps; i++) {
        json_object *step = json_object_array_get_idx(cycle, i);
        json_object *holder = row_field(step, "holder");

        if (i + 1 == steps && length > steps)
            printf("  ... %" PRIu64 " more ...\n", length - steps);
        printf("  %s waited for %s on %s, held in %s by %s\n", show_client(step),
               show_field(step, "mode"), show_key(step), show_field(holder, "mode"),
               show_client(holder));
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
