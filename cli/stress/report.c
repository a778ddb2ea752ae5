#include "cli/stress/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LINES_PER_HEADING = 40,
    LOG_TAIL_BYTES = 4000,
    STRAGGLERS_SHOWN = 20,
};

static const char *const tally_names[TALLY_COUNT] = {
    [TALLY_GRANTS] = "grants",       [TALLY_TIMEOUTS] = "timeouts",   [TALLY_CANCELS] = "cancels",
    [TALLY_DEADLOCKS] = "deadlocks", [TALLY_ABANDONED] = "abandoned", [TALLY_IDS] = "ids",
    [TALLY_SNAPSHOTS] = "snapshots", [TALLY_PERMITS] = "permits",     [TALLY_NESTED] = "nested",
    [TALLY_DETACHED] = "detached",   [TALLY_ORPHANS] = "orphans",     [TALLY_POLLED] = "polled",
};

static long larger(long a, long b)
{
    return a > b ? a : b;
}

void report_checkpoint(struct stress_record *record, struct daemon_usage usage)
{
    if (record->checkpoints++ == 0)
        record->first = usage;
    record->last = usage;
    record->most.memory_kib = larger(record->most.memory_kib, usage.memory_kib);
    record->most.table_kib = larger(record->most.table_kib, usage.table_kib);
    record->most.descriptors = larger(record->most.descriptors, usage.descriptors);
}

void report_progress(struct stress_record *record, const struct ledger *ledger,
                     const struct stress_daemon *daemon)
{
    if (record->lines++ % LINES_PER_HEADING == 0)
        printf("%7s %12s %9s %8s%s\n", "seconds", "grants", "deadlocks", "kills",
               daemon->directory[0] ? " daemon kills  daemon KiB   table KiB descriptors" : "");
    printf("%7" PRId64 " %12" PRIu64 " %9" PRIu64 " %8" PRIu64,
           (clock_now_ms() - record->started_ms) / 1000, ledger_total(ledger, TALLY_GRANTS),
           ledger_total(ledger, TALLY_DEADLOCKS), record->kills);
    if (daemon->directory[0]) {
        struct daemon_usage usage = stress_daemon_usage(daemon);

        printf(" %12" PRIu64 " %11ld %11ld %11ld", record->daemon_kills, usage.memory_kib,
               usage.table_kib, usage.descriptors);
    }
    printf("\n");
    fflush(stdout);
}

static void print_usage(const char *when, struct daemon_usage usage)
{
    printf("daemon at %-20s %7ld KiB, table %7ld KiB, %5ld descriptors\n", when, usage.memory_kib,
           usage.table_kib, usage.descriptors);
}

void report_success(const struct stress_record *record, const struct ledger *ledger)
{
    printf("\n");
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        printf("%-13s%12" PRIu64 "\n", tally_names[tally], ledger_total(ledger, tally));
    printf("%-13s%12" PRIu64 "\n", "kills", record->kills);
    printf("%-13s%12" PRIu64 "\n", "daemon kills", record->daemon_kills);
    printf("%-13s%12" PRIu64 "\n", "checkpoints", record->checkpoints);
    if (record->last.descriptors) {
        print_usage("the first checkpoint", record->first);
        print_usage("the last checkpoint", record->last);
        print_usage("most", record->most);
    }
    if (ledger->is_daemon_old)
        printf("the daemon is too old for semaphores and nested sessions, so they were left out\n");
    printf("no violation\n");
}

void report_log(int log_fd)
{
    char tail[LOG_TAIL_BYTES + 1] = "";
    off_t size = lseek(log_fd, 0, SEEK_END);
    off_t start = size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0;

    if (pread(log_fd, tail, LOG_TAIL_BYTES, start) <= 0)
        return;
    const char *newline = start ? strchr(tail, '\n') : NULL;
    fprintf(stderr, "The log ends:\n%s", newline != NULL ? newline + 1 : tail);
}

void report_stragglers(const struct ledger *ledger, const pid_t *pids)
{
    for (uint32_t index = 0, shown = 0; index < ledger->seat_count; index++) {
        const struct seat *seat = &ledger->seats[index];
        const char *call = seat->call;

        if (pids[index] && seat->resting != ledger->phase && shown++ < STRAGGLERS_SHOWN)
            fprintf(stderr, "  stress-%" PRIu32 " (pid %d, session %" PRIu64 ") is in %s\n", index,
                    pids[index], ledger->claimants[index].session,
                    call != NULL ? call : "its start");
    }
}
