/* Which request gets which permits. */
#include "shm/semaphore/peek.h"
#include "tests/client/semaphore/common.h"

#include <stdlib.h>

enum {
    SESSIONS = 6,
    PERMITS = 96,
    STEPS = 4000,
};

TEST(a_request_waits_behind_another_only_for_the_permits_below_its_limit)
{
    uint32_t permits[3];

    DAEMON_START(SMALL_TABLE);
    hf_session *holder = session_open("holder"), *large = session_open("large");
    hf_session *small = session_open("small");
    take(holder, 3);
    queue_for(large, 3, 3, permits);
    ASSERT_STATUS(try_for(small, 3, 1), HF_BUSY);
    ck_assert_uint_eq(take(small, 4), 3);
    ASSERT_OK(hf_sem_release(holder, GPU, 0, 0));
    ASSERT_OK(session_await_finish(large));
    ck_assert(permits[0] == 0 && permits[1] == 1 && permits[2] == 2);
}

TEST(a_stopped_waiter_has_only_its_own_permits_reserved)
{
    DAEMON_START(SMALL_TABLE, "claim_timeout=1h");
    struct actor *stopped = actor_start("stopped");
    hf_session *s = session_open("holder");
    ASSERT_OK(try_for(s, 2, 2));
    actor_acquire(stopped, 2, 1);
    actor_await_blocked(stopped);
    WAIT_UNTIL(is_asleep(stopped->pid));
    child_stop(stopped->pid);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_uint_eq(take(s, 2), 1);
    ASSERT_STATUS(try_for(s, 2, 1), HF_BUSY);
    child_continue(stopped->pid);
    ASSERT_OK(actor_result(stopped));
    ck_assert_uint_eq(actor_value(stopped), 0);
}

TEST(a_stopped_waiter_is_skipped_and_keeps_its_place)
{
    DAEMON_START(SMALL_TABLE, "claim_timeout=200ms");
    struct actor *stopped = actor_start("stopped");
    hf_session *holder = session_open("holder"), *next = session_open("next");
    take(holder, 1);
    actor_acquire(stopped, 1, 1);
    actor_await_blocked(stopped);
    WAIT_UNTIL(is_asleep(stopped->pid));
    child_stop(stopped->pid);
    queue_for(next, 1, 1, NULL);
    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(session_await_finish(next));
    queue_for(holder, 1, 1, NULL);
    child_continue(stopped->pid);
    WAIT_UNTIL(session_blocker_count(next, hf_session_id(holder)) == 2);
    ASSERT_OK(hf_unlock_all(next));
    ASSERT_OK(actor_result(stopped));
    actor_finish(stopped);
    ASSERT_OK(session_await_finish(holder));
}

/* The rule, written as plainly as it can be. */
static struct party {
    hf_session *session;
    uint32_t limit, count, permits[PERMITS];
} parties[SESSIONS], *holders[PERMITS], *queue[SESSIONS];
static size_t queue_length;

static bool model_grant(struct party *party, uint32_t floor, uint32_t *numbers)
{
    uint32_t found = 0;

    for (uint32_t permit = floor; permit < party->limit && found < party->count; permit++)
        if (holders[permit] == NULL)
            numbers[found++] = permit;
    for (uint32_t i = 0; found == party->count && i < found; i++)
        holders[numbers[i]] = party;
    return found == party->count;
}

/* Collects every grant that the model makes. Returns how many those were. */
static unsigned settle(void)
{
    size_t staying = 0, before = queue_length;
    uint32_t floor = 0;

    for (size_t i = 0; i < queue_length; i++) {
        struct party *party = queue[i];
        uint32_t numbers[PERMITS];

        if (model_grant(party, floor, numbers)) {
            ASSERT_OK(session_await_finish(party->session));
            REQUIRE(memcmp(numbers, party->permits, party->count * sizeof *numbers) == 0);
            party->count = 0;
        } else {
            floor = party->limit > floor ? party->limit : floor;
            queue[staying++] = party;
        }
    }
    queue_length = staying;
    return (unsigned)(before - staying);
}

static void ask(struct party *party, unsigned *seed)
{
    uint32_t numbers[PERMITS];
    uint32_t floor = 0;

    party->limit = 1 + (uint32_t)rand_r(seed) % PERMITS;
    party->count = 1 + (uint32_t)rand_r(seed) % (party->limit / 6 + 1);
    for (size_t i = 0; i < queue_length; i++)
        floor = queue[i]->limit > floor ? queue[i]->limit : floor;
    if (model_grant(party, floor, numbers)) {
        ASSERT_OK(hf_sem_acquire(party->session, GPU, party->limit, party->count, party->permits,
                                 HF_ASYNC, HF_FOREVER));
        REQUIRE(memcmp(numbers, party->permits, party->count * sizeof *numbers) == 0);
        party->count = 0;
    } else {
        queue_for(party->session, party->limit, party->count, party->permits);
        queue[queue_length++] = party;
    }
}

static void withdraw(struct party *party)
{
    size_t staying = 0;

    hf_cancel(party->session);
    ASSERT_STATUS(session_await_finish(party->session), HF_CANCELED);
    party->count = 0;
    for (size_t i = 0; i < queue_length; i++)
        if (queue[i] != party)
            queue[staying++] = queue[i];
    queue_length = staying;
}

static void assert_copy_matches(const hf_session *s)
{
    struct semaphore_bucket copy = {0};
    size_t at = 0;

    WAIT_UNTIL(semaphore_peek(&s->agent, gpu_bucket(s), &copy) == PEEK_EXACT);
    for (uint32_t permit = 0; permit < PERMITS; permit++) {
        if (holders[permit] == NULL)
            continue;
        REQUIRE(at < copy.member_count && copy.members[at].permit == permit);
        REQUIRE(copy.members[at++].slot == holders[permit]->session->agent.index);
    }
    REQUIRE(copy.member_count == at + queue_length);
    for (size_t i = 0; i < queue_length; i++, at++)
        REQUIRE(copy.members[at].count == queue[i]->count &&
                copy.members[at].limit == queue[i]->limit);
    semaphore_bucket_deinit(&copy);
}

/* The daemon is killed first, or it would break the deadlocks that arise. */
TEST_LOOP(random_requests_get_what_the_model_gives, 3)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE, "claim_timeout=1h");
    hf_session *observer = session_open("observer");
    unsigned seed = (unsigned)_i, late_grants = 0;

    for (size_t i = 0; i < SESSIONS; i++)
        parties[i].session = session_open("party");
    daemon_kill(daemon);
    ask(&parties[0], &seed);
    ASSERT_OK(annex_open(&observer->table, ANNEX_SEMAPHORES));
    for (int step = 0; step < STEPS; step++) {
        uint32_t permit = (uint32_t)rand_r(&seed) % PERMITS;
        struct party *party = step % 8 == 0 ? &parties[permit % SESSIONS] : holders[permit];

        if (party == NULL || (party->count != 0 && step % 4 != 0))
            continue;
        if (party->count != 0) {
            withdraw(party);
        } else if (step % 8 == 0) {
            ask(party, &seed);
        } else {
            ASSERT_OK(hf_sem_release(party->session, GPU, permit, 0));
            holders[permit] = NULL;
        }
        late_grants += settle();
        assert_copy_matches(observer);
        if (step % 8 == 0)
            assert_sound(observer);
    }
    ck_assert_uint_gt(late_grants, 10);
}
