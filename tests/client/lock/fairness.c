/* The order of grants, and exclusion under contention. */
#include "tests/client/common.h"

#include <sched.h>
#include <stdlib.h>

TEST_LOOP(waiters_are_granted_in_arrival_order, 2)
{
    struct actor *waiters[12];

    DAEMON_START("max_locks=1000", _i ? "max_overtakes=0" : "max_overtakes=16");
    hf_session *holder = session_open("holder");
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    /* They connect in the opposite order, and ask for three modes that all conflict. */
    for (size_t i = COUNT_OF(waiters); i-- > 0;)
        waiters[i] = actor_start("waiter");
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        actor_queue(waiters[i], hf_id(1), (hf_mode)(HF_ACCESS_EXCLUSIVE - i % 3));
    ASSERT_OK(hf_unlock_all(holder));
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        ASSERT_OK(actor_result(waiters[i]));
        for (size_t later = i + 1; later < COUNT_OF(waiters); later++)
            REQUIRE(!actor_has_result(waiters[later]));
        ASSERT_OK(actor_do(waiters[i], hf_unlock_all));
    }
}

TEST_LOOP(readers_do_not_starve_a_writer, 2)
{
    daemon_start_either_path(_i);
    struct actor *writer = actor_start("writer");
    hf_session *first = session_open("first"), *second = session_open("second");
    hf_key key = hf_name("index");

    /* Readers that keep meeting are what the fast path is for. */
    ASSERT_OK(hf_lock(first, key, HF_SHARE, 0, 0));
    for (int i = 0; i < 1000; i++)
        REQUIRE(session_can_lock(second, key, HF_SHARE));
    actor_queue(writer, key, HF_EXCLUSIVE);
    ck_assert(!session_can_lock(second, key, HF_SHARE));
    struct background *read = background_lock(second, key, HF_SHARE);
    session_await_blocked(first, hf_session_id(second));
    ASSERT_OK(hf_unlock(first, key, HF_SHARE, 0));
    ASSERT_OK(actor_result(writer));
    ck_assert(!read->returned);
    actor_finish(writer);
    ASSERT_OK(background_result(read));
}

TEST_LOOP(a_stopped_waiter_is_overtaken_at_most_max_overtakes_times, 6)
{
    static const int limits[] = {0, 1, 16};
    int limit = limits[_i % 3], overtakes = 0;
    hf_mode mode = _i < 3 ? HF_EXCLUSIVE : HF_ROW_EXCLUSIVE;
    hf_key key = hf_relation(1, 1);

    DAEMON_START("max_locks=1000", scratch_printf("max_overtakes=%d", limit));
    struct actor *stopped = actor_start("stopped"), *behind = actor_start("behind");
    hf_session *overtakers[] = {session_open("even"), session_open("odd")};
    ASSERT_OK(hf_lock(overtakers[0], key, mode, 0, 0));
    actor_queue(stopped, key, HF_EXCLUSIVE);
    actor_queue(behind, key, HF_EXCLUSIVE);
    child_stop(stopped->pid);
    ASSERT_OK(hf_unlock_all(overtakers[0]));

    while (overtakes <= limit && session_can_lock(overtakers[overtakes % 2], key, mode))
        overtakes++;
    ck_assert_int_le(overtakes, limit);
    ck_assert(!actor_has_result(behind));
    child_continue(stopped->pid);
    ASSERT_OK(actor_result(stopped));
    ck_assert(!actor_has_result(behind));
    actor_finish(stopped);
    ASSERT_OK(actor_result(behind));
}

TEST(a_stopped_holder_keeps_its_lock_and_other_keys_work)
{
    DAEMON_START("max_locks=1000");
    struct actor *holder = actor_start("holder");
    hf_session *s = session_open("other");

    ASSERT_OK(actor_lock(holder, hf_id(0), HF_EXCLUSIVE, 0));
    child_stop(holder->pid);
    ASSERT_STATUS(hf_lock(s, hf_id(0), HF_SHARE, 0, 100), HF_TIMEOUT);
    for (uint64_t id = 1; id < 10000; id++)
        REQUIRE(session_can_lock(s, hf_id(id), HF_EXCLUSIVE));
    child_continue(holder->pid);
    ASSERT_OK(actor_unlock(holder, hf_id(0), HF_EXCLUSIVE, 0));
}

enum {
    CONTENDERS = 6,
    CONTENDED_KEYS = 3,
    CONTENTION_MS = 200,
};

static struct arena {
    hf_key keys[CONTENDED_KEYS];
    atomic_int inside[CONTENDED_KEYS][HF_ACCESS_EXCLUSIVE + 1];
} * arena;

/* Of these three modes, each conflicts with the other two, and only the last with itself. */
static const hf_mode contended_modes[] = {HF_ROW_EXCLUSIVE, HF_SHARE, HF_EXCLUSIVE};

static void visit(size_t key, hf_mode mode, bool linger)
{
    arena->inside[key][mode]++;
    if (linger)
        sched_yield();
    for (size_t i = 0; i < COUNT_OF(contended_modes); i++)
        REQUIRE(contended_modes[i] == mode || arena->inside[key][contended_modes[i]] == 0);
    REQUIRE(mode != HF_EXCLUSIVE || arena->inside[key][mode] == 1);
    arena->inside[key][mode]--;
}

static hf_status contend(hf_session *s, struct call *call)
{
    static const int64_t timeouts_ms[] = {0, 1, HF_FOREVER, HF_FOREVER};
    unsigned short random[3] = {(unsigned short)call->value, 1, 2};
    int64_t end_ms = now_ms() + CONTENTION_MS;

    for (call->value = 0; call->value < 100 || now_ms() < end_ms;) {
        size_t key = (size_t)nrand48(random) % CONTENDED_KEYS;
        /* Each key has a favourite mode, so that the fast path opens between conflicts. */
        hf_mode mode = contended_modes[nrand48(random) % 4 ? key : (size_t)nrand48(random) % 3];
        hf_status status = hf_lock(s, arena->keys[key], mode, 0, timeouts_ms[nrand48(random) % 4]);

        if (status == HF_BUSY || status == HF_TIMEOUT)
            continue;
        ASSERT_OK(status);
        visit(key, mode, nrand48(random) % 256 == 0);
        ASSERT_OK(hf_unlock(s, arena->keys[key], mode, 0));
        call->value++;
    }
    return HF_OK;
}

TEST_LOOP(conflicting_holds_never_overlap_and_nobody_is_left_waiting, 4)
{
    struct actor *actors[CONTENDERS];

    DAEMON_START("max_locks=1", "max_locks_per_session=1",
                 _i & 1 ? "fast_path=off" : "fast_path=on",
                 _i & 2 ? "max_overtakes=0" : "max_overtakes=16");
    arena = scratch_shared(sizeof(*arena));
    arena->keys[0] = hf_relation(1, 1);
    arena->keys[1] = hf_name("mostly read");
    arena->keys[2] = hf_id(1);
    for (size_t i = 0; i < CONTENDERS; i++)
        actors[i] = actor_start("contender");
    for (size_t i = 0; i < CONTENDERS; i++)
        actor_send(actors[i], contend, (struct call){.value = i});
    for (size_t i = 0; i < CONTENDERS; i++)
        ASSERT_OK(actor_result(actors[i]));
}
