/* holdfast contention, and the log's line at the end of a long wait. */
#include "tests/cli/tool.h"

#include <stdlib.h>

static double seconds_at(json_object *rows, const char *path)
{
    return json_object_get_double(value_at(rows, path));
}

static void time_out(hf_session *s, hf_key key, int64_t timeout_ms)
{
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, 0, timeout_ms), HF_TIMEOUT);
}

TEST(waits_that_are_over_are_ranked_with_a_holder_that_has_gone)
{
    DAEMON_START();
    ck_assert_uint_eq(length_of(JSON("contention")), 0);
    struct actor *holder = actor_start("impor\nter");
    hf_session *s = session_open("waiter");

    ASSERT_OK(actor_lock(holder, hf_name("orders"), HF_EXCLUSIVE, 0));
    for (int i = 0; i < 3; i++)
        time_out(s, hf_name("orders"), 2);
    ASSERT_STATUS(hf_lock(s, hf_name("orders"), HF_EXCLUSIVE, 0, 0), HF_BUSY);
    double so_far = seconds_at(JSON("contention"), "0/wait_seconds");
    ASSERT_OK(actor_lock(holder, hf_id(7), HF_EXCLUSIVE, 0));
    time_out(s, hf_id(7), 50 + (int64_t)(so_far * 1000));
    actor_finish(holder);

    json_object *rows = JSON("contention", "--since", "5m");
    ck_assert_uint_eq(length_of(rows), 2);
    ck_assert_str_eq(text_at(rows, "0/kind"), "id");
    ck_assert_uint_eq(number_at(rows, "0/waits"), 1);
    ck_assert(seconds_at(rows, "0/longest_seconds") >= 0.045);
    ck_assert_str_eq(text_at(rows, "1/key"), "orders");
    ck_assert_uint_eq(number_at(rows, "1/waits"), 3);
    ck_assert_uint_eq(number_at(rows, "1/timeouts"), 3);
    ck_assert_uint_eq(number_at(rows, "1/blocker/pid"), (uint64_t)holder->pid);
    ck_assert_str_eq(text_at(rows, "1/blocker/label"), "impor\nter");
    ck_assert_uint_eq(length_of(JSON("contention", "--since", "48h")), 2);

    const char *table = EXPECT(0, "contention")->out;
    ck_assert_uint_eq(occurrences(table, "\n"), 3);
    ck_assert(strstr(table, "id 7") < strstr(table, "\"orders\""));
    ASSERT_CONTAINS(EXPECT(64, "contention", "--since", "49h")->err, "48h");
}

TEST(a_wait_shows_while_it_goes_on_and_after_its_waiter_is_killed)
{
    DAEMON_START();
    struct actor *waiter = actor_start("waiter");

    ASSERT_OK(hf_lock(session_open("holder"), hf_name("stall"), HF_EXCLUSIVE, 0, 0));
    actor_queue(waiter, hf_name("stall"), HF_SHARE);
    WAIT_UNTIL(length_of(JSON("contention")) == 1);
    WAIT_UNTIL(seconds_at(JSON("contention"), "0/longest_seconds") >= 0.9);
    child_kill(waiter->pid);

    json_object *rows = JSON("contention");
    ck_assert_uint_eq(number_at(rows, "0/waits"), 1);
    ck_assert_str_eq(text_at(rows, "0/wait_seconds"), text_at(rows, "0/longest_seconds"));
}

TEST(semaphores_extension_locks_and_long_names_are_told_apart)
{
    char *name = memset(scratch_alloc(1001), 'n', 1000);

    name[1000] = '\0';
    DAEMON_START();
    hf_session *holder = session_open("holder"), *s = session_open("waiter");
    ASSERT_OK(hf_lock(holder, hf_name(name), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_sem_acquire(holder, hf_name(name), 1, 1, NULL, 0, 0));
    ASSERT_OK(hf_extend_lock(holder, hf_name(name), 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_name(name), HF_SHARE, HF_ASYNC, 20), HF_PENDING);
    ASSERT_STATUS(session_await_finish(s), HF_TIMEOUT);
    ASSERT_STATUS(hf_sem_acquire(s, hf_name(name), 1, 1, NULL, 0, 20), HF_TIMEOUT);
    WAIT_UNTIL(hf_extend_lock(s, hf_name(name), 0, 20) == HF_TIMEOUT &&
               length_of(JSON("contention")) == 3);

    const char *rows = EXPECT(0, "contention", "--json")->out;
    ck_assert_uint_eq(occurrences(rows, "\"semaphore\":true"), 1);
    ck_assert_uint_eq(occurrences(rows, "\"kind\":\"extension\""), 1);
    ck_assert_uint_eq(occurrences(rows, "\"key_truncated\":true"), 2);
    ck_assert_uint_eq(occurrences(rows, "\"label\":\"holder\""), 3);
}

/* More waits than the ring has notes, while nobody reads it. */
TEST(waits_that_were_dropped_are_counted)
{
    enum {
        SESSIONS = 50,
        ROUNDS = 30
    };
    struct daemon *daemon = DAEMON_START();
    hf_session *sessions[SESSIONS];

    ASSERT_OK(hf_lock(session_open("holder"), hf_id(1), HF_EXCLUSIVE, 0, 0));
    for (int i = 0; i < SESSIONS; i++)
        sessions[i] = session_open("waiter");
    child_stop(daemon->pid);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < SESSIONS; i++)
            ASSERT_STATUS(hf_lock(sessions[i], hf_id(1), HF_SHARE, HF_ASYNC, 10), HF_PENDING);
        for (int i = 0; i < SESSIONS; i++)
            ASSERT_STATUS(session_await_finish(sessions[i]), HF_TIMEOUT);
    }
    child_continue(daemon->pid);

    struct program *tool = EXPECT(0, "contention", "--json");
    uint64_t dropped = strtoull(strchr(tool->err, ':') + 1, NULL, 10);
    ASSERT_CONTAINS(tool->err, "waits are left out");
    ck_assert_uint_gt(dropped, 0);
    ck_assert_uint_ge(dropped + number_at(json_of(tool->out), "0/timeouts"), SESSIONS * ROUNDS);
}

TEST(the_log_says_how_a_long_wait_ended)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=20ms");
    struct actor *waiter = actor_start("patient"), *doomed = actor_start("doomed");
    hf_session *holder = session_open("holder");

    ASSERT_OK(hf_lock(holder, hf_name("job\x1b"), HF_EXCLUSIVE, 0, 0));
    actor_queue(waiter, hf_name("job\x1b"), HF_EXCLUSIVE);
    daemon_await_log(daemon, "\"patient\") has waited");
    actor_queue(doomed, hf_name("job\x1b"), HF_EXCLUSIVE);
    daemon_await_log(daemon, "\"doomed\") has waited");
    child_kill(doomed->pid);
    daemon_await_log(daemon, "\"doomed\") no longer waits");
    time_out(session_open("hasty"), hf_name("job\x1b"), 40);
    daemon_await_log(daemon, "\"hasty\") timed out after waiting");
    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(actor_result(waiter));
    daemon_await_log(daemon, "\"patient\") was granted after waiting");
    ASSERT_CONTAINS(daemon_log(daemon), " ms for name \"job\\x1b\"");
}
