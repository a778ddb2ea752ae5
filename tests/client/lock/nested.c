/* Who blocks whom among nested sessions, and what becomes of that when one of them ends. */
#include "common/mode.h"
#include "tests/client/lock/family.h"
#include "tests/support/harness.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DEPTH_MAX = 32, /* as docs/nested.md states it */
    HANDLE_SIZE = 256,
};

#define KEY hf_id(1)
#define S HF_SHARE
#define X HF_EXCLUSIVE

static hf_session *parent, *stranger;
static char *shared_handle;

/* The detector must not be what gets a request granted here. */
static struct daemon *start(void)
{
    struct daemon *daemon = DAEMON_START("deadlock_timeout=1m", "max_sessions=64");

    parent = session_open("parent");
    stranger = session_open("stranger");
    shared_handle = scratch_shared(HANDLE_SIZE);
    return daemon;
}

static void take(hf_session *s, hf_mode mode)
{
    ASSERT_OK(hf_lock(s, KEY, mode, 0, 0));
}

static void drop(hf_session *s, hf_mode mode)
{
    ASSERT_OK(hf_unlock(s, KEY, mode, 0));
}

static void assert_only_blocker(hf_session *waiter, uint64_t expected)
{
    uint64_t ids[4];
    size_t count;

    ASSERT_OK(hf_blockers(waiter, hf_session_id(waiter), ids, COUNT_OF(ids), &count));
    ck_assert_uint_eq(count, 1);
    ck_assert_uint_eq(ids[0], expected);
}

static hf_status publish_handle(hf_session *s, struct call *call)
{
    (void)call;
    (void)snprintf(shared_handle, HANDLE_SIZE, "%s", hf_session_handle(s));
    return HF_OK;
}

/* A parent in another process, which holds the key. */
static struct actor *start_parent_actor(unsigned flags)
{
    struct actor *actor = actor_start("parent");

    ASSERT_OK(actor_lock(actor, KEY, X, flags));
    actor_send(actor, publish_handle, (struct call){0});
    ASSERT_OK(actor_result(actor));
    return actor;
}

TEST(only_an_attached_descendant_is_exempt_in_each_pair_of_modes)
{
    start();
    hf_session *child = child_of(parent, 0), *sibling = child_of(parent, 0);
    hf_session *grandchild = child_of(child, 0), *detached = child_of(parent, HF_DETACHED);
    hf_session *below_detached = child_of(detached, 0);
    hf_session *detached_below = child_of(child, HF_DETACHED);
    const struct {
        hf_session *holder, *asker;
        bool is_exempt;
    } pairs[] = {
        {parent, child, true},
        {parent, grandchild, true},
        {detached, below_detached, true},
        {child, parent, false},
        {grandchild, parent, false},
        {child, sibling, false},
        {sibling, grandchild, false},
        {stranger, child, false},
        {parent, detached, false},
        {parent, below_detached, false},
        {parent, detached_below, false},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        for (hf_mode held = 1; held <= HF_ACCESS_EXCLUSIVE; held++) {
            take(pairs[i].holder, held);
            for (hf_mode asked = 1; asked <= HF_ACCESS_EXCLUSIVE; asked++)
                if (session_can_lock(pairs[i].asker, KEY, asked) !=
                    (pairs[i].is_exempt || !(mode_conflicts(held) & mode_bit(asked))))
                    FAIL("pair %zu, mode %d held and %d asked for", i, held, asked);
            drop(pairs[i].holder, held);
        }
    }
}

TEST(an_ancestor_repeats_its_holds_but_waits_for_a_new_mode)
{
    start();
    hf_session *child = child_of(parent, 0);

    take(parent, X);
    take(child, X);
    take(parent, X);
    must_wait(parent, KEY, S);
    assert_only_blocker(parent, hf_session_id(child));
    drop(child, X);
    ASSERT_OK(session_await_finish(parent));
}

TEST(siblings_take_turns_ahead_of_the_waiter_that_their_parent_blocks)
{
    start();
    hf_session *children[] = {child_of(parent, 0), child_of(parent, 0), child_of(parent, 0)};

    take(parent, X);
    must_wait(stranger, KEY, X);
    take(children[0], X);
    must_wait(children[1], KEY, X);
    must_wait(children[2], KEY, X);
    assert_only_blocker(children[1], hf_session_id(children[0]));
    for (size_t i = 1; i < COUNT_OF(children); i++) {
        drop(children[i - 1], X);
        ASSERT_OK(session_await_finish(children[i]));
    }
    drop(parent, X);
    assert_only_blocker(stranger, hf_session_id(children[2]));
    drop(children[2], X);
    ASSERT_OK(session_await_finish(stranger));
}

