#include "shm/lock/prefault.h"

#include "shm/lock/bucket.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
    /* The kernel maps an aligned run of this size at one fault, as far as it is backed. */
    RUN_BYTES = 65536,
    /* So many sessions cost two or three faults in all. */
    FEW_SESSIONS = 32,
    LISTS = 3,
    LINKS = 3, /* followed from each list's first record */
    ROUNDS = 2 * LISTS,
};

/* What a look at a bucket has found to be unmapped. */
struct missing {
    const struct record *records[LISTS * LINKS + 1];
    unsigned count;
};

/* Far runs share a bit with near ones, which only costs a fault under the latch. */
static _Atomic uint64_t *run_word(const struct table *table, const struct record *record,
                                  uint64_t *bit)
{
    size_t words = sizeof table->mapped_runs / sizeof *table->mapped_runs;
    size_t run = (uintptr_t)record / RUN_BYTES;

    *bit = UINT64_C(1) << run % 64;
    return &((struct table *)table)->mapped_runs[run / 64 % words];
}

/* The record at a link, if there is one and it is mapped. */
static const struct record *follow(const struct table *table, uint32_t index,
                                   struct missing *missing)
{
    const struct record *record = index != 0 ? table_record(table, index) : NULL;
    uint64_t bit;

    if (record == NULL)
        return NULL;
    __builtin_prefetch(record);
    if (GET(*run_word(table, record, &bit)) & bit)
        return record;
    missing->records[missing->count++] = record;
    return NULL;
}

/* Each list's first record, its first two waiters, and its last, behind which a request queues. */
static void find_missing(const struct latch *latch, struct missing *missing)
{
    const struct table *table = latch->table;
    uint32_t index = latch->head;

    for (int lists = 0; lists < LISTS; lists++) {
        const struct record *first = follow(table, index, missing);
        const struct record *waiter;

        if (first == NULL)
            return;
        follow(table, GET(first->prev), missing);
        waiter = follow(table, GET(first->first_waiter), missing);
        if (waiter != NULL)
            follow(table, GET(waiter->next), missing);
        index = GET(first->chain);
    }
}

/* Whether this session, or one of the few after it, has begun a wait in the last second. */
static bool is_in_a_crowd(const struct agent *agent)
{
    const struct table *table = agent->table;
    uint32_t used = table_slots_used(table);
    int64_t since_ns = clock_now_ns() - SECOND_NS;

    for (uint32_t i = 0; i < FEW_SESSIONS; i++) {
        if (GET(table->slots[(agent->index + i) % used].wait_since_ns) > since_ns)
            return true;
    }
    return false;
}

/*
 * A load raises SIGBUS if the page was freed and the file system is full; madvise only fails. If
 * nobody waits, the call is skipped and the page faults under the latch, so that an uncontended
 * lock makes no system call.
 */
static void map_run(const struct agent *agent, const struct record *record)
{
    uint64_t bit;
    _Atomic uint64_t *word = run_word(agent->table, record, &bit);
    int saved = errno;

    if (GET(*word) & bit)
        return;
    SET(*word, GET(*word) | bit);
    if (is_in_a_crowd(agent))
        madvise((char *)record - (uintptr_t)record % (size_t)getpagesize(), 1, MADV_POPULATE_READ);
    errno = saved;
}

enum latch_result prefault_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                 struct deadline *deadline)
{
    const struct table *table = agent->table;
    struct missing missing = {.count = 0};

    if (GET(table->header->slots_used) <= FIRST_CLIENT_SLOT + FEW_SESSIONS)
        return bucket_enter(latch, agent, bucket, deadline);
    follow(table, bucket_head(GET(table->buckets[bucket])), &missing);
    for (int rounds = 0;; rounds++) {
        enum latch_result entered;

        while (missing.count > 0)
            map_run(agent, missing.records[--missing.count]);
        entered = bucket_enter(latch, agent, bucket, deadline);
        if (entered == LATCH_TAKEN && rounds < ROUNDS)
            find_missing(latch, &missing);
        if (missing.count == 0)
            return entered;
        bucket_leave(latch);
        if (latch->steps_left == 0)
            return LATCH_LOST;
    }
}
