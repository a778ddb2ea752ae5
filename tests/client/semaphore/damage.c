/* The verifier finds each kind of damage to a semaphore. */
#include "tests/client/semaphore/common.h"

static struct semaphore_record *record_of(const hf_session *s, uint32_t permit)
{
    const struct entry *entry = *permit_search(s, key_from_name(s, GPU), permit);

    REQUIRE(entry != NULL);
    return permit_record(s, entry);
}

#define ASSERT_FOUND(field, value, text)                          \
    do {                                                          \
        uint32_t sound = (field);                                 \
                                                                  \
        (field) = (value);                                        \
        ck_assert_uint_gt(verify_as(s)->violations.count, 0);     \
        ASSERT_CONTAINS(verify_as(s)->violations.texts[0], text); \
        (field) = sound;                                          \
    } while (false)

TEST(the_verifier_finds_a_damaged_semaphore)
{
    DAEMON_START(SMALL_TABLE, "claim_timeout=1h");
    struct actor *waiter = actor_start("waiter");
    hf_session *s = session_open("holder");
    ASSERT_OK(try_for(s, 6, 6));
    ASSERT_OK(hf_sem_release(s, GPU, 1, 0));
    ASSERT_OK(hf_sem_release(s, GPU, 3, 0));
    actor_acquire(waiter, 6, 3);
    actor_await_blocked(waiter);
    WAIT_UNTIL(is_asleep(waiter->pid));
    child_stop(waiter->pid);
    struct slot *slot = &s->table.slots[slot_find(&s->table, waiter->id)];
    struct semaphore_record *request = semaphore_record(&s->table.records[slot->wait_record]);

    assert_sound(s);
    ASSERT_FOUND(record_of(s, 0)->summary, 0, "tree of gaps");
    ASSERT_FOUND(record_of(s, 2)->children[0], 0, "tree of gaps");
    ASSERT_FOUND(record_of(s, 4)->prev, 0, "prev link");
    ASSERT_FOUND(record_of(s, 4)->last_allowed, 2, "beyond its limit");
    ASSERT_FOUND(record_of(s, 4)->state, RECORD_FAST, "its state");
    struct semaphore_record *highest = record_of(s, 5);
    ASSERT_FOUND(highest->permit, 4, "another holder");
    ASSERT_FOUND(request->count, 2, "has not been woken");
    ASSERT_FOUND(request->summary, 1, "bound");
    ASSERT_FOUND(slot->wait_bucket, 0, "knows nothing of its wait");
    assert_sound(s);
    child_continue(waiter->pid);
}