TEST(a_child_stays_behind_the_waiters_that_no_ancestor_blocks)
{
    start();
    hf_session *child = child_of(parent, 0), *writer = session_open("writer");

    take(parent, HF_ACCESS_SHARE);
    take(stranger, S);
    must_wait(writer, KEY, X);
    ASSERT_STATUS(hf_lock(child, KEY, S, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(child), "writer");
}

TEST(a_refusal_names_the_sibling_and_not_the_parent)
{
    start();
    hf_session *first = child_of(parent, 0), *second = child_of(parent, 0);

    take(parent, X);
    take(first, X);
    ASSERT_STATUS(hf_lock(second, KEY, X, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(second), "child");
}

/* With _i, a stranger is between the two in the queue. */
TEST_LOOP(a_child_behind_its_waiting_parent_is_granted_once_that_is, 2)
{
    start();
    hf_session *child = child_of(parent, 0), *holder = session_open("holder");

    take(holder, X);
    must_wait(parent, KEY, X);
    if (_i)
        must_wait(stranger, KEY, X);
    must_wait(child, KEY, X);
    drop(holder, X);
    ASSERT_OK(session_await_finish(parent));
    ASSERT_OK(session_await_finish(child));
}

TEST(a_detached_child_overtakes_only_while_no_holder_blocks_it)
{
    start();
    hf_session *detached = child_of(parent, HF_DETACHED), *worker = child_of(parent, 0);

    take(parent, S);
    must_wait(stranger, KEY, X);
    ck_assert(session_can_lock(detached, KEY, S));
    take(worker, X);
    must_wait(detached, KEY, S);
    drop(worker, X);
    ASSERT_OK(session_await_finish(detached));
    drop(detached, S);

    must_wait(detached, KEY, X);
    drop(parent, S);
    ASSERT_OK(session_await_finish(stranger));
    assert_only_blocker(detached, hf_session_id(stranger));
}

TEST_LOOP(a_parent_and_its_child_are_not_two_upgraders, 2)
{
    start();
    hf_session *child = child_of(parent, 0);

    take(parent, S);
    take(child, S);
    take(stranger, S);
    must_wait(_i ? child : parent, KEY, X);
    must_wait(_i ? parent : child, KEY, X);
    drop(stranger, S);
    ASSERT_OK(session_await_finish(child));
    ASSERT_OK(hf_unlock_all(child));
    ASSERT_OK(session_await_finish(parent));
}

TEST(two_siblings_that_upgrade_are_a_deadlock_at_once)
{
    start();
    hf_session *first = child_of(parent, 0), *second = child_of(parent, 0);

    take(parent, X);
    take(first, S);
    take(second, S);
    must_wait(first, KEY, X);
    ASSERT_STATUS(hf_lock(second, KEY, X, HF_ASYNC, HF_FOREVER), HF_DEADLOCK);
}

TEST(a_parents_cached_lock_is_not_taken_again_beside_its_child)
{
    start();
    hf_session *child = child_of(parent, 0);
    hf_key table = hf_relation(1, 1);

    ASSERT_OK(hf_lock(parent, table, HF_ROW_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(child, table, X, 0, 0));
    ASSERT_OK(hf_unlock(parent, table, HF_ROW_EXCLUSIVE, 0));
    ck_assert(!session_can_lock(parent, table, HF_ROW_EXCLUSIVE));
}

TEST(ids_and_extension_locks_make_no_exception)
{
    start();
    hf_session *child = child_of(parent, 0);
    hf_xid id;

    ASSERT_OK(hf_begin(parent));
    ASSERT_OK(hf_xid_assign(parent, &id));
    ASSERT_STATUS(hf_xid_wait(child, id, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(child), "held by");
    ASSERT_OK(hf_extend_lock(parent, KEY, 0, 0));
    ASSERT_STATUS(hf_extend_lock(child, KEY, 0, 0), HF_BUSY);
}

TEST(a_childs_hold_and_wait_outlast_a_killed_parent)
{
    start();
    struct actor *actor = start_parent_actor(0);
    hf_session *holder, *waiter, *late;

    ASSERT_OK(open_below(shared_handle, 0, &holder));
    ASSERT_OK(open_below(shared_handle, 0, &waiter));
    must_wait(stranger, KEY, X);
    take(holder, X);
    must_wait(waiter, KEY, X);
    child_kill(actor->pid);
    WAIT_UNTIL(session_blocker_count(parent, hf_session_id(stranger)) == 2);
    ASSERT_STATUS(open_below(shared_handle, 0, &late), HF_STATE);
    drop(holder, X);
    ASSERT_OK(session_await_finish(waiter));
    assert_only_blocker(stranger, hf_session_id(waiter));
}

/* The bits of _i say which of the two links is detached. */
TEST_LOOP(a_child_passes_to_its_grandparent_detached_if_either_link_was, 4)
{
    start();
    hf_session *middle = child_of(parent, _i & 1 ? HF_DETACHED : 0);
    hf_session *child = child_of(middle, _i & 2 ? HF_DETACHED : 0);
    const char *listed = scratch_printf("\"session\":%ju,", (uintmax_t)hf_session_id(middle));

    ASSERT_CONTAINS(TOOL("sessions", "--json")->out, listed);
    hf_disconnect(middle);
    WAIT_UNTIL(strstr(TOOL("sessions", "--json")->out, listed) == NULL);
    hf_session *successor = session_open("in the middle one's slot");

    take(successor, X);
    ck_assert(!session_can_lock(child, KEY, S));
    drop(successor, X);
    take(parent, S);
    must_wait(stranger, KEY, X);
    ck_assert(session_can_lock(child, KEY, S));
    ck_assert(session_can_lock(child, KEY, X) == (_i == 0));
}

TEST(a_dead_parent_that_is_kept_still_has_children)
{
    start();
    struct actor *actor = start_parent_actor(0);
    hf_session *child;

    actor_send(actor, leave_session_kept, (struct call){0});
    ASSERT_OK(actor_result(actor));
    child_kill(actor->pid);
    WAIT_UNTIL(hf_lock(stranger, KEY, X, 0, 0) == HF_BUSY &&
               strstr(hf_errmsg(stranger), "has died") != NULL);
    ASSERT_OK(open_below(shared_handle, 0, &child));
    take(child, X);
    must_wait(stranger, KEY, X);
    kill((pid_t)actor_value(actor), SIGKILL);
    WAIT_UNTIL(session_blocker_count(parent, hf_session_id(stranger)) == 1);
    assert_only_blocker(stranger, hf_session_id(child));
}

TEST(a_childs_death_abandons_the_key_for_its_sibling_and_its_parent)
{
    start();
    hf_session *sibling = child_of(parent, 0), *doomed;

    ASSERT_OK(hf_lock(parent, KEY, X, HF_ROBUST, 0));
    pid_t pid = child_fork();
    if (pid == 0) {
        doomed = child_of(parent, 0);
        ASSERT_OK(hf_lock(doomed, KEY, X, HF_ROBUST, 0));
        _exit(0);
    }
    ck_assert_int_eq(child_wait(pid), 0);
    ASSERT_STATUS(hf_lock(sibling, KEY, X, HF_ROBUST, HF_FOREVER), HF_ABANDONED);
    ASSERT_STATUS(hf_lock(parent, KEY, X, HF_ROBUST, 0), HF_ABANDONED);
    ASSERT_OK(hf_mark_consistent(sibling, KEY));
    ASSERT_OK(hf_lock(parent, KEY, X, HF_ROBUST, 0));
}

TEST(a_parents_death_abandons_the_key_that_its_child_goes_on_holding)
{
    start();
    struct actor *actor = start_parent_actor(HF_ROBUST);
    hf_session *child;

    ASSERT_OK(open_below(shared_handle, 0, &child));
    ASSERT_OK(hf_lock(child, KEY, X, HF_ROBUST, 0));
    child_kill(actor->pid);
    WAIT_UNTIL(hf_lock(child, KEY, X, HF_ROBUST, 0) == HF_ABANDONED);
    ck_assert(!session_can_lock(stranger, KEY, S));
}

/* With no daemon, nobody reaps the parent. With _i, its hold is not robust. */
TEST_LOOP(a_parents_death_is_reported_before_it_is_reaped, 2)
{
    struct daemon *daemon = start();
    struct actor *actor = start_parent_actor(_i ? 0 : HF_ROBUST);
    hf_status expected = _i ? HF_OK : HF_ABANDONED;
    hf_session *child;

    ASSERT_OK(open_below(shared_handle, 0, &child));
    hf_session *grandchild = child_of(child, 0);

    ASSERT_OK(hf_lock(child, KEY, X, HF_ROBUST, 0));
    ASSERT_OK(hf_lock(grandchild, KEY, S, HF_ROBUST, 0));
    daemon_kill(daemon);
    child_kill(actor->pid);
    ASSERT_STATUS(hf_lock(child, KEY, X, HF_ROBUST, 0), expected);
    ASSERT_STATUS(hf_lock(grandchild, KEY, X, HF_ROBUST, 0), expected);
}

TEST(a_dead_parent_that_is_kept_abandons_nothing)
{
    struct daemon *daemon = start();
    struct actor *actor = start_parent_actor(HF_ROBUST);
    hf_session *child;

    ASSERT_OK(open_below(shared_handle, 0, &child));
    actor_send(actor, leave_session_kept, (struct call){0});
    ASSERT_OK(actor_result(actor));
    daemon_kill(daemon);
    child_kill(actor->pid);
    ASSERT_OK(hf_lock(child, KEY, X, HF_ROBUST, 0));
    kill((pid_t)actor_value(actor), SIGKILL);
    WAIT_UNTIL(hf_lock(child, KEY, X, HF_ROBUST, 0) == HF_ABANDONED);
}

TEST(the_deepest_session_is_exempt_from_all_above_it_and_can_have_no_child)
{
    start();
    hf_session *deepest = parent;

    take(parent, X);
    must_wait(stranger, KEY, X);
    for (int depth = 1; depth <= DEPTH_MAX; depth++) {
        deepest = child_of(deepest, 0);
        take(deepest, X);
    }
    ASSERT_STATUS(open_below(hf_session_handle(deepest), 0, &deepest), HF_FULL);
}

TEST(ties_outlast_the_daemon)
{
    struct daemon *daemon = start();
    hf_session *child = child_of(parent, 0);

    take(parent, X);
    daemon_kill(daemon);
    ck_assert(session_can_lock(child, KEY, X));
    daemon_launch(daemon);
    ck_assert(session_can_lock(child_of(child, 0), KEY, X));
}
