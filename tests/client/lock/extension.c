/* Relation extension locks, with the default number of slots and with one. */
#include "tests/client/common.h"

#include <sched.h>
#include <signal.h>

static hf_session *s, *other;
static hf_key key;

static void open_sessions(int index)
{
    DAEMON_START("max_locks=1000", index % 2 ? "relext_slots=1" : "relext_slots=1024");
    s = session_open("extender");
    other = session_open("other");
    key = hf_relation(1, 1);
}

static bool is_free(void)
{
    hf_status status = hf_extend_lock(other, key, 0, 0);

    if (status != HF_BUSY)
        ASSERT_OK(status ? status : hf_extend_unlock(other, key));
    return status == HF_OK;
}

static hf_status extend(hf_session *session, struct call *call)
{
    return hf_extend_lock(session, key, call->flags, HF_FOREVER);
}

static hf_status unextend(hf_session *session)
{
    return hf_extend_unlock(session, key);
}

static struct actor *start_waiter(unsigned flags)
{
    struct actor *actor = actor_start("waiter");
    unsigned before = hf_extend_waiters(other, key);

    actor_send(actor, extend, (struct call){.flags = flags});
    WAIT_UNTIL(hf_extend_waiters(other, key) == before + 1);
    return actor;
}

TEST_LOOP(an_extension_lock_is_exclusive_and_reentrant, 2)
{
    open_sessions(_i);
    for (int kind = 0; kind < KEY_KINDS; kind++) {
        key = key_of_kind(kind, 1);
        ASSERT_OK(hf_extend_lock(s, key_of_kind(kind, 1), 0, 0));
        ASSERT_OK(hf_extend_lock(s, key_of_kind(kind, 1), 0, 0));
        ASSERT_STATUS(hf_extend_unlock(other, key), HF_NOT_HELD);
        ASSERT_STATUS(hf_extend_unlock(s, key_of_kind(kind, 2)), HF_NOT_HELD);
        ASSERT_OK(unextend(s));
        ck_assert(!is_free());
        ASSERT_CONTAINS(hf_errmsg(other), "extender");
        /* The ordinary lock on the same key is another lock. */
        ck_assert(session_can_lock(other, key, HF_ACCESS_EXCLUSIVE));
        ASSERT_OK(unextend(s));
        ASSERT_STATUS(unextend(s), HF_NOT_HELD);
        ck_assert(is_free());
    }
}

TEST_LOOP(different_keys_share_a_slot_only_by_chance, 2)
{
    int free_count = 0;

    open_sessions(_i);
    ASSERT_OK(hf_extend_lock(s, hf_relation(1, 0), 0, 0));
    for (uint32_t rel = 1; rel <= 1000; rel++) {
        key = hf_relation(1, rel);
        free_count += is_free();
    }
    if (_i)
        ck_assert_int_eq(free_count, 0);
    else
        ck_assert_int_gt(free_count, 980);
}

TEST_LOOP(nothing_else_can_be_locked_meanwhile, 2)
{
    hf_key held = hf_id(1);
    hf_xid xid;

    open_sessions(_i);
    ASSERT_OK(hf_begin(other));
    ASSERT_OK(hf_xid_assign(other, &xid));
    ASSERT_OK(hf_lock(s, held, HF_SHARE, 0, 0));
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    ASSERT_STATUS(hf_extend_lock(s, hf_relation(1, 2), 0, 0), HF_STATE);
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_SHARE, 0, 0), HF_STATE);
    ASSERT_CONTAINS(hf_errmsg(s), "extension");
    ASSERT_STATUS(hf_lock(s, held, HF_SHARE, 0, 0), HF_STATE);
    ASSERT_STATUS(hf_lock_many(s, &held, 1, HF_SHARE, 0, 0), HF_STATE);
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 0), HF_STATE);
    ASSERT_OK(hf_unlock(s, held, HF_SHARE, 0));
    ASSERT_OK(unextend(s));
    ASSERT_OK(hf_lock(s, hf_id(2), HF_SHARE, 0, 0));
}

TEST(an_extension_lock_goes_with_its_owner)
{
    open_sessions(0);
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    ASSERT_OK(hf_commit(s));
    ck_assert(!is_free());

    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(unextend(s), HF_NOT_HELD);
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    ASSERT_OK(hf_abort(s));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(!is_free());
    ASSERT_OK(hf_abort(s));
    ck_assert(is_free() && session_can_lock(s, hf_id(1), HF_SHARE));

    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(is_free() && session_can_lock(s, hf_id(1), HF_SHARE));
}

