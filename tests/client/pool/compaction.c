/* Locks, names and marks that outlast a burst move to other chunks, and nobody can tell. */
#include "tests/shm/inside.h"

#include "client/pool/cache.h"
#include "shm/lock/bucket.h"
#include "tests/client/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BURST = 1000
};

static void take_burst(hf_session *s)
{
    char name[32];

    for (uint32_t i = 0; i < BURST; i++) {
        (void)snprintf(name, sizeof name, "burst/%u", i);
        ASSERT_OK(hf_lock(s, hf_name(name), HF_EXCLUSIVE, 0, 0));
    }
}

static void assert_is_compact(const hf_session *s)
{
    ck_assert_uint_le(s->pool.active, 3);
    ck_assert_uint_le(s->names.chunk_count, 4);
    assert_sound(s);
}

static void start_daemon(void)
{
    DAEMON_START("max_sessions=16", "max_locks=2048", "max_locks_per_session=2048");
}

TEST_LOOP(a_moved_lock_keeps_its_holders_and_its_waiters, KEY_KINDS)
{
    start_daemon();
    hf_key key = key_of_kind(_i, 7);
    hf_session *s = session_open("mover"), *sharer = session_open("sharer");
    struct actor *waiter = actor_start("waiter");

    ASSERT_OK(hf_lock(sharer, key, HF_SHARE, 0, 0));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_begin(s));
    take_burst(s);
    /* The entry's first owner ends, and a further one remains. */
    ASSERT_OK(hf_lock(s, key, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(s, key, HF_SHARE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(s, key, HF_SHARE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(s, key, HF_ROW_SHARE, HF_SESSION, 0));
    uint32_t before = record_index(s, key, HF_SHARE);
    actor_queue(waiter, key, HF_EXCLUSIVE);
    ASSERT_OK(hf_abort(s));

    ck_assert_uint_ne(record_index(s, key, HF_SHARE), before);
    assert_is_compact(s);
    ASSERT_OK(hf_unlock(sharer, key, HF_SHARE, 0));
    ASSERT_OK(hf_unlock(s, key, HF_ROW_SHARE, HF_SESSION));
    ASSERT_OK(hf_unlock(s, key, HF_SHARE, HF_SESSION));
    ck_assert_uint_eq(session_blocker_count(sharer, waiter->id), 1);
    ASSERT_OK(hf_unlock(s, key, HF_SHARE, HF_SESSION));
    ASSERT_OK(actor_result(waiter));
}

static hf_status outlast_a_burst(hf_session *s, struct call *call)
{
    ASSERT_OK(hf_begin(s));
    take_burst(s);
    ASSERT_OK(hf_lock(s, call->key, HF_EXCLUSIVE, call->flags, 0));
    if (call->flags == 0)
        ASSERT_OK(hf_mark_abandoned(s, call->key));
    ASSERT_OK(hf_commit(s));
    assert_is_compact(s);
    return HF_OK;
}

TEST(a_moved_lock_is_still_robust)
{
    start_daemon();
    hf_key key = hf_name("a name that takes more than one cell of the table");
    struct actor *mover = actor_start("mover");

    actor_send(mover, outlast_a_burst, (struct call){.key = key, .flags = HF_SESSION | HF_ROBUST});
    ASSERT_OK(actor_result(mover));
    child_kill(mover->pid);
    ASSERT_STATUS(hf_lock(session_open("next"), key, HF_EXCLUSIVE, HF_ROBUST, WAIT_LIMIT_MS),
                  HF_ABANDONED);
}

TEST(a_moved_mark_is_still_reported_and_can_be_cleared)
{
    start_daemon();
    hf_key key = hf_name("marked");
    hf_session *s = session_open("mover"), *other = session_open("other");

    outlast_a_burst(s, &(struct call){.key = key});
    ASSERT_STATUS(hf_lock(other, key, HF_EXCLUSIVE, HF_ROBUST, 0), HF_ABANDONED);
    ASSERT_OK(hf_mark_consistent(other, key));
    ASSERT_OK(hf_unlock_all(other));
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, HF_ROBUST, 0));
}

TEST(a_stuck_latch_only_puts_the_move_off)
{
    start_daemon();
    hf_key key = hf_name("survivor");
    hf_session *s = session_open("mover"), *stuck = session_open("stuck");
    struct latch latch;

    ASSERT_OK(hf_begin(s));
    take_burst(s);
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(s, hf_id(2), HF_EXCLUSIVE, HF_SESSION, 0));
    ck_assert(bucket_enter_by(&latch, &stuck->agent, bucket_of(s, key), NO_DEADLINE));
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_ge(s->pool.active, BURST / CHUNK_RECORDS);
    bucket_leave(&latch);
    assert_sound(s);

    ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    ASSERT_OK(hf_unlock(s, hf_id(2), HF_EXCLUSIVE, 0));
    assert_is_compact(s);
    ck_assert(!session_can_lock(stuck, key, HF_EXCLUSIVE));
}

enum {
    MODEL_KEYS = 1200,
    MODEL_ROUNDS = 300,
};

static hf_key model_key(uint32_t number, hf_mode *mode)
{
    static char name[400];

    *mode = number % 2 ? HF_EXCLUSIVE : HF_ROW_EXCLUSIVE;
    if (number % 3 == 0)
        return hf_relation(1, number);
    (void)snprintf(name, sizeof name, "%010u", number);
    return hf_bytes(name, 11 + number % 7 * (number % 50 == 1 ? 60 : 5));
}

/* Bursts of random sizes, of which random locks outlast their transaction. */
TEST(random_bursts_hold_what_a_model_says)
{
    static bool is_held[MODEL_KEYS];
    unsigned seed = (unsigned)getpid();
    hf_mode mode;

    DAEMON_START("max_sessions=16", "max_locks=4096", "max_locks_per_session=4096");
    hf_session *s = session_open("mover"), *other = session_open("other");
    printf("seed %u\n", seed);
    for (int round = 0; round < MODEL_ROUNDS; round++) {
        int keep_one_in = 1 + rand_r(&seed) % 100;

        ASSERT_OK(hf_begin(s));
        for (int left = rand_r(&seed) % MODEL_KEYS; left > 0; left--) {
            uint32_t number = (uint32_t)rand_r(&seed) % MODEL_KEYS;
            hf_key key = model_key(number, &mode);

            /* Where two sessions meet, both cache. */
            if (mode == HF_ROW_EXCLUSIVE && round % 2 == 0)
                ASSERT_OK(hf_lock(other, key, mode, 0, 0));
            ASSERT_OK(hf_lock(s, key, mode, 0, 0));
            if (is_held[number])
                ASSERT_OK(hf_unlock(s, key, mode, HF_SESSION));
            is_held[number] = rand_r(&seed) % keep_one_in == 0;
            if (is_held[number])
                ASSERT_OK(hf_lock(s, key, mode, HF_SESSION, 0));
        }
        ASSERT_OK(hf_commit(s));
        ASSERT_OK(hf_unlock_all(other));
        for (uint32_t number = 0; round % 10 == 0 && number < MODEL_KEYS; number++)
            REQUIRE(session_can_lock(other, model_key(number, &mode), HF_EXCLUSIVE) ==
                    !is_held[number]);
        if (round % 10 == 0)
            assert_sound(s);
    }
}
