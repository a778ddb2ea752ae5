/* holdfast graph */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    KEY_COLUMNS = 48
};

/* The sessions that have a label, and those whose tie to their parent has been drawn. */
static json_object *labeled, *tied;

/* DOT reads backslashes and quotes in a string, and Graphviz entities such as &lt; in a label. */
static void print_label_line(const char *text, size_t columns)
{
    size_t length = shown_fit(text, columns);

    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\\' || text[i] == '"')
            putchar('\\');
        if (text[i] == '&')
            fputs("&amp;", stdout);
        else
            putchar(text[i]);
    }
    fputs(text[length] ? "...\\n" : "\\n", stdout);
}

static void print_start(void)
{
    static bool started;

    if (!started)
        puts("digraph waits {\n  rankdir=BT;\n  node [shape=box];");
    started = true;
}

/* Whether the session is new to a set, which it is in from now on. */
static bool add_once(json_object **set, uint64_t session)
{
    const char *id = show("%" PRIu64, session);

    if (*set == NULL)
        *set = need(json_object_new_object());
    if (json_object_object_get_ex(*set, id, NULL))
        return false;
    json_object_object_add(*set, id, NULL);
    return true;
}

/*
 * Draws the arrow from a session's parent, unless it has been drawn. The parent may have no row, so
 * it gets a label here. A row of its own, earlier or later, has the last word.
 */
static void print_tie(json_object *child, json_object *parent)
{
    uint64_t session = row_number(child, "session"), above = row_number(parent, "session");

    if (!add_once(&tied, session))
        return;
    if (add_once(&labeled, above)) {
        printf("  s%" PRIu64 " [label=\"", above);
        print_label_line(show_client(parent), SIZE_MAX);
        puts("\"];");
    }
    printf("  s%" PRIu64 " -> s%" PRIu64 " [style=dotted, %s];\n", above, session,
           row_flag(child, "detached") ? "label=detached, arrowhead=none" : "label=nested");
}

static void print_ties(json_object *row)
{
    json_object *ancestors = row_field(row, "ancestors");
    size_t count = ancestors != NULL ? json_object_array_length(ancestors) : 0;

    add_once(&labeled, row_number(row, "session"));
    for (size_t i = 0; i < count; i++) {
        print_tie(i == 0 ? row : json_object_array_get_idx(ancestors, i - 1),
                  json_object_array_get_idx(ancestors, i));
    }
}

/* A host's name is not trusted as an id in DOT, so the hosts are numbered. */
static void print_blocking_host(uint64_t session, json_object *wait)
{
    static json_object *numbers;
    const char *name = show_field(wait, "blocking_host");

    if (numbers == NULL)
        numbers = need(json_object_new_object());
    if (row_field(numbers, name) == NULL) {
        int number = json_object_object_length(numbers);

        json_object_object_add(numbers, name, need(json_object_new_int(number)));
        printf("  h%d [label=\"", number);
        print_label_line(show("host \"%s\"", name), SIZE_MAX);
        puts("\", shape=box3d];");
    }
    printf("  s%" PRIu64 " -> h%" PRIu64 ";\n", session, row_number(numbers, name));
}

static void print_session(json_object *row)
{
    json_object *wait = row_field(row, "wait"), *blocked_by = row_field(wait, "blocked_by");
    uint64_t session = row_number(row, "session"), holders = row_number(wait, "holder_count");
    size_t listed = blocked_by != NULL ? json_object_array_length(blocked_by) : 0;
    uint64_t behind = row_number(wait, "behind");

    print_start();
    printf("  s%" PRIu64 " [label=\"", session);
    print_label_line(show_client(row), SIZE_MAX);
    if (wait != NULL) {
        printf("waits %s for %s on\\n", show_age(wait, "age_seconds"), show_mode(wait));
        print_label_line(show_key(wait), KEY_COLUMNS);
    }
    if (holders > listed)
        printf("(%" PRIu64 " more holders have no arrow)\\n", holders - listed);
    puts(wait != NULL ? "\"];" : "\", style=bold, color=red];");
    for (size_t i = 0; i < listed && i < holders; i++) {
        uint64_t holder = json_object_get_uint64(json_object_array_get_idx(blocked_by, i));

        printf("  s%" PRIu64 " -> s%" PRIu64 ";\n", session, holder);
        behind = behind == holder ? 0 : behind;
    }
    if (behind != 0)
        printf("  s%" PRIu64 " -> s%" PRIu64 " [style=dashed];\n", session, behind);
    if (row_field(wait, "blocking_host") != NULL)
        print_blocking_host(session, wait);
    print_ties(row);
}

static void print_end(size_t count)
{
    (void)count;
    print_start();
    puts("}");
}

static int graph_main(int argc, char **argv)
{
    static const struct view view = {print_session, print_end};

    options_none(argc, argv, 0);
    return listing_print(request_new("blockers"), &view);
}

const struct command graph_command = {
    .name = "graph",
    .synopsis = "[OPTION]...",
    .summary = "Print the wait-for graph in Graphviz's DOT language",
    .help = "Solid arrows lead from a waiter to the holders that block it, 16 at most, and a\n"
            "dashed one to the nearest conflicting waiter ahead. Root blockers are red.\n"
            "A dotted line leads from a parent to a session that is nested in it.\n"
            "Another host that is in the way of a cluster key is a box with depth.\n"
            "To draw it: holdfast graph | dot -Tsvg > waits.svg\n\n",
    .main = graph_main,
};
