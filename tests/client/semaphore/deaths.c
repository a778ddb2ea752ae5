/* Holders and waiters that die, and a latch whose owner is stopped. */
#include "shm/semaphore/bucket.h"
#include "tests/client/semaphore/common.h"

#include <signal.h>
#include <unistd.h>

enum {
    ROUNDS = 20
};

static struct actor *start_holder(uint32_t limit, uint32_t count)
{
    struct actor *actor = actor_start("holder");

    actor_acquire(actor, limit, count);
    ASSERT_OK(actor_result(actor));
    return actor;
}

/* With many permits ahead of it, the dead holder is found among the sessions and not in the list.
 */
TEST_LOOP(a_try_is_not_refused_for_a_holder_that_has_been_waited_for, 2)
{
    uint32_t others = _i == 0 ? 1 : 500;

    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("supervisor");
    start_holder(others, others);
    for (int round = 0; round < ROUNDS; round++) {
        struct actor *doomed = start_holder(others + 1, 1);
        hf_status status;
        bool is_overdue = false;

        ASSERT_STATUS(try_for(s, others + 1, 1), HF_BUSY);
        child_kill(doomed->pid);
        status = try_for(s, others + 1, 1);
        /* On a loaded machine the daemon may miss the tenth of a second that it is given. */
        for (uint32_t i = FIRST_CLIENT_SLOT; i < s->table.slot_count; i++)
            is_overdue |= s->table.slots[i].reaping_overdue == (uint32_t)doomed->id;
        REQUIRE(status == HF_OK || is_overdue);
        ASSERT_OK(hf_unlock_all(s));
    }
}

TEST(the_death_of_a_waiter_or_a_holder_lets_the_next_in)
{
    uint32_t permit;

    DAEMON_START(SMALL_TABLE, "claim_timeout=1h");
    struct actor *holder = start_holder(2, 1), *large = actor_start("large");
    hf_session *s = session_open("small");
    actor_acquire(large, 2, 2);
    actor_await_blocked(large);
    queue_for(s, 2, 1, &permit);
    child_kill(large->pid);
    ASSERT_OK(session_await_finish(s));
    ck_assert_uint_eq(permit, 1);
    queue_for(s, 2, 1, &permit);
    child_kill(holder->pid);
    ASSERT_OK(session_await_finish(s));
    ck_assert_uint_eq(permit, 0);
}

TEST(permits_are_kept_by_a_descriptor_and_through_a_restart)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    struct actor *holder = start_holder(2, 2);
    hf_session *s = session_open("next");

    actor_send(holder, leave_session_kept, (struct call){0});
    ASSERT_OK(actor_result(holder));
    daemon_kill(daemon);
    child_kill(holder->pid);
    daemon_launch(daemon);
    ASSERT_STATUS(try_for(s, 2, 1), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(s), "hf_keep_fd");
    queue_for(s, 2, 2, NULL);
    kill((pid_t)actor_value(holder), SIGKILL);
    ASSERT_OK(session_await_finish(s));
}

TEST(a_release_and_a_withdrawal_are_left_to_the_owner_of_a_stuck_latch)
{
    struct latch latch;
    uint32_t permit;

    DAEMON_START(SMALL_TABLE);
    hf_session *holder = session_open("holder"), *stuck = session_open("stuck");
    hf_session *leaving = session_open("leaving"), *staying = session_open("staying");
    take(stuck, 2);
    take(holder, 2);
    queue_for(leaving, 2, 2, NULL);
    queue_for(staying, 2, 1, &permit);
    REQUIRE(semaphore_enter_by(&latch, &stuck->agent, gpu_bucket(stuck), NO_DEADLINE));
    ASSERT_OK(hf_sem_release(holder, GPU, 1, 0));
    hf_cancel(leaving);
    ASSERT_STATUS(session_await_finish(leaving), HF_CANCELED);
    ASSERT_STATUS(hf_sem_acquire(holder, GPU, 3, 1, NULL, 0, 1), HF_TIMEOUT);
    semaphore_leave(&latch);
    ASSERT_OK(session_await_finish(staying));
    ck_assert_uint_eq(permit, 1);
}
