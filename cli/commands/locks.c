/* holdfast locks */
#include "cli/common/commands.h"
#include "cli/common/grid.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

enum {
    RUNS_SHOWN = 4 /* of consecutive permits */
};

static struct grid grid = {
    .titles = {">SESSION", ">PID", "LABEL", "MODE", "STATE", ">AGE", "KEY"},
    .sort_column = 6,
};

/* The mode or, for permits that are held, such as "permits 0-2,5 of 8". */
static const char *show_held(json_object *row)
{
    json_object *permits = row_field(row, "permits");
    size_t count = permits != NULL ? json_object_array_length(permits) : 0, at = 0;
    const char *text = count == 1 ? "permit " : "permits ";

    if (count == 0)
        return show_mode(row);
    for (int runs = 0; at < count && runs < RUNS_SHOWN; runs++) {
        int first = json_object_get_int(json_object_array_get_idx(permits, at)), last = first;

        while (++at < count &&
               json_object_get_int(json_object_array_get_idx(permits, at)) == last + 1)
            last++;
        text = show("%s%s%d", text, runs > 0 ? "," : "", first);
        if (last > first)
            text = show("%s-%d", text, last);
    }
    return show("%s%s of %s", text, at < count ? ",..." : "", show_field(row, "limit"));
}

static void add_lock(json_object *row)
{
    bool mark = row_number(row, "session") == 0;
    const char *state = row_flag(row, "granted") ? "held" : mark ? "abandoned" : "waiting";

    if (row_field(row, "position") != NULL)
        state = show("%s #%s", row_flag(row, "skipped") ? "skipped" : "waiting",
                     show_field(row, "position"));
    if (row_field(row, "blocking_host") != NULL)
        state = show("waiting for host %s", show_field(row, "blocking_host"));
    else if (row_awaits_host(row))
        state = "waiting for the cluster";
    if (row_flag(row, "kept") && row_flag(row, "granted"))
        state = show_kept_by(row, "kept");
    if (row_flag(row, "lapsed"))
        state = show("%s, lapsed", state);
    grid_add(&grid, (const char *[]){
                        mark ? "-" : show_field(row, "session"),
                        mark ? "-" : show_field(row, "pid"),
                        mark ? "-" : show_field(row, "label"),
                        mark ? "-" : show_held(row),
                        state,
                        show_age(row, "age_seconds"),
                        show_key(row),
                    });
}

static void end_locks(size_t count)
{
    (void)count;
    grid_end(&grid);
}

static int locks_main(int argc, char **argv)
{
    enum {
        OPTION_JSON = OPTION_OWN,
        OPTION_KIND,
        OPTION_KEY,
        OPTION_PREFIX,
        OPTION_HEX,
        OPTION_SESSION,
        OPTION_WAITING,
    };
    static const struct option options[] = {
        {"json", no_argument, NULL, OPTION_JSON},
        {"kind", required_argument, NULL, OPTION_KIND},
        {"key", required_argument, NULL, OPTION_KEY},
        {"prefix", required_argument, NULL, OPTION_PREFIX},
        {"hex", no_argument, NULL, OPTION_HEX},
        {"session", required_argument, NULL, OPTION_SESSION},
        {"waiting", no_argument, NULL, OPTION_WAITING},
        COMMON_OPTIONS,
    };
    static const struct view view = {add_lock, end_locks};
    json_object *request = request_new("locks");
    const char *key = NULL, *prefix = NULL;
    bool json = false, hex = false;

    for (int option; (option = option_next(argc, argv, "", options)) != -1;) {
        json = json || option == OPTION_JSON;
        hex = hex || option == OPTION_HEX;
        if (option == OPTION_KIND)
            request_kind(request, optarg);
        else if (option == OPTION_KEY)
            key = optarg;
        else if (option == OPTION_PREFIX)
            prefix = optarg;
        else if (option == OPTION_SESSION)
            request_number(request, "session", parse_number("--session", optarg, 1, UINT64_MAX));
        else if (option == OPTION_WAITING)
            request_number(request, "waiting", 1);
    }
    operands_expect(argc, argv, 0);
    if (key != NULL)
        request_key(request, "key", key, hex);
    if (prefix != NULL)
        request_key(request, "prefix", prefix, hex);
    return listing_print(request, json ? NULL : &view);
}

const struct command locks_command = {
    .name = "locks",
    .synopsis = "[OPTION]...",
    .summary = "List the locks and permits that are held, waited for or abandoned",
    .help = "A key's holders come first, then its waiters in queue order. A lock is listed if\n"
            "it passes every filter.\n\n"
            "      --key KEY                 only this name, or such as 7 or 1/2 of any kind\n"
            "      --prefix TEXT             only keys that begin with this\n"
            "      --hex                     KEY and TEXT are in hex, as key_hex is\n"
            "      --kind KIND               only name, cluster, id, relation, page, tuple,\n"
            "                                xid or extension\n"
            "      --session SESSION         only this session's\n"
            "      --waiting                 only requests that wait\n" HELP_JSON,
    .main = locks_main,
};
