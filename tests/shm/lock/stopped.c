/*
 * Waiters that do not run. Most of these tests set claim_timeout to an hour, and let that hour pass
 * by moving the times in the table back.
 */
#include "shm/lock/conflict.h"
#include "shm/lock/extension.h"
#include "tests/shm/inside.h"
#include "tests/support/harness.h"

#include <unistd.h>

enum {
    HOUR_MS = 3600000,
    CROWD = 8,
};

static hf_session *s;
static hf_key key;

static void start(const char *setting)
{
    DAEMON_START(SMALL_TABLE, "claim_timeout=3600s", setting);
    s = session_open("holder");
    key = hf_relation(1, 1);
}

static struct slot *slot_of(const struct actor *actor)
{
    return &s->table.slots[slot_find(&s->table, actor->id)];
}

static struct record *request_of(const struct actor *actor)
{
    return &s->table.records[GET(slot_of(actor)->wait_record)];
}

/* Stops it at a moment when it has no latch. */
static struct actor *stop(struct actor *actor)
{
    for (;;) {
        WAIT_UNTIL(GET(slot_of(actor)->asleep));
        child_stop(actor->pid);
        if ((GET(s->table.buckets[bucket_of(s, key)]) & BUCKET_OWNER) == 0)
            return actor;
        child_continue(actor->pid);
    }
}

static struct actor *queue(hf_mode mode)
{
    struct actor *actor = actor_start("waiter");

    actor_queue(actor, key, mode);
    return actor;
}

static void age(const struct actor *actor)
{
    atomic_fetch_sub(&slot_of(actor)->ran_ms, HOUR_MS);
    if (GET(slot_of(actor)->wait_record) != 0)
        atomic_fetch_sub(&request_of(actor)->woken_ms, HOUR_MS);
}

/* Leaves s holding the key, ahead of the actor that it has skipped. */
static void skip(struct actor *actor)
{
    ASSERT_OK(hf_unlock(s, key, HF_EXCLUSIVE, 0));
    while (session_can_lock(s, key, HF_EXCLUSIVE))
        ;
    age(actor);
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    ck_assert(record_is_skipped(request_of(actor)));
}

