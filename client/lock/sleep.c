#include "client/lock/sleep.h"

#include "client/lock/noting.h"
#include "shm/core/death.h"
#include "shm/core/doorbell.h"
#include "shm/lock/late.h"
#include "shm/semaphore/semaphore.h"

#include <errno.h>

/* A waker may be stopped or killed before its wake-up, with no daemon there to make up for it. */
#define LONGEST_SLEEP_NS SECOND_NS

/* So that an operator's cancel is noticed while a latch is stuck. */
#define LONGEST_CLAIM_NS (100 * MILLISECOND_NS)

/* A try-lock's sleeps for one dead session double from this, and come to a tenth of a second. */
#define FIRST_REAPING_SLEEP_NS INT64_C(50000)
enum {
    REAPING_SLEEPS = 11
};

/* A waiter that runs must never be taken for a silent one; see late.h. */
static int64_t longest_sleep_ns(const struct table *table)
{
    uint32_t timeout_ms = late_timeout_ms(table);

    return timeout_ms != 0 ? earlier(LONGEST_SLEEP_NS, timeout_ms * MILLISECOND_NS / 2)
                           : LONGEST_SLEEP_NS;
}

enum lock_result sleeper_check(const hf_session *s, struct deadline *deadline)
{
    const struct slot *slot = s->agent.slot;

    if (session_is_lost(s))
        return LOCK_LOST;
    if (GET(s->canceled) || GET(slot->cancel_serial) == GET(slot->wait_serial))
        return LOCK_CANCELED;
    if (deadline_resolve(deadline) != NO_DEADLINE && clock_now_ns() >= deadline->deadline_ns)
        return LOCK_TIMEOUT;
    return LOCK_QUEUED;
}

int64_t sleeper_alarm(struct sleeper *sleeper, hf_session *s)
{
    struct slot *slot = s->agent.slot;
    int64_t long_ns = GET(s->table.header->tunables.long_wait_ms) * MILLISECOND_NS;
    int64_t since_ns = GET(slot->wait_since_ns);
    int64_t now_ns = sleeper->has_slept ? clock_now_ns() : since_ns;
    int64_t alarm_ns = earlier(earlier(deadline_resolve(sleeper->deadline), sleeper->due_ns),
                               now_ns + longest_sleep_ns(&s->table));

    late_note_running(slot, now_ns);
    noting_continue(s, now_ns);
    if (!sleeper->has_slept && GET(slot->wait_order) != 0)
        doorbell_ring(&s->table);
    sleeper->has_slept = true;
    if (long_ns == 0 || sleeper->is_reported)
        return alarm_ns;
    if (now_ns < since_ns + long_ns)
        return earlier(alarm_ns, since_ns + long_ns);
    doorbell_ask(&s->table, NOTICE_LONG_WAIT);
    sleeper->is_reported = true;
    return alarm_ns;
}

enum lock_result sleeper_pause(struct sleeper *sleeper, hf_session *s)
{
    struct slot *slot = s->agent.slot;
    enum lock_result result;
    int64_t alarm_ns;
    int slept;

    sleeper->is_overdue = false;
    if (sleeper->spins_left > 0) {
        sleeper->spins_left--;
        cpu_relax();
        return LOCK_QUEUED;
    }
    result = sleeper_check(s, sleeper->deadline);
    if (result != LOCK_QUEUED)
        return result;
    alarm_ns = sleeper_alarm(sleeper, s);
    atomic_store(&slot->asleep, 1); /* pairs with slot_wake */
    slept = futex_wait(&slot->wake, sleeper->wake, alarm_ns);
    SET(slot->asleep, 0);
    sleeper->is_overdue = slept != 0; /* under frequent signals no sleep runs its length */
    return slept == -EINTR && sleeper->deadline->interruptible ? LOCK_CANCELED : LOCK_QUEUED;
}

enum latch_result sleeper_claim(struct sleeper *sleeper, hf_session *s, const struct entry *entry,
                                int64_t longest_ns)
{
    struct deadline brief = *sleeper->deadline;
    int64_t now_ns = clock_now_ns();

    brief.deadline_ns = earlier(deadline_resolve(sleeper->deadline), now_ns + longest_ns);
    sleeper->is_overdue = false;
    late_note_running(s->agent.slot, now_ns);
    noting_prepare(s, now_ns);
    if (entry_mode(entry) == MODE_PERMIT)
        return semaphore_claim(&s->agent, entry->record, &brief, &sleeper->due_ns);
    return lock_claim(&s->agent, entry->record, &brief, &sleeper->due_ns);
}

enum lock_result sleep_for_lock(hf_session *s, const struct entry *entry, struct deadline *deadline,
                                const struct blocker *blocker)
{
    const struct record *record = entry_record(s, entry);
    struct sleeper sleeper = {.deadline = deadline,
                              .due_ns = blocker->due_ns,
                              .spins_left = blocker->waiters_ahead == 0 ? SPINS_WHEN_NEXT : 0};
    enum lock_result result = LOCK_QUEUED;

    while (result == LOCK_QUEUED) {
        sleeper_listen(&sleeper, s);
        result = record_result(record);
        if (result == LOCK_QUEUED && sleeper_must_claim(&sleeper, record)) {
            if (!sleeper.is_overdue)
                sleeper.spins_left = SPINS_WHEN_NEXT; /* in case it has been overtaken */
            if (session_is_lost(s))
                return LOCK_LOST;
            if (sleeper_claim(&sleeper, s, entry, LONGEST_CLAIM_NS) == LATCH_CANCELED)
                return LOCK_CANCELED;
            result = record_result(record);
            if (result == LOCK_QUEUED)
                result = sleeper_check(s, deadline);
        } else if (result == LOCK_QUEUED) {
            result = sleeper_pause(&sleeper, s);
        }
    }
    return result;
}

bool sleep_for_reaping(hf_session *s, const struct blocker *blocker, struct reaping_wait *wait)
{
    const uint32_t never_woken = 0;
    uint64_t session = blocker->who.session;
    int64_t until_ns;

    if (session == 0 ||
        !death_awaits_reaping(&s->agent, blocker->slot, &blocker->who, !blocker->waits))
        return false;
    if (wait->session != session)
        *wait = (struct reaping_wait){.session = session};
    if (wait->sleeps == REAPING_SLEEPS) {
        death_note_overdue(&s->table, blocker->slot, session);
        return false;
    }
    until_ns = clock_now_ns() + (FIRST_REAPING_SLEEP_NS << wait->sleeps++);
    while (futex_wait(&never_woken, 0, until_ns) != -ETIMEDOUT && clock_now_ns() < until_ns)
        ;
    return true;
}
