/* holdfast sessions */
#include "cli/common/commands.h"
#include "cli/common/grid.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <stdio.h>
#include <string.h>

static struct grid grid = {
    .titles = {">SESSION", ">PID", ">UID", ">AGE", "STATE", ">WAIT", ">LOCKS", ">PERMITS", ">XID",
               ">XMIN", "PARENT", "LABEL"},
};

static bool is_retired;

static void add_session(json_object *row)
{
    const char *state = show_field(row, "state");

    is_retired = row_flag(row, "retired");
    if (strcmp(state, "kept") == 0)
        state = show_kept_by(row, "kept");
    else if (is_retired)
        state = show_kept_by(row, "in use");
    grid_add(&grid, (const char *[]){
                        show_field(row, "session"),
                        show_field(row, "pid"),
                        show_field(row, "uid"),
                        show_age(row, "age_seconds"),
                        state,
                        show_age(row, "wait_seconds"),
                        show_field(row, "locks"),
                        show_field(row, "permits"),
                        show_field(row, "xid"),
                        show_field(row, "xmin"),
                        show_parent(row),
                        show_field(row, "label"),
                    });
}

static void end_sessions(size_t count)
{
    (void)count;
    grid_end(&grid);
    if (is_retired)
        puts("The table was retired. Nobody is admitted until these sessions have ended.");
}

static int sessions_main(int argc, char **argv)
{
    static const struct view view = {add_session, end_sessions};
    bool json = listing_options(argc, argv);

    return listing_print(request_new("sessions"), json ? NULL : &view);
}

const struct command sessions_command = {
    .name = "sessions",
    .synopsis = "[OPTION]...",
    .summary = "List the sessions",
    .help = "A session is running, waiting or kept: its program has gone, but a descriptor\n"
            "from hf_keep_fd keeps its locks. After the table has been retired, these are the\n"
            "sessions that have to end before there is a new one.\n\n" HELP_JSON,
    .main = sessions_main,
};
