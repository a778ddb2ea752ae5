/* Real deadlocks through semaphores and nested sessions: the victim, and what everyone is told. */
#include "tests/daemon/deadlock/pairs.h"
#include "tests/support/harness.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static hf_session *open_under(const char *parent, const char *label, uint64_t flags)
{
    hf_options options = {.size = sizeof options, .label = label, .parent = parent, .flags = flags};
    hf_session *s;

    ASSERT_OK(hf_open(&options, &s));
    return s;
}

static hf_session *child_of(hf_session *parent, const char *label)
{
    return open_under(hf_session_handle(parent), label, 0);
}

static hf_session *holding(const char *label, uint64_t id)
{
    hf_session *s = session_open(label);

    ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
    return s;
}

static hf_session *queue_for(hf_session *s, uint64_t id)
{
    ASSERT_STATUS(hf_lock(s, hf_id(id), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    return s;
}

static hf_session *take(hf_session *s, uint32_t count, uint32_t limit)
{
    ASSERT_OK(hf_sem_acquire(s, hf_name("gpu"), limit, count, NULL, 0, 0));
    return s;
}

static hf_session *ask(hf_session *s, uint32_t count, uint32_t limit)
{
    ASSERT_STATUS(hf_sem_acquire(s, hf_name("gpu"), limit, count, NULL, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    return s;
}

static void assert_still_waits(hf_session *s)
{
    await_a_scan();
    ASSERT_STATUS(hf_finish(s), HF_PENDING);
}

static const char *party(hf_session *s, const char *label)
{
    return scratch_printf("session %" PRIu64 " (pid %d, \"%s\")", hf_session_id(s), getpid(),
                          label);
}

TEST(holders_that_all_want_another_permit_lose_the_last_to_ask)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *first = take(session_open("first"), 1, 2);
    hf_session *second = take(session_open("second"), 1, 2);
    const char *cycle = scratch_printf(
        "deadlock of 2 sessions: %s waits for 1 of the 2 permits of name \"gpu\", of which session "
        "%" PRIu64 " holds number 0; %s waits for 1 of the 2 permits of name \"gpu\", of which "
        "session %" PRIu64 " holds number 1. Session %" PRIu64 " is the victim, and must release "
        "its permits before it retries",
        party(second, "second"), hf_session_id(first), party(first, "first"), hf_session_id(second),
        hf_session_id(second));

    assert_still_waits(ask(first, 1, 2));
    ASSERT_STATUS(await_result(ask(second, 1, 2)), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(second), cycle);
    daemon_await_log(daemon, cycle);
    assert_still_waits(first);
    ASSERT_OK(hf_unlock_all(second));
    ASSERT_OK(await_result(first));
}

TEST(a_cycle_through_a_semaphore_is_no_deadlock_while_another_holder_runs)
{
    DAEMON_START();

    hf_session *runs = take(session_open("runs"), 1, 2);
    hf_session *locker = holding("locker", 1);
    hf_session *user = queue_for(take(session_open("user"), 1, 2), 1);

    assert_still_waits(ask(locker, 1, 2));
    ASSERT_STATUS(await_result(queue_for(runs, 1)), HF_DEADLOCK);
    assert_still_waits(user);
    ASSERT_OK(hf_unlock_all(runs));
    ASSERT_OK(await_result(locker));
}

TEST(a_session_that_waits_for_its_own_permit_is_a_victim)
{
    DAEMON_START();

    hf_session *s = take(session_open("greedy"), 1, 1);

    ASSERT_STATUS(await_result(ask(s, 1, 1)), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(s), "deadlock of 1 waiting session: ");
    ASSERT_CONTAINS(hf_errmsg(s), "waits for the only permit of name \"gpu\"");
}

TEST(only_the_small_request_that_is_needed_goes_ahead_of_a_large_one)
{
    DAEMON_START();

    hf_session *user = take(session_open("user"), 1, 3);
    hf_session *large = ask(session_open("large"), 3, 3);
    hf_session *bystander = ask(session_open("bystander"), 1, 3);
    hf_session *small = ask(holding("small", 1), 1, 3);

    queue_for(user, 1);
    ASSERT_OK(await_result(small));
    ASSERT_OK(hf_unlock_all(small));
    ASSERT_OK(await_result(user));
    assert_still_waits(bystander);
    ASSERT_OK(hf_unlock_all(user));
    ASSERT_OK(await_result(large));
}

/* With one permit the parent would take it and then wait for the child; with two both are served.
 */
TEST_LOOP(a_child_goes_ahead_of_its_parent_for_a_permit_only_if_it_must, 2)
{
    DAEMON_START();

    uint32_t limit = 1 + (uint32_t)_i;
    hf_session *other = take(session_open("other"), limit, limit);
    hf_session *parent = session_open("parent");
    hf_session *child = child_of(parent, "child");

    ask(parent, 1, limit);
    assert_still_waits(ask(child, 1, limit));
    await_a_scan();
    ASSERT_OK(hf_sem_release(other, hf_name("gpu"), 0, 0));
    ASSERT_OK(await_result(limit == 1 ? child : parent));
    assert_still_waits(limit == 1 ? parent : child);
    hf_disconnect(child);
}

TEST(a_parent_counts_as_waiting_for_its_descendants)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *parent = holding("parent", 1);
    hf_session *child = child_of(parent, "child");
    hf_session *grandchild = child_of(child, "grandchild");
    hf_session *stranger = queue_for(holding("stranger", 2), 1);
    const char *ending = scratch_printf(
        "%s waits for exclusive on id 1, which %s holds in exclusive while it waits for its nested "
        "session %" PRIu64 ". Session %" PRIu64 " is the victim, and must not retry until its "
        "ancestor, session %" PRIu64 ", has released its locks",
        party(stranger, "stranger"), party(parent, "parent"), hf_session_id(grandchild),
        hf_session_id(grandchild), hf_session_id(parent));

    ASSERT_STATUS(await_result(queue_for(grandchild, 2)), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(grandchild), ending);
    daemon_await_log(daemon, ending);
    assert_still_waits(stranger);
    hf_disconnect(child);
    ASSERT_STATUS(await_result(queue_for(grandchild, 2)), HF_DEADLOCK);
    hf_disconnect(grandchild);
}

TEST(a_detached_link_makes_no_victim)
{
    DAEMON_START();

    hf_session *parent = holding("parent", 1);
    hf_session *child = open_under(hf_session_handle(parent), "child", HF_DETACHED);
    hf_session *grandchild = child_of(child, "grandchild");

    queue_for(holding("stranger", 2), 1);
    assert_still_waits(queue_for(child, 1));
    assert_still_waits(queue_for(grandchild, 2));
    hf_disconnect(child);
    assert_still_waits(grandchild);
    hf_disconnect(grandchild);
}

TEST(a_child_that_waits_for_its_parents_transaction_is_a_victim)
{
    DAEMON_START();

    hf_session *parent = session_open("parent");
    hf_session *child = child_of(parent, "child");
    hf_xid xid;

    ASSERT_OK(hf_begin(parent));
    ASSERT_OK(hf_xid_assign(parent, &xid));
    ASSERT_STATUS(hf_xid_wait(child, xid, 0, HF_FOREVER), HF_DEADLOCK);
    hf_disconnect(child);
}

/* The parent is detached from a reader of the key, and so is granted it ahead of the stranger. */
TEST(a_cycle_that_a_running_parent_closes_is_found)
{
    DAEMON_START();

    hf_session *reader = session_open("reader");
    hf_session *parent = open_under(hf_session_handle(reader), "parent", HF_DETACHED);
    hf_session *child = child_of(parent, "child");

    ASSERT_OK(hf_lock(reader, hf_id(1), HF_SHARE, 0, 0));
    queue_for(holding("stranger", 2), 1);
    assert_still_waits(queue_for(child, 2));
    ASSERT_OK(hf_lock(parent, hf_id(1), HF_SHARE, 0, 0));
    ASSERT_STATUS(await_result(child), HF_DEADLOCK);
    hf_disconnect(child);
    hf_disconnect(parent);
}

static hf_status give_handle(hf_session *s, struct call *call)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the memory is shared, at the same address. */
    (void)snprintf((char *)(uintptr_t)call->value, 256, "%s", hf_session_handle(s));
    return HF_OK;
}

TEST_LOOP(a_cycle_through_a_dead_parent_has_a_victim_only_if_that_is_kept, 2)
{
    bool is_kept = _i == 1;
    struct daemon *daemon = DAEMON_START();
    char *handle = scratch_shared(256);
    struct actor *parent = actor_start("parent");

    ASSERT_OK(actor_lock(parent, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(parent, give_handle, (struct call){.value = (uintptr_t)handle});
    ASSERT_OK(actor_result(parent));

    if (is_kept) {
        actor_send(parent, leave_session_kept, (struct call){0});
        ASSERT_OK(actor_result(parent));
        REQUIRE((pid_t)actor_value(parent) > 0);
    }

    hf_session *child = open_under(handle, "child", 0);
    hf_session *stranger = queue_for(holding("stranger", 2), 1);

    daemon_kill(daemon);
    queue_for(child, 2);
    child_kill(parent->pid);
    daemon_launch(daemon);
    if (is_kept) {
        ASSERT_STATUS(await_result(child), HF_DEADLOCK);
        REQUIRE(kill((pid_t)actor_value(parent), SIGKILL) == 0);
    }
    ASSERT_OK(await_result(stranger));
    if (!is_kept)
        assert_still_waits(child);
    hf_disconnect(child);
}

TEST(deadlocks_of_all_kinds_at_once_each_lose_their_closer)
{
    enum {
        EACH = 30
    };
    struct daemon *daemon = DAEMON_START();
    hf_session *children[EACH], *strangers[EACH], *users[EACH][2];
    struct ring_of_two rings[EACH];

    for (unsigned i = 0; i < EACH; i++) {
        children[i] = child_of(holding("parent", 100 + i), "child");
        strangers[i] = queue_for(holding("stranger", 200 + i), 100 + i);
        rings[i] = open_cycle(300 + 2 * i);
        for (unsigned k = 0; k < 2; k++) {
            users[i][k] = session_open("user");
            ASSERT_OK(hf_sem_acquire(users[i][k], hf_id(i), 2, 1, NULL, 0, 0));
        }
    }
    daemon_kill(daemon);
    for (unsigned i = 0; i < EACH; i++) {
        queue_for(children[i], 200 + i);
        close_cycle(rings[i]);
        for (unsigned k = 0; k < 2; k++)
            ASSERT_STATUS(hf_sem_acquire(users[i][k], hf_id(i), 2, 1, NULL, HF_ASYNC, HF_FOREVER),
                          HF_PENDING);
    }
    daemon_launch(daemon);
    for (unsigned i = 0; i < EACH; i++) {
        ASSERT_STATUS(await_result(children[i]), HF_DEADLOCK);
        ASSERT_STATUS(await_result(rings[i].closer), HF_DEADLOCK);
        ASSERT_STATUS(await_result(users[i][1]), HF_DEADLOCK);
        hf_disconnect(children[i]);
    }
    await_a_scan();
    for (unsigned i = 0; i < EACH; i++) {
        ASSERT_STATUS(hf_finish(strangers[i]), HF_PENDING);
        ASSERT_STATUS(hf_finish(rings[i].first), HF_PENDING);
        ASSERT_STATUS(hf_finish(users[i][0]), HF_PENDING);
    }
}

TEST(a_long_wait_for_permits_is_logged_with_their_holders)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=5ms");
    hf_session *two = take(session_open("two"), 2, 3);
    hf_session *one = take(session_open("one"), 1, 3);
    hf_session *large = ask(session_open("large"), 3, 3);
    hf_session *parent = session_open("parent");
    hf_session *child = ask(child_of(parent, "child"), 1, 2);

    daemon_await_log(daemon,
                     scratch_printf(" ms for 3 of the 3 permits of name \"gpu\"; held by %s "
                                    "with numbers 0 to 1, %s with number 2\n",
                                    party(two, "two"), party(one, "one")));
    daemon_await_log(daemon, scratch_printf("%s, nested in session %" PRIu64 ", has waited ",
                                            party(child, "child"), hf_session_id(parent)));
    daemon_await_log(daemon,
                     scratch_printf(" ms for 1 of the 2 permits of name \"gpu\"; held by %s "
                                    "with numbers 0 to 1; queued behind %s for 3\n",
                                    party(two, "two"), party(large, "large")));
    hf_disconnect(child);
}
