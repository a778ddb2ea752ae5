#include "shm/lock/latch.h"

#include "shm/core/chunk.h"
#include "shm/core/doorbell.h"
#include "shm/core/liveness.h"
#include "shm/core/slot.h"

#include <errno.h>
#include <string.h>

enum {
    /* A running owner takes a microsecond or two if its caches are cold; this is several. */
    SPINS = 300,
    /* Each sleeper that is woken wakes as many more. With two, one that is stopped delays nobody.
     */
    WAKES_AT_ONCE = 2,
    /* Granting the most waiters that a table can have takes a tenth of this. */
    STEP_BUDGET = 1 << 25,
    /* How often is_forged must hold. Once could be an accident, if the version came round. */
    STRIKES = 3,
};

/*
 * Sleeps are short, because whoever should end them may die first. But they outlast a time slice:
 * sleepers that keep waking to ask after a preempted owner take the processor that it needs.
 */
#define FIRST_SLEEP_NS (8 * MILLISECOND_NS)
#define LONGEST_SLEEP_NS (64 * MILLISECOND_NS)

/* The half of the word with the owner and the flags. */
static const void *futex_word(const _Atomic uint64_t *word)
{
    return (const char *)word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0);
}

/*
 * A sleeper of release 0.1 passes no wake-up on. The test for one is only a hint: if it is stale,
 * some sleepers are left to their timeout.
 */
static void wake_sleepers(const struct latch *latch)
{
    if (table_may_have_old_library(latch->table))
        futex_wake(futex_word(latch->word));
    else
        futex_wake_some(futex_word(latch->word), WAKES_AT_ONCE);
}

static bool try_take(struct latch *latch, uint64_t seen)
{
    uint64_t mine = (seen & ~(BUCKET_OWNER | BUCKET_SOLO)) | latch->agent->index;

    /* Acquires from latch_release and lock_release_solo; releases the notes in this slot. */
    if (!atomic_compare_exchange_strong_explicit(latch->word, &seen, mine, memory_order_acq_rel,
                                                 memory_order_relaxed))
        return false;
    /* Whoever sees a change made under the latch sees the latch. Pairs with peek.c's fence. */
    atomic_thread_fence(memory_order_release);
    latch->head = bucket_head(seen);
    return true;
}

/*
 * Takes the latch from its owner, if that is dead. The danger is this:
 *
 *   1. we find that the session in slot n is dead, and are stopped;
 *   2. the daemon repairs the bucket and gives slot n to a new session, which latches the bucket;
 *   3. our CAS finds the word that it expects, if the version has come round.
 *
 * So we first name n as our suspect. If the dead session still has both the slot and the latch
 * after that, its reaper has yet to finish, and will see our note before it frees the slot.
 */
static bool take_over(struct latch *latch, uint32_t owner, bool ask_kernel)
{
    struct slot *mine = latch->agent->slot;
    const struct slot *theirs = &latch->table->slots[owner];
    uint64_t session = atomic_load(&theirs->session);
    bool taken = false;
    uint64_t word;

    if (atomic_load(&theirs->state) != SLOT_DEAD &&
        !(ask_kernel && liveness_is_dead(latch->agent, session)))
        return false;
    atomic_store(&mine->suspect, owner); /* pairs with is_suspected in reap.c */
    word = atomic_load(latch->word);
    if ((word & BUCKET_OWNER) == owner && atomic_load(&theirs->session) == session) {
        SET(mine->moving, GET(theirs->moving));
        taken = try_take(latch, word);
        if (!taken)
            SET(mine->moving, 0);
    }
    RELEASE(mine->suspect, 0); /* keeps this after the CAS */
    return taken;
}

/* Whether the word names an owner that cannot have latched it. */
static bool is_forged(const struct latch *latch, uint64_t word)
{
    const struct slot *theirs = &latch->table->slots[word & BUCKET_OWNER];

    /* These pair with the owner's release of the latch, which comes before it moves on. */
    return (ACQUIRE(theirs->state) == SLOT_FREE || ACQUIRE(theirs->bucket) != latch->bucket) &&
           GET(*latch->word) == word;
}

struct latch_wait {
    int64_t sleep_ns;
    int64_t since_ns; /* when the word last changed */
    uint64_t word;
    unsigned strikes;
    bool overdue; /* the last sleep ran out, so the owner may be dead */
    bool reported;
};

/* Sleeps once on a latched word. False if a signal has ended an interruptible wait. */
static bool sleep_on_latch(struct latch *latch, uint64_t word, struct deadline *deadline,
                           struct latch_wait *latch_wait)
{
    int64_t now_ns = clock_now_ns();
    int slept;

    if (!(word & BUCKET_SLEEPERS) &&
        !atomic_compare_exchange_strong(latch->word, &word, word | BUCKET_SLEEPERS))
        return true;
    word |= BUCKET_SLEEPERS;
    if (word != latch_wait->word)
        *latch_wait =
            (struct latch_wait){.sleep_ns = FIRST_SLEEP_NS, .since_ns = now_ns, .word = word};
    if (now_ns - latch_wait->since_ns > SECOND_NS && !latch_wait->reported) {
        SET(latch->table->header->slow_latch, latch->bucket);
        doorbell_ask(latch->table, NOTICE_SLOW_LATCH);
        latch_wait->reported = true;
    }
    slept = futex_wait(futex_word(latch->word), (uint32_t)word,
                       earlier(deadline_resolve(deadline), now_ns + latch_wait->sleep_ns));
    /* If the flag is set again, the next unlatcher goes on with this. */
    if (slept == 0 && !(GET(*latch->word) & BUCKET_SLEEPERS))
        wake_sleepers(latch);
    latch_wait->overdue = slept != 0;
    if (slept == -ETIMEDOUT) {
        latch_wait->sleep_ns = earlier(latch_wait->sleep_ns * 2, LONGEST_SLEEP_NS);
        if (is_forged(latch, word) && ++latch_wait->strikes == STRIKES)
            table_retire(latch->table, RETIRED_INCONSISTENT);
    }
    return slept != -EINTR || !deadline->interruptible;
}

