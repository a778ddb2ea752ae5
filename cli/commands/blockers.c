/* holdfast blockers */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    INDENT_MAX = 16, /* a deeper line gives its depth as a number, so that output stays linear */
    BLOCKERS_SHOWN = 4,
};

static void print_wait(json_object *wait)
{
    json_object *blocked_by = row_field(wait, "blocked_by");
    uint64_t count = row_number(wait, "blocker_count");
    size_t shown = blocked_by != NULL ? json_object_array_length(blocked_by) : 0;

    printf(" has waited %s for %s on %s", show_age(wait, "age_seconds"), show_mode(wait),
           show_key(wait));
    if (row_field(wait, "position") != NULL)
        printf(" (#%s)", show_field(wait, "position"));
    if (row_field(wait, "blocking_host") != NULL)
        printf(", behind host \"%s\"", show_field(wait, "blocking_host"));
    else if (row_awaits_host(wait))
        fputs(", which this host has yet to be granted", stdout);
    /* A session can wait for permits that it has itself, and does not count as its own blocker. */
    if (count == 0 && !row_is_permit(wait) && !row_awaits_host(wait))
        fputs(", and is about to get it", stdout);
    if (count < 2)
        return;
    shown = shown < BLOCKERS_SHOWN ? shown : BLOCKERS_SHOWN;
    fputs(", blocked by", stdout);
    for (size_t i = 0; i < shown; i++) {
        printf("%s %" PRIu64, i > 0 ? "," : "",
               json_object_get_uint64(json_object_array_get_idx(blocked_by, i)));
    }
    if (count > shown)
        printf(" and %" PRIu64 " more", count - shown);
}

static void print_hold(json_object *hold)
{
    if (hold == NULL)
        return;
    printf(", and has held %s on %s", show_mode(hold), show_key(hold));
    if (row_field(hold, "age_seconds") != NULL)
        printf(" for %s", show_age(hold, "age_seconds"));
}

static void print_node(json_object *row)
{
    uint64_t depth = row_number(row, "depth");

    printf("%*s", 2 * (int)(depth < INDENT_MAX ? depth : INDENT_MAX), "");
    if (depth > INDENT_MAX)
        printf("[depth %" PRIu64 "] ", depth);
    fputs(show_client(row), stdout);
    if (row_field(row, "parent") != NULL)
        printf(", %s session %s,", row_flag(row, "detached") ? "detached from" : "nested in",
               show_field(row, "parent"));
    if (row_field(row, "wait") != NULL) {
        print_wait(row_field(row, "wait"));
    } else {
        printf(" blocks %s", show_field(row, "blocking"));
        print_hold(row_field(row, "hold"));
    }
    putchar('\n');
}

static void end_tree(size_t count)
{
    if (count == 0)
        puts("Nobody is waiting.");
}

static int blockers_main(int argc, char **argv)
{
    static const struct view view = {print_node, end_tree};
    bool json = listing_options(argc, argv);

    return listing_print(request_new("blockers"), json ? NULL : &view);
}

const struct command blockers_command = {
    .name = "blockers",
    .synopsis = "[OPTION]...",
    .summary = "Show who waits for whom, as a tree",
    .help = "The root blockers, which wait for nobody, come first, the worst at the top. Each\n"
            "waiter comes once, under the first of the sessions that block it.\n\n" HELP_JSON,
    .main = blockers_main,
};
