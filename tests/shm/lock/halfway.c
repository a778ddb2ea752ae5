/* What a session meets while another is stopped halfway through a change to the ids. */
#include "client/xid/pin.h"
#include "shm/xid/horizon.h"
#include "shm/xid/xid.h"
#include "tests/shm/inside.h"
#include "tests/support/actor.h"

#include <signal.h>
#include <sys/time.h>

static hf_status assign_id(hf_session *s, struct call *call)
{
    return hf_xid_assign(s, &call->value);
}

static hf_status take_snapshot(hf_session *s, struct call *call)
{
    hf_snapshot *snapshot;

    (void)call;
    return hf_snapshot_take(s, &snapshot);
}

static hf_status ask_state(hf_session *s, struct call *call)
{
    hf_xid_state state;

    return hf_xid_status(s, call->value, &state);
}

static actor_function *const users_of_ids[] = {assign_id, take_snapshot, ask_state};

enum {
    USERS = COUNT_OF(users_of_ids)
};

/* Shared with the actors. */
static atomic_uint *calls_begun;

static hf_status announce_and_call(hf_session *s, struct call *call)
{
    ++*calls_begun;
    return users_of_ids[call->flags](s, call);
}

/*
 * Freezes the counter as a far advance does, has each call made by an actor, and returns once all
 * wait. An actor that has begun its call sleeps nowhere but in that wait.
 */
static void call_during_a_jump(hf_session *s, struct actor *actors[USERS])
{
    hf_xid known;

    calls_begun = scratch_shared(sizeof *calls_begun);
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &known));
    ASSERT_OK(hf_commit(s));
    for (size_t i = 0; i < USERS; i++) {
        actors[i] = actor_start("user");
        ASSERT_OK(actor_do(actors[i], hf_begin));
    }
    atomic_fetch_or(&s->table.header->xids.next, XID_FROZEN);
    for (unsigned i = 0; i < USERS; i++) {
        actor_send(actors[i], announce_and_call, (struct call){.flags = i, .value = known});
        WAIT_UNTIL(*calls_begun > i && is_asleep(actors[i]->pid));
        REQUIRE(!actor_has_result(actors[i]));
    }
}

TEST(calls_wait_for_a_far_advance_and_give_up_if_it_never_ends)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s");
    struct actor *actors[USERS];

    call_during_a_jump(s, actors);
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < USERS; i++) {
        ASSERT_STATUS(actor_result(actors[i]), HF_UNAVAILABLE);
        ASSERT_CONTAINS(actor_errmsg(actors[i]), "start it again");
    }
    atomic_fetch_and(&s->table.header->xids.next, ~XID_FROZEN);
    for (size_t i = 0; i < USERS; i++) {
        actor_send(actors[i], users_of_ids[i], (struct call){.value = xid_next(&s->table) - 1});
        ASSERT_OK(actor_result(actors[i]));
    }
}

TEST(calls_that_wait_for_a_far_advance_learn_of_a_lost_table)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s");
    struct actor *actors[USERS];

    daemon->damaged = true;
    call_during_a_jump(s, actors);
    table_retire(&s->table, RETIRED_INCONSISTENT);
    for (size_t i = 0; i < USERS; i++)
        ASSERT_STATUS(actor_result(actors[i]), HF_LOST);
}

static void ignore(int number)
{
    (void)number;
}

TEST(a_wait_for_an_id_that_is_not_yet_locked_can_end_in_every_way)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *drawer = session_open("drawer"), *s = session_open("waiter");
    struct itimerval often = {.it_interval.tv_usec = 300, .it_value.tv_usec = 300};
    uint64_t xid;

    ASSERT_OK(xids_map_windows(drawer));
    REQUIRE(xid_assign(&drawer->agent, &xid) == XID_OK);
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 5), HF_TIMEOUT);
    hf_cancel(s);
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, WAIT_LIMIT_MS), HF_CANCELED);

    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &often, NULL) == 0);
    ASSERT_STATUS(hf_xid_wait(s, xid, HF_INTERRUPTIBLE, WAIT_LIMIT_MS), HF_CANCELED);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);

    xid_pin(&drawer->agent);
    xid_finish(&drawer->table, drawer->agent.index, OUTCOME_ABORTED);
    xid_unpin(drawer->agent.slot);
    ASSERT_OK(hf_xid_wait(s, xid, 0, 0));
}
