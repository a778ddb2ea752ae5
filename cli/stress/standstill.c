#include "cli/stress/standstill.h"
#include "cli/stress/stress.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

static bool thread_sleeps(const char *stat_path)
{
    char text[64] = "";
    FILE *file = fopen(stat_path, "re");

    if (file == NULL)
        return false;
    const char *name_end = fgets(text, sizeof text, file) != NULL ? strrchr(text, ')') : NULL;
    fclose(file);
    return name_end != NULL && strncmp(name_end, ") S", 3) == 0;
}

/* False if /proc does not say. */
static bool process_sleeps(pid_t pid)
{
    char pattern[48];
    glob_t threads = {0};

    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", pid);
    bool sleeps = glob(pattern, GLOB_NOSORT, NULL, &threads) == 0;
    for (size_t i = 0; sleeps && i < threads.gl_pathc; i++)
        sleeps = thread_sleeps(threads.gl_pathv[i]);
    globfree(&threads);
    return sleeps;
}

/* Whether all workers rest or wait without a limit, and one of them cannot be in a deadlock. */
static bool all_wait(const struct ledger *ledger, const pid_t *pids, uint64_t *waits)
{
    bool is_owed_a_wake_up = false;

    for (uint32_t index = 0; index < ledger->seat_count; index++) {
        const struct seat *seat = &ledger->seats[index];

        *waits += seat->waits;
        if (pids[index] == 0 || seat->resting == ledger->phase)
            continue;
        if (!seat->is_waiting)
            return false;
        is_owed_a_wake_up |= !seat->may_deadlock;
    }
    return is_owed_a_wake_up;
}

static bool all_sleep(const struct ledger *ledger, const pid_t *pids, pid_t daemon)
{
    for (uint32_t index = 0; index < ledger->seat_count; index++) {
        if (pids[index] != 0 && !process_sleeps(pids[index]))
            return false;
    }
    return process_sleeps(daemon);
}

bool standstill_watch(struct standstill *standstill, const struct ledger *ledger, const pid_t *pids,
                      pid_t daemon)
{
    uint64_t waits = 0;

    if (clock_now_ms() < standstill->due_ms)
        return false;
    if (all_wait(ledger, pids, &waits) && waits == standstill->waits &&
        all_sleep(ledger, pids, daemon))
        standstill->samples++;
    else
        standstill->samples = 0;
    standstill->waits = waits;
    standstill->due_ms = clock_now_ms() + STANDSTILL_SAMPLE_MS;
    return standstill->samples >= STANDSTILL_SAMPLES;
}
