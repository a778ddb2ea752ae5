/* Cycles that no new wait leads the detector to, and its sleep when there can be none. */
#include "shm/core/slot.h"
#include "shm/lock/bucket.h"
#include "tests/daemon/deadlock/pairs.h"
#include "tests/support/harness.h"

#include <glob.h>
#include <stdio.h>
#include <sys/syscall.h>

static struct slot *slot_of(const struct table *table, hf_session *s)
{
    return &table->slots[slot_find(table, hf_session_id(s))];
}

/* A hold that is hidden for a while stands in for a copy of its bucket that missed it. */
TEST(a_cycle_that_one_scan_missed_is_found_by_a_later_one)
{
    struct daemon *daemon = DAEMON_START();
    struct ring_of_two ring = open_cycle(1);
    struct table table;

    attach_table(&table, daemon);
    child_stop(daemon->pid);
    close_cycle(ring);

    /* The closer's bucket begins with the first's hold, and a cached record is no hold. */
    uint32_t bucket = GET(slot_of(&table, ring.closer)->wait_bucket);
    struct record *hold = &table.records[bucket_head(GET(table.buckets[bucket]))];
    uint8_t state = atomic_exchange(&hold->state, RECORD_CACHED);

    REQUIRE(state == RECORD_GRANTED);
    child_continue(daemon->pid);
    await_a_scan();
    await_a_scan();
    ASSERT_STATUS(hf_finish(ring.closer), HF_PENDING);
    SET(hold->state, state);
    ASSERT_STATUS(await_result(ring.closer), HF_DEADLOCK);
    table_detach(&table);
}

/* As when the closer is stopped between announcing its wait and counting it. */
TEST(a_cycle_whose_last_wait_was_never_counted_is_found)
{
    struct daemon *daemon = DAEMON_START();
    struct ring_of_two ring = open_cycle(1);
    struct table table;

    await_a_scan();
    attach_table(&table, daemon);
    child_stop(daemon->pid);
    close_cycle(ring);
    atomic_fetch_sub(&table.header->waits, 1);
    child_continue(daemon->pid);
    ASSERT_STATUS(await_result(ring.closer), HF_DEADLOCK);
    table_detach(&table);
}

/* Whether the detector's thread is in a futex wait, with or without a timeout as asked. */
static bool detector_sleeps(const struct daemon *daemon, bool with_timeout)
{
    glob_t tasks;
    bool sleeps = false;

    REQUIRE(glob(scratch_printf("/proc/%d/task/*", daemon->pid), 0, NULL, &tasks) == 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char call[24];
        char timeout[24];

        if (strstr(file_read(scratch_printf("%s/comm", tasks.gl_pathv[i])), "detector") != NULL &&
            sscanf(file_read(scratch_printf("%s/syscall", tasks.gl_pathv[i])),
                   "%23s %*s %*s %*s %23s", call, timeout) == 2)
            sleeps = strcmp(call, scratch_printf("%d", SYS_futex)) == 0 &&
                     (strcmp(timeout, "0x0") != 0) == with_timeout;
    }
    globfree(&tasks);
    return sleeps;
}

TEST(the_detector_sets_no_alarm_once_nothing_waits)
{
    struct daemon *daemon = DAEMON_START();
    struct ring_of_two ring = open_cycle(1);

    ASSERT_STATUS(await_result(close_cycle(ring)), HF_DEADLOCK);
    WAIT_UNTIL(detector_sleeps(daemon, true));
    ASSERT_OK(hf_unlock_all(ring.closer));
    ASSERT_OK(await_result(ring.first));
    WAIT_UNTIL(detector_sleeps(daemon, false));
}
