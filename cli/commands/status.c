/* holdfast status */
#include "cli/common/commands.h"
#include "cli/common/listing.h"
#include "cli/common/row.h"

#include <stdio.h>

static const char *show_use(json_object *status, const char *used, const char *most)
{
    double limit = row_real(status, most);

    return show("%s of %s (%.1f%%)", show_field(status, used), show_field(status, most),
                limit > 0 ? 100 * row_real(status, used) / limit : 0);
}

static const char *show_bytes(json_object *status, const char *name)
{
    double mebibytes = row_real(status, name) / (1 << 20);

    return mebibytes < 1024 ? show("%.1f MiB", mebibytes) : show("%.1f GiB", mebibytes / 1024);
}

/* A daemon of version 0.1 does not say. */
static void print_space(json_object *status)
{
    if (row_field(status, "table_bytes") == NULL)
        return;
    printf("table      %s", show_bytes(status, "table_bytes"));
    if (row_number(status, "file_system_bytes") > 0)
        printf("; its file system has %s free of %s", show_bytes(status, "file_system_free_bytes"),
               show_bytes(status, "file_system_bytes"));
    putchar('\n');
}

/* A daemon of version 0.1 sends none. */
static void print_warnings(json_object *warnings)
{
    if (!json_object_is_type(warnings, json_type_array))
        return;
    for (size_t i = 0; i < json_object_array_length(warnings); i++) {
        json_object *warning = json_object_array_get_idx(warnings, i);

        printf("warning    %s: %s\n", show_field(warning, "setting"),
               show_field(warning, "message"));
    }
}

static void print_cluster(json_object *status)
{
    if (status_has_cluster(status))
        printf("cluster    %s; keys %s, waiters %s\n", show_field(status, "cluster_state"),
               show_field(status, "cluster_keys"), show_field(status, "cluster_waiters"));
}

static void print_status(json_object *status)
{
    json_object *holder = row_field(status, "horizon_holder");
    json_object *counters = row_field(status, "counters");

    printf("daemon     holdfastd %s, pid %s, up %s\n", show_field(status, "version"),
           show_field(status, "pid"), show_age(status, "uptime_seconds"));
    printf("sessions   %s, %s waiting\n", show_use(status, "sessions", "max_sessions"),
           show_field(status, "waiting"));
    printf("locks      %s held, %s abandoned\n", show_field(status, "locks"),
           show_field(status, "abandoned"));
    if (row_number(status, "semaphores") > 0)
        printf("semaphores %s in use; permits %s, holders %s, waiters %s\n",
               show_field(status, "semaphores"), show_field(status, "permits"),
               show_field(status, "permit_holders"), show_field(status, "permit_waiters"));
    print_cluster(status);
    printf("reserved   locks: %s; name bytes: %s\n",
           show_use(status, "reserved_locks", "max_locks"),
           show_use(status, "reserved_name_bytes", "max_name_bytes"));
    print_space(status);
    printf("horizon    %s, next id %s", show_field(status, "horizon"),
           show_field(status, "next_xid"));
    if (holder != NULL)
        printf(", held back by %s", show_client(holder));
    printf("\ngrants     %s, %s of them on the fast path\n", show_field(counters, "grants"),
           show_field(counters, "fast_path_grants"));
    printf("waits      %s, %s in all; %s timed out, %s canceled\n", show_field(counters, "waits"),
           show_age(counters, "wait_seconds"), show_field(counters, "timeouts"),
           show_field(counters, "cancels"));
    printf("deadlocks  %s\n", show_field(counters, "deadlocks"));
    printf("reaped     %s\n", show_field(counters, "reaped_sessions"));
    print_warnings(row_field(status, "warnings"));
}

static int status_main(int argc, char **argv)
{
    bool json = listing_options(argc, argv);
    struct answer answer = {0};
    int code = query_command("status", &answer);

    if (code == EXIT_OK && json) {
        fputs(answer.text, stdout);
    } else if (code == EXIT_OK) {
        json_object *status = row_parse(answer_line(&answer));

        print_status(status);
        json_object_put(status);
    }
    answer_deinit(&answer);
    return code;
}

const struct command status_command = {
    .name = "status",
    .synopsis = "[OPTION]...",
    .summary = "Show the daemon's health, the table's use and the horizon",
    .help = "Exits with 0 only if the daemon answers and has a table in service.\n\n" HELP_JSON,
    .main = status_main,
};