static hf_status lock_async(hf_session *session, struct call *call)
{
    ASSERT_STATUS(hf_lock(session, call->key, call->mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
    return session_await_finish(session);
}

static hf_status extend(hf_session *session, struct call *call)
{
    return hf_extend_lock(session, call->key, 0, HF_FOREVER);
}

static struct actor *queue_to_extend(void)
{
    struct actor *actor = actor_start("extender");
    unsigned before = hf_extend_waiters(s, key);

    actor_send(actor, extend, (struct call){.key = key});
    WAIT_UNTIL(hf_extend_waiters(s, key) > before);
    return actor;
}

static bool can_extend(void)
{
    return hf_extend_lock(s, key, 0, 0) == HF_OK && hf_extend_unlock(s, key) == HF_OK;
}

TEST(a_release_wakes_a_reader_behind_any_number_of_stopped_ones)
{
    struct actor *last = NULL;

    start("max_overtakes=16");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    for (int i = 0; i < CROWD; i++)
        last = stop(queue(HF_SHARE));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_int_eq(GET(request_of(last)->woken), WAKE_SENT);
    child_continue(last->pid);
    ASSERT_OK(actor_result(last));
    assert_sound(s);
}

static int count_overtakes(hf_mode mode)
{
    int overtakes = 0;

    while (overtakes < 100 && session_can_lock(s, key, mode))
        overtakes++;
    return overtakes;
}

TEST(a_reader_that_comes_reserves_nothing_for_one_that_has_not)
{
    start("max_overtakes=16");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *first = stop(queue(HF_SHARE)), *second = stop(queue(HF_SHARE));
    struct actor *writer = queue(HF_EXCLUSIVE);
    ASSERT_OK(hf_unlock_all(s));
    child_continue(first->pid);
    ASSERT_OK(actor_result(first));
    ck_assert_int_eq(count_overtakes(HF_SHARE), 16);

    actor_finish(first);
    child_continue(second->pid);
    ASSERT_OK(actor_result(second));
    ck_assert(!actor_has_result(writer));
    actor_finish(second);
    ASSERT_OK(actor_result(writer));
    assert_sound(s);
}

TEST(a_reader_that_comes_wakes_those_that_an_old_library_left_asleep)
{
    start("max_overtakes=16");
    pose_as_old_library(s);
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *first = stop(queue(HF_SHARE));
    stop(queue(HF_SHARE));
    struct actor *third = stop(queue(HF_SHARE));
    ASSERT_OK(hf_unlock_all(s));
    SET(request_of(third)->woken, WAKE_NONE); /* release 0.1 wakes two at most */
    child_continue(first->pid);
    ASSERT_OK(actor_result(first));
    ck_assert_int_eq(GET(request_of(third)->woken), WAKE_SENT);
}

TEST(a_waiter_that_was_preempted_is_overtaken_like_one_that_sleeps)
{
    start("max_overtakes=16");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *waiter = stop(queue(HF_EXCLUSIVE));
    SET(slot_of(waiter)->asleep, 0);
    atomic_fetch_sub(&slot_of(waiter)->wait_since_ns, MILLISECOND_NS);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_int_eq(count_overtakes(HF_EXCLUSIVE), 16);
    child_continue(waiter->pid);
    ASSERT_OK(actor_result(waiter));
    assert_sound(s);
}

TEST(nobody_overtakes_after_a_long_hold)
{
    start("max_overtakes=16");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *first = stop(queue(HF_EXCLUSIVE)), *second = stop(queue(HF_EXCLUSIVE));
    ASSERT_OK(hf_unlock_all(s));
    child_continue(first->pid);
    ASSERT_OK(actor_result(first));
    usleep(1000);
    ASSERT_OK(actor_do(first, hf_unlock_all));
    ck_assert_int_eq(count_overtakes(HF_EXCLUSIVE), 0);
    child_continue(second->pid);
    ASSERT_OK(actor_result(second));
    assert_sound(s);
}

TEST_LOOP(stopped_waiters_are_skipped_together_and_keep_their_places, 2)
{
    struct actor *stopped[CROWD];

    start(_i ? "max_overtakes=1" : "max_overtakes=16");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    for (int i = 0; i < CROWD; i++)
        stopped[i] = stop(queue(i % 2 ? HF_ACCESS_EXCLUSIVE : HF_EXCLUSIVE));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_int_eq(count_overtakes(HF_EXCLUSIVE), _i ? 1 : 16);

    for (int i = 0; i < CROWD; i++)
        age(stopped[i]);
    for (int i = 0; i < 100; i++)
        REQUIRE(session_can_lock(s, key, i % 2 ? HF_ROW_SHARE : HF_EXCLUSIVE));
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *later = queue(HF_EXCLUSIVE);
    ck_assert_uint_eq(session_blocker_count(s, later->id), 1);
    assert_sound(s);

    for (int i = CROWD; i-- > 0;)
        child_continue(stopped[i]->pid);
    WAIT_UNTIL(session_blocker_count(s, later->id) == 1 + CROWD);
    ASSERT_OK(hf_unlock_all(s));
    for (int i = 0; i < CROWD; i++) {
        ASSERT_OK(actor_result(stopped[i]));
        ck_assert(!actor_has_result(later));
        actor_finish(stopped[i]);
    }
    ASSERT_OK(actor_result(later));
}

TEST(a_waiter_that_was_long_stopped_still_has_the_whole_timeout_to_come)
{
    start("max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *stopped = stop(queue(HF_EXCLUSIVE));
    age(stopped);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(session_can_lock(s, key, HF_EXCLUSIVE));
    ck_assert(!session_can_lock(s, key, HF_EXCLUSIVE));
}

/* Each of these would make a holder of a waiter of release 0.1. */
enum way {
    BY_HELPER_THREAD,
    BY_SPINNING,
    BY_WITHDRAWAL,
    BY_REPAIR,
    BY_ANOTHER_READER,
    WAYS,
};

TEST_LOOP(a_stopped_waiter_never_becomes_a_holder, WAYS)
{
    start("max_overtakes=16");
    struct actor *other = actor_start("other"), *stopped = actor_start("stopped");

    ASSERT_OK(
        hf_lock(s, key, _i == BY_WITHDRAWAL || _i == BY_REPAIR ? HF_SHARE : HF_EXCLUSIVE, 0, 0));
    if (_i >= BY_WITHDRAWAL)
        actor_queue(other, key, _i == BY_ANOTHER_READER ? HF_SHARE : HF_EXCLUSIVE);
    if (_i == BY_HELPER_THREAD)
        actor_send(stopped, lock_async, (struct call){.key = key, .mode = HF_SHARE});
    else
        actor_request(stopped, key, HF_SHARE, 0, HF_FOREVER);
    actor_await_blocked(stopped);
    stop(stopped);
    if (_i == BY_SPINNING)
        SET(slot_of(stopped)->asleep, 0);
    if (_i == BY_WITHDRAWAL) {
        ck_assert_int_eq(TOOL("cancel", scratch_printf("%ju", (uintmax_t)other->id))->status, 0);
        ASSERT_STATUS(actor_result(other), HF_CANCELED);
    } else if (_i == BY_REPAIR) {
        child_kill(other->pid);
        WAIT_UNTIL(slot_find(&s->table, other->id) == 0);
    }
    ASSERT_OK(hf_unlock_all(s));
    if (_i == BY_ANOTHER_READER) {
        ASSERT_OK(actor_result(other));
        actor_finish(other);
    }
    /* Only one that was woken lazily can be overtaken. */
    ck_assert_int_le(count_overtakes(HF_EXCLUSIVE),
                     _i == BY_ANOTHER_READER || _i == BY_SPINNING ? 16 : 0);
    age(stopped);
    ck_assert(session_can_lock(s, key, HF_EXCLUSIVE));
    assert_sound(s);
    child_continue(stopped->pid);
    ASSERT_OK(actor_result(stopped));
}

TEST_LOOP(a_running_waiter_skips_stopped_ones_unprompted, 3)
{
    bool extends = _i == 2;
    struct actor *stopped[3];

    start("claim_timeout=50ms");
    SET(s->table.header->claim_timeout_ms, HOUR_MS);
    ASSERT_OK(extends ? hf_extend_lock(s, key, 0, 0) : hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < COUNT_OF(stopped); i++)
        stopped[i] = stop(extends ? queue_to_extend() : queue(HF_EXCLUSIVE));
    ASSERT_OK(extends ? hf_extend_unlock(s, key) : hf_unlock_all(s));
    while (extends ? can_extend() : session_can_lock(s, key, HF_EXCLUSIVE))
        ;
    SET(s->table.header->claim_timeout_ms, 50);
    if (extends) {
        ASSERT_OK(hf_extend_lock(s, key, 0, WAIT_LIMIT_MS));
        ASSERT_OK(hf_extend_unlock(s, key));
    } else {
        hf_status status = hf_lock(s, key, HF_EXCLUSIVE, _i ? HF_ASYNC : 0, WAIT_LIMIT_MS);

        ASSERT_OK(status == HF_PENDING ? session_await_finish(s) : status);
        ASSERT_OK(hf_unlock_all(s));
    }
    for (size_t i = 0; i < COUNT_OF(stopped); i++) {
        child_continue(stopped[i]->pid);
        ASSERT_OK(actor_result(stopped[i]));
        actor_finish(stopped[i]);
    }
}

TEST_LOOP(a_stopped_waiter_is_granted_where_skipping_is_off_or_unknown_to_it, 3)
{
    start(_i == 0 ? "max_overtakes=0" : "max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *stopped = stop(queue(HF_EXCLUSIVE));
    if (_i == 1)
        SET(s->table.header->claim_timeout_ms, 0);
    if (_i == 2)
        SET(slot_of(stopped)->new_library, 0);
    ASSERT_OK(hf_unlock_all(s));
    age(stopped);
    ck_assert(session_can_lock(s, key, HF_EXCLUSIVE) == (_i != 0));
    ck_assert(!session_can_lock(s, key, HF_EXCLUSIVE));
    ck_assert_int_eq(GET(request_of(stopped)->state), RECORD_GRANTED);
}

TEST(a_waiter_of_an_old_library_is_granted_past_a_skipped_one)
{
    start("max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *skipped = stop(queue(HF_EXCLUSIVE));
    skip(skipped);
    struct actor *old = stop(queue(HF_EXCLUSIVE));
    SET(slot_of(old)->new_library, 0);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(session_can_lock(s, key, HF_EXCLUSIVE));
    ck_assert_int_eq(GET(request_of(old)->state), RECORD_GRANTED);
    assert_sound(s);
}

TEST(the_fast_path_stays_closed_beside_a_skipped_waiter)
{
    start("max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *skipped = stop(queue(HF_EXCLUSIVE));
    skip(skipped);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(session_can_lock(s, key, HF_ROW_EXCLUSIVE));
    assert_sound(s);
    child_continue(skipped->pid);
    ASSERT_OK(actor_result(skipped));
}

TEST(a_deadlock_through_a_skipped_waiters_holds_is_found)
{
    start("max_overtakes=1");
    struct actor *skipped = actor_start("skipped");

    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(actor_lock(skipped, hf_id(2), HF_EXCLUSIVE, 0));
    actor_queue(skipped, key, HF_EXCLUSIVE);
    skip(stop(skipped));
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
}

TEST(a_waiter_that_returns_is_shown_to_the_detector_anew)
{
    start("max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *skipped = stop(queue(HF_EXCLUSIVE));
    skip(skipped);
    uint64_t waits = GET(s->table.header->waits);
    child_continue(skipped->pid);
    WAIT_UNTIL(GET(s->table.header->waits) > waits);
    ck_assert_uint_gt(GET(slot_of(skipped)->wait_order), waits);
}

TEST(the_verifier_refuses_a_skipped_waiter_of_an_old_library)
{
    start("max_overtakes=1");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    struct actor *skipped = stop(queue(HF_EXCLUSIVE));
    skip(skipped);
    SET(slot_of(skipped)->new_library, 0);
    ASSERT_CONTAINS(verify_as(s)->violations.texts[0], "though its library");
    SET(slot_of(skipped)->new_library, skipped->id);
}

TEST(stopped_extenders_are_skipped_together_and_come_first_when_they_return)
{
    struct actor *stopped[CROWD];
    int overtakes = 0;

    start("max_overtakes=16");
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    for (int i = 0; i < CROWD; i++)
        stopped[i] = stop(queue_to_extend());
    ASSERT_OK(hf_extend_unlock(s, key));
    while (overtakes < 100 && can_extend())
        overtakes++;
    ck_assert_int_eq(overtakes, 16);
    ASSERT_CONTAINS(hf_errmsg(s), "it is the turn of session");
    for (int i = 0; i < CROWD; i++)
        age(stopped[i]);
    for (int i = 0; i < 100; i++)
        REQUIRE(can_extend());
    assert_sound(s);

    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    struct actor *later = stop(queue_to_extend());
    uint32_t index = s->extension.record;
    child_continue(stopped[3]->pid);
    WAIT_UNTIL(extension_successor(&s->table, index) == slot_find(&s->table, stopped[3]->id));
    ASSERT_OK(hf_extend_unlock(s, key));
    ASSERT_OK(actor_result(stopped[3]));
    actor_finish(stopped[3]);
    child_continue(later->pid);
    ASSERT_OK(actor_result(later));
}