static void ignore_signal(int number)
{
    (void)number;
}

TEST(a_wait_that_fails_is_no_longer_counted)
{
    const struct sigaction action = {.sa_handler = ignore_signal, .sa_flags = SA_RESTART};

    open_sessions(0);
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    int64_t start_ms = now_ms();
    ASSERT_STATUS(hf_extend_lock(other, key, 0, 20), HF_TIMEOUT);
    ck_assert_int_ge(now_ms() - start_ms, 20);
    hf_cancel(other);
    ASSERT_STATUS(hf_extend_lock(other, key, 0, WAIT_LIMIT_MS), HF_CANCELED);
    ck_assert(session_can_lock(other, hf_id(1), HF_SHARE));

    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
    struct actor *actor = start_waiter(HF_INTERRUPTIBLE);
    WAIT_UNTIL(kill(actor->pid, SIGUSR1) == 0 && actor_has_result(actor));
    ASSERT_STATUS(actor_result(actor), HF_CANCELED);
    ck_assert_uint_eq(hf_extend_waiters(s, key), 0);
    ASSERT_OK(unextend(s));
    ck_assert(is_free());
}

static struct actor *granted_one(struct actor **waiters, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct actor *waiter = waiters[i];

        if (waiter && actor_has_result(waiter)) {
            waiters[i] = NULL;
            return waiter;
        }
    }
    return NULL;
}

/* Holders leave by unlocking or by being killed, in turn. */
TEST_LOOP(waiters_are_counted_and_each_gets_its_turn, 2)
{
    struct actor *waiters[5], *holder;

    open_sessions(_i);
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    ck_assert_uint_eq(hf_extend_waiters(s, key), 0);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_waiter(0);
    child_kill(waiters[0]->pid);
    waiters[0] = NULL;
    WAIT_UNTIL(hf_extend_waiters(s, key) == 4);
    ASSERT_OK(unextend(s));
    for (unsigned left = 4; left-- > 0;) {
        WAIT_UNTIL((holder = granted_one(waiters, COUNT_OF(waiters))));
        ASSERT_OK(actor_result(holder));
        ck_assert_uint_eq(hf_extend_waiters(s, key), left);
        if (left % 2)
            ASSERT_OK(actor_do(holder, unextend));
        else
            child_kill(holder->pid);
    }
    WAIT_UNTIL(is_free());
}

TEST_LOOP(a_stopped_waiter_gets_the_slot_in_the_end_and_its_death_frees_it, 2)
{
    int overtakes = 0;

    open_sessions(0);
    ASSERT_OK(hf_extend_lock(s, key, 0, 0));
    struct actor *stopped = start_waiter(0);
    child_stop(stopped->pid);
    ASSERT_OK(unextend(s));
    while (overtakes <= 16 && is_free())
        overtakes++;
    ck_assert_int_le(overtakes, 16);
    if (_i) {
        child_kill(stopped->pid);
        ASSERT_OK(hf_extend_lock(s, key, 0, WAIT_LIMIT_MS));
    } else {
        child_continue(stopped->pid);
        ASSERT_OK(actor_result(stopped));
    }
    ck_assert_uint_eq(hf_extend_waiters(other, key), 0);
}

enum {
    EXTENSIONS = 3000
};

static volatile int *page_count;

static hf_status extend_often(hf_session *session, struct call *call)
{
    for (int i = 0; i < EXTENSIONS; i++) {
        while (hf_extend_lock(session, key, 0, i % 8 ? HF_FOREVER : call->timeout_ms) != HF_OK)
            REQUIRE(i % 8 == 0);
        int seen = *page_count;
        if (i % 256 == 0)
            sched_yield();
        *page_count = seen + 1;
        ASSERT_OK(unextend(session));
    }
    return HF_OK;
}

TEST(no_page_is_handed_out_twice)
{
    struct actor *actors[5];

    open_sessions(0);
    page_count = scratch_shared(sizeof(*page_count));
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        actors[i] = actor_start("extender");
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        actor_send(actors[i], extend_often, (struct call){.timeout_ms = 1});
    for (size_t i = 0; i < COUNT_OF(actors); i++)
        ASSERT_OK(actor_result(actors[i]));
    ck_assert_int_eq(*page_count, COUNT_OF(actors) * EXTENSIONS);
    ck_assert_uint_eq(hf_extend_waiters(s, key), 0);
}
