/* The history of waits, at times and with numbers of keys that a real daemon would take long for.
 */
#include "daemon/contention/history.h"
#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NOON_S = 1800000000,
    HOUR_S = 3600,
};

static struct history history;

static void add_wait(uint64_t id, int64_t time_s, int64_t ms)
{
    struct key key = key_make(KEY_ID, id, 0);

    REQUIRE(history_add(&history, &(struct wait_note){.key_lo = key.lo,
                                                      .key_hi = key.hi,
                                                      .waited_ns = ms * 1000000,
                                                      .blocker_session = (uint64_t)ms,
                                                      .time_s = (uint32_t)time_s,
                                                      .outcome = WAIT_GRANTED}));
}

static struct contention ranked(int64_t now_s, int64_t span_s)
{
    static struct contention contention;

    free(contention.keys);
    REQUIRE(history_copy(&history, now_s, span_s, &contention));
    contention_rank(&contention);
    return contention;
}

TEST(the_history_reaches_back_an_hour_by_minutes_and_two_days_by_hours)
{
    for (int64_t time_s = NOON_S - 72 * HOUR_S; time_s <= NOON_S; time_s += 60)
        add_wait(1, time_s, time_s == NOON_S - 24 * HOUR_S ? 9000 : 2);
    ck_assert_uint_eq(ranked(NOON_S, 300).keys[0].waits, 6);
    ck_assert_uint_eq(ranked(NOON_S, HOUR_S).keys[0].waits, 61);
    ck_assert_uint_eq(ranked(NOON_S, HOUR_S).keys[0].blocker_session, 2);
    ck_assert_uint_eq(ranked(NOON_S, 48 * HOUR_S).keys[0].waits, 48 * 60 + 1);
    ck_assert_uint_eq(ranked(NOON_S, 48 * HOUR_S).keys[0].blocker_session, 9000);
    ck_assert_uint_eq(ranked(NOON_S + 2 * HOUR_S, HOUR_S).count, 0);
    history_clear(&history);
}

TEST(a_busy_key_stands_out_among_millions_and_the_rest_are_counted)
{
    enum {
        KEYS = 2000000
    };
    uint64_t waits = 0;

    for (uint64_t id = 1; id <= KEYS; id++) {
        add_wait(id, NOON_S, 1);
        if (id % 100 == 0)
            add_wait(0, NOON_S, 1);
    }
    struct contention contention = ranked(NOON_S, 60);
    ck_assert_uint_le(contention.count, PERIOD_KEYS);
    ck_assert_uint_eq(contention.keys[0].key.lo, 0);
    ck_assert_uint_gt(contention.keys[0].waits, KEYS / 100 * 9 / 10);
    for (size_t i = 0; i < contention.count; i++)
        waits += contention.keys[i].waits;
    ck_assert_uint_eq(waits + contention.dropped_waits, KEYS + KEYS / 100);
    history_clear(&history);
}

static hf_status wait_briefly(hf_session *s)
{
    return hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 40);
}

TEST(the_end_of_a_long_wait_has_the_pid_of_a_session_that_has_left)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=20ms");
    hf_session *holder = session_open("holder");
    struct actor *waiter = actor_start("waiter");
    char expected[64];

    snprintf(expected, sizeof expected, "(pid %d", (int)waiter->pid);
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    /* The next daemon reaps the session before it reads any note. */
    daemon_stop(daemon);
    ASSERT_STATUS(actor_do(waiter, wait_briefly), HF_TIMEOUT);
    actor_finish(waiter);
    daemon_launch(daemon);
    daemon_await_log(daemon, "timed out after waiting");
    ASSERT_CONTAINS(daemon_log(daemon), expected);
}
