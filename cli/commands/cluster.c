/* holdfast cluster */
#include "cli/common/commands.h"
#include "cli/common/grid.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"
#include "common/mode.h"

#include <stdio.h>
#include <string.h>

static bool is_in_state(json_object *standing, const char *state)
{
    return strcmp(show_field(standing, "state"), state) == 0;
}

static void print_hosts(json_object *hosts)
{
    struct grid grid = {.titles = {">SILENT", ">TTL", "HOST"}, .sort_column = 2};
    size_t count = hosts != NULL ? json_object_array_length(hosts) : 0;

    if (count == 0)
        return;
    putchar('\n');
    for (size_t i = 0; i < count; i++) {
        json_object *host = json_object_array_get_idx(hosts, i);

        grid_add(&grid, (const char *[]){show_age(host, "silent_seconds"),
                                         show_age(host, "ttl_seconds"), show_field(host, "host")});
    }
    grid_end(&grid);
}

static void print_standing(json_object *standing)
{
    printf("host     %s\n", show_field(standing, "host"));
    if (row_real(standing, "valid_seconds") > 0)
        printf("state    %s; its locks stand for %s more, of a ttl of %s\n",
               show_field(standing, "state"), show_age(standing, "valid_seconds"),
               show_age(standing, "ttl_seconds"));
    else
        puts("state    out of touch; its locks have lapsed, and requests wait");
    if (row_field(standing, "trouble") != NULL)
        printf("trouble  %s\n", show_message(standing, "trouble"));
    print_hosts(row_field(standing, "hosts"));
}

/* The table that is being printed. A blank line comes before it, if it has rows. */
static struct grid grid;

static void add_row(const char *const cells[])
{
    if (grid.capacity == 0)
        putchar('\n');
    grid_add(&grid, cells);
}

static void end_rows(size_t count)
{
    if (count > 0)
        grid_end(&grid);
}

static void add_wait(json_object *row)
{
    add_row((const char *[]){
        show_field(row, "session"),
        show_field(row, "pid"),
        show_field(row, "label"),
        show_field(row, "mode"),
        show_age(row, "age_seconds"),
        show_field(row, "blocking_host"),
        show("\"%s\"", show_field(row, "key")),
    });
}

static unsigned modes_of(json_object *names)
{
    unsigned modes = 0;

    for (size_t i = 0; names != NULL && i < json_object_array_length(names); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));

        for (unsigned mode = 1; name != NULL && mode <= MODE_LAST; mode++)
            modes |= strcmp(name, mode_name(mode)) == 0 ? mode_bit(mode) : 0;
    }
    return modes;
}

/* Those of the set that no other mode of it covers. */
static unsigned strongest_of(unsigned modes)
{
    unsigned weaker = 0;

    for (unsigned rest = modes; rest != 0; rest &= rest - 1) {
        unsigned bit = mode_bit(mode_lowest(rest));

        weaker |= modes_covered(bit) & ~bit;
    }
    return modes & ~weaker;
}

/* A host that has a mode has all the weaker ones, so the table leaves those out. */
static void add_key(json_object *row)
{
    const char *text = "";

    for (unsigned modes = strongest_of(modes_of(row_field(row, "modes"))); modes != 0;
         modes &= modes - 1)
        text = show("%s%s%s", text, *text != '\0' ? "," : "", mode_name(mode_lowest(modes)));
    add_row((const char *[]){
        show_field(row, "token"),
        row_flag(row, "recalled") ? "recalled" : "cached",
        text,
        show("\"%s\"", show_field(row, "key")),
    });
}

static int print_tables(json_object *standing)
{
    int code;

    if (is_in_state(standing, "none")) {
        puts("This host is in no cluster. To join one, configure and start holdfast-etcd(8).");
        return EXIT_OK;
    }
    print_standing(standing);
    grid =
        (struct grid){.titles = {">SESSION", ">PID", "LABEL", "MODE", ">WAITED", "FOR HOST", "KEY"},
                      .sort_column = 6};
    code = listing_print(request_new("cluster_waits"), &(struct view){add_wait, end_rows});
    if (code != EXIT_OK)
        return code;
    grid = (struct grid){.titles = {">TOKEN", "STATE", "MODES", "KEY"}, .sort_column = 3};
    return listing_print(request_new("cluster_keys"), &(struct view){add_key, end_rows});
}

/* Adds the two listings to the daemon's object. After a failure that stays open. */
static int print_json(const char *standing)
{
    int code;

    printf("%.*s,\n\"waits\":", (int)strlen(standing) - 1, standing);
    code = listing_print(request_new("cluster_waits"), NULL);
    if (code != EXIT_OK)
        return code;
    fputs(",\"keys\":", stdout);
    code = listing_print(request_new("cluster_keys"), NULL);
    if (code == EXIT_OK)
        puts("}");
    return code;
}

static int cluster_main(int argc, char **argv)
{
    bool json = listing_options(argc, argv);
    struct answer answer = {0};
    int code = query_command("cluster", &answer);

    if (code == EXIT_OK) {
        const char *line = answer_line(&answer);
        json_object *standing = row_parse(line);

        code = json ? print_json(line) : print_tables(standing);
        if (code == EXIT_OK && !is_in_state(standing, "ready"))
            code = EXIT_NO;
        json_object_put(standing);
    }
    answer_deinit(&answer);
    return code;
}

const struct command cluster_command = {
    .name = "cluster",
    .synopsis = "[OPTION]...",
    .summary = "Show this host's standing in its cluster, and the keys that it has",
    .help = "Lists the hosts, the sessions here that wait for another host, and the keys that\n"
            "this host has, held or not. Exits with 0 only while this host can be granted\n"
            "cluster keys.\n\n" HELP_JSON,
    .main = cluster_main,
};