static enum latch_result contend(struct latch *latch, struct deadline *deadline)
{
    struct latch_wait latch_wait = {0};

    for (unsigned spins = 0;; spins++) {
        uint64_t word = ACQUIRE(*latch->word); /* pairs with try_take, for the owner's notes */
        uint32_t owner = word & BUCKET_OWNER;
        bool late;

        if (owner == 0) {
            if (try_take(latch, word))
                return LATCH_TAKEN;
            continue;
        }
        if (spins < SPINS) {
            cpu_relax();
            continue;
        }
        if (owner >= latch->table->slot_count || owner == latch->agent->index)
            table_retire(latch->table, RETIRED_INCONSISTENT);
        if (table_is_retired(latch->table) || GET(latch->agent->slot->active_id) == 0)
            return LATCH_LOST;
        late = clock_now_ns() >= deadline_resolve(deadline);
        if (take_over(latch, owner, latch_wait.overdue || late))
            return LATCH_TAKEN_OVER;
        if (late)
            return LATCH_TIMEOUT;
        if ((deadline->canceled != NULL && GET(*deadline->canceled)) ||
            !sleep_on_latch(latch, word, deadline, &latch_wait))
            return LATCH_CANCELED;
    }
}

enum latch_result latch_acquire(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                struct deadline *deadline)
{
    uint64_t word;

    latch->agent = agent;
    latch->table = agent->table;
    latch->word = table_bucket(agent->table, bucket);
    latch->bucket = bucket;
    latch->steps_left = STEP_BUDGET;
    latch->wake_count = 0;
    agent_note_bucket(agent, bucket);
    word = GET(*latch->word);
    if ((word & BUCKET_OWNER) == 0 && try_take(latch, word))
        return LATCH_TAKEN;
    return contend(latch, deadline);
}

static void wake_now(struct latch *latch)
{
    for (uint32_t i = 0; i < latch->wake_count; i++)
        slot_wake(&latch->table->slots[latch->wakes[i]]);
    latch->wake_count = 0;
}

bool latch_release(struct latch *latch)
{
    uint64_t unlatched = (uint64_t)latch->head << BUCKET_HEAD_SHIFT;
    uint64_t word = GET(*latch->word);

    if (latch->head != 0) {
        const struct record *head = latch_record(latch, latch->head);

        if ((GET(head->chain) | GET(head->next)) == 0)
            unlatched |= BUCKET_SOLO;
    }
    do {
        if ((word & BUCKET_RECHECK) && latch->steps_left > 0) {
            /* Pairs with latch_ask_recheck. */
            atomic_fetch_and_explicit(latch->word, ~BUCKET_RECHECK, memory_order_acquire);
            latch->steps_left = STEP_BUDGET;
            return false;
        }
        /* Pairs with try_take and lock_release_solo. */
    } while (!atomic_compare_exchange_weak_explicit(
        latch->word, &word, unlatched + (word & ~(BUCKET_VERSION_ONE - 1)) + BUCKET_VERSION_ONE,
        memory_order_release, memory_order_relaxed));
    /* The caller may have just got the lock, and would keep it while it woke a whole crowd. */
    if (word & BUCKET_SLEEPERS)
        wake_sleepers(latch);
    wake_now(latch);
    return true;
}

bool latch_ask_recheck(const struct table *table, uint32_t bucket)
{
    _Atomic uint64_t *latch_word = table_bucket(table, bucket);
    uint64_t word = GET(*latch_word);

    /* Written even if the bit is set, to release the caller's record to latch_release. */
    while (word & BUCKET_OWNER)
        if (atomic_compare_exchange_weak_explicit(latch_word, &word, word | BUCKET_RECHECK,
                                                  memory_order_release, memory_order_relaxed))
            return true;
    return false;
}

void latch_set_head(struct latch *latch, uint32_t head)
{
    uint64_t change = (uint64_t)(latch->head ^ head) << BUCKET_HEAD_SHIFT & BUCKET_HEAD;

    /* Others set flags in the word meanwhile. Released after the record, as every link is. */
    atomic_fetch_xor_explicit(latch->word, change, memory_order_release);
    latch->head ^= (uint32_t)(change >> BUCKET_HEAD_SHIFT);
}

void latch_wake_later(struct latch *latch, uint32_t slot)
{
    if (slot >= latch->table->slot_count) {
        latch_fail(latch, RETIRED_BAD_INDEX);
        return;
    }
    if (latch->wake_count == LATCH_WAKES)
        wake_now(latch);
    latch->wakes[latch->wake_count++] = (uint16_t)slot;
}

struct record *latch_fail(struct latch *latch, enum retirement reason)
{
    if (!table_is_retired(latch->table) || GET(latch->agent->slot->active_id) != 0)
        table_retire(latch->table, reason);
    latch->steps_left = 0;
    memset(&latch->nothing, 0, sizeof latch->nothing);
    return &latch->nothing;
}
