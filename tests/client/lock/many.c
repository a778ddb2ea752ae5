/* hf_lock_many. */
#include "tests/client/common.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    KEYS = 20
};

static hf_session *s, *other;
static hf_key keys[KEYS];

static void open_sessions(void)
{
    DAEMON_START("max_locks=1000");
    s = session_open("s");
    other = session_open("other");
    for (uint32_t i = 0; i < KEYS; i++)
        keys[i] = key_of_kind((int)i % KEY_KINDS, i);
}

static size_t count_free(hf_session *prober)
{
    size_t count = 0;

    for (size_t i = 0; i < KEYS; i++)
        count += session_can_lock(prober, keys[i], HF_EXCLUSIVE);
    return count;
}

static hf_status lock_all(hf_session *session, struct call *call)
{
    return hf_lock_many(session, keys, KEYS, HF_EXCLUSIVE, call->flags, call->timeout_ms);
}

TEST(all_keys_go_to_the_current_owner_or_the_session)
{
    hf_key given[KEYS];

    open_sessions();
    memcpy(given, keys, sizeof(keys));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock_many(s, keys, KEYS, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock_many(s, keys, 3, HF_SHARE, HF_SESSION, 0));
    ck_assert_mem_eq(given, keys, sizeof(keys));
    ck_assert_uint_eq(count_free(other), 0);
    ASSERT_OK(hf_abort(s));
    ck_assert_uint_eq(count_free(other), KEYS - 3);
}

TEST(no_keys_are_no_trouble)
{
    open_sessions();
    ASSERT_OK(hf_lock_many(s, NULL, 0, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock_many(s, keys, 0, HF_SHARE, 0, 0));
    ck_assert_uint_eq(count_free(other), KEYS);
}

TEST(an_absurd_count_is_refused_before_any_key_is_read)
{
    open_sessions();
    ASSERT_STATUS(hf_lock_many(s, keys, SIZE_MAX / sizeof(keys[0]) + 2, HF_SHARE, 0, 0),
                  HF_INVALID);
    ck_assert_uint_eq(count_free(other), KEYS);
}

TEST(a_key_given_twice_is_held_twice)
{
    char copy[] = "twice";
    const hf_key repeated[] = {hf_name("twice"), hf_id(1), hf_name(copy), hf_id(1)};

    open_sessions();
    ASSERT_OK(hf_lock_many(s, repeated, 4, HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < 4; i++) {
        ASSERT_OK(hf_unlock(s, repeated[i], HF_EXCLUSIVE, 0));
        ck_assert(session_can_lock(other, repeated[i], HF_SHARE) == (i >= 2));
    }
}

TEST_LOOP(a_failure_takes_none_and_keeps_earlier_holds, 3)
{
    static const hf_status failures[] = {HF_BUSY, HF_TIMEOUT, HF_CANCELED};
    static const int64_t timeouts_ms[] = {0, 1, WAIT_LIMIT_MS};

    open_sessions();
    for (size_t taken = 0; taken < KEYS; taken++) {
        hf_key held = keys[(taken + 1) % KEYS];

        ASSERT_OK(hf_lock(other, keys[taken], HF_SHARE, 0, 0));
        ASSERT_OK(hf_lock(s, held, HF_EXCLUSIVE, 0, 0));
        if (failures[_i] == HF_CANCELED)
            hf_cancel(s);
        ASSERT_STATUS(hf_lock_many(s, keys, KEYS, HF_EXCLUSIVE, 0, timeouts_ms[_i]), failures[_i]);
        if (failures[_i] != HF_CANCELED)
            ASSERT_CONTAINS(hf_errmsg(s), "other");
        ck_assert_uint_eq(count_free(other), KEYS - 1);
        ASSERT_OK(hf_unlock(s, held, HF_EXCLUSIVE, 0));
        ck_assert_uint_eq(count_free(other), KEYS);
        ASSERT_OK(hf_unlock_all(other));
    }
}

/* Waiting at each key in turn, the caller holds 0, 1, ... KEYS - 1 others. */
TEST(earlier_keys_are_held_during_the_wait)
{
    bool seen[KEYS] = {0};

    open_sessions();
    for (size_t taken = 0; taken < KEYS; taken++) {
        ASSERT_OK(hf_lock(other, keys[taken], HF_SHARE, 0, 0));
        struct background *wait =
            background_start(s, lock_all, (struct call){.timeout_ms = HF_FOREVER});
        session_await_blocked(other, hf_session_id(s));
        size_t held = KEYS - count_free(other);
        REQUIRE(held < KEYS && !seen[held]);
        seen[held] = true;
        ASSERT_OK(hf_unlock_all(other));
        ASSERT_OK(background_result(wait));
        ASSERT_OK(hf_unlock_all(s));
    }
}

/* Each key is freed well within the timeout of the one before, but not all within one. */
TEST(one_timeout_covers_all_keys)
{
    const int64_t timeout_ms = 100;
    hf_session *holders[KEYS];
    uint64_t blocker;
    size_t count;

    open_sessions();
    for (size_t i = 0; i < KEYS; i++) {
        holders[i] = session_open("holder");
        ASSERT_OK(hf_lock(holders[i], keys[i], HF_SHARE, 0, 0));
    }
    struct background *wait =
        background_start(s, lock_all, (struct call){.timeout_ms = timeout_ms});
    while (!wait->returned) {
        usleep(timeout_ms * 1000 / 4);
        ASSERT_OK(hf_blockers(other, hf_session_id(s), &blocker, 1, &count));
        for (size_t i = 0; count > 0 && i < KEYS; i++)
            if (hf_session_id(holders[i]) == blocker)
                ASSERT_OK(hf_unlock_all(holders[i]));
    }
    ASSERT_STATUS(background_result(wait), HF_TIMEOUT);
}

static hf_status lock_shuffled(hf_session *session, struct call *call)
{
    unsigned short random[3] = {(unsigned short)call->value, 1, 2};

    /* Each caller has its names at addresses of its own, in its own order. */
    for (uint32_t i = 0; i < KEYS; i++) {
        uint32_t number = call->value % 2 ? i : KEYS - 1 - i;

        keys[i] = key_of_kind((int)number % KEY_KINDS, number);
    }
    for (int round = 0; round < 300; round++) {
        for (size_t i = 1; i < KEYS; i++) {
            size_t j = (size_t)nrand48(random) % (i + 1);
            hf_key moved = keys[i];

            keys[i] = keys[j];
            keys[j] = moved;
        }
        ASSERT_OK(
            hf_lock_many(session, keys, 1 + (size_t)round % KEYS, HF_EXCLUSIVE, 0, HF_FOREVER));
        if (round % 16 == 0)
            usleep(100);
        ASSERT_OK(hf_unlock_all(session));
    }
    return HF_OK;
}

TEST(callers_never_deadlock_whatever_order_they_give)
{
    struct actor *actors[4];

    DAEMON_START("max_locks=1000", "deadlock_timeout=1ms");
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        actors[i] = actor_start("shuffler");
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        actor_send(actors[i], lock_shuffled, (struct call){.value = i});
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        ASSERT_OK(actor_result(actors[i]));
}

TEST(keys_that_differ_only_in_their_space_are_not_taken_for_one)
{
    DAEMON_START("max_locks=1000");
    s = session_open("s");
    hf_key alike[] = {hf_id_in(2, 7), hf_id_in(1, 7), hf_page(2, 1, 7), hf_page(1, 1, 7)};

    ASSERT_OK(hf_lock_many(s, alike, COUNT_OF(alike), HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        ck_assert(hf_holds(s, alike[i], HF_EXCLUSIVE));
}
