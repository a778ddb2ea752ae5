#include "shm/lock/prefault.h"

#include "shm/lock/latch.h"

enum {
    /*
     * The kernel maps 16 pages at a fault, so this many sessions cost two or three in all. Reading
     * their records early would only take the cache lines from whoever has the latch.
     */
    FEW_SESSIONS = 32,
    LISTS = 3,
    WAITERS = 3, /* of each list */
};

/* The record may have been unlinked since its index was read. NULL if there is none to read. */
static const struct record *touch(const struct table *table, uint32_t index)
{
    const struct record *record = index != 0 ? table_record(table, index) : NULL;

    if (record != NULL)
        (void)GET(*(const volatile _Atomic uint64_t *)&record->key_lo);
    return record;
}

void prefault_bucket(const struct table *table, uint32_t bucket)
{
    const struct record *first;

    if (GET(table->header->slots_used) <= FIRST_CLIENT_SLOT + FEW_SESSIONS)
        return;
    first = touch(table, bucket_head(GET(table->buckets[bucket])));
    for (int lists = 0; first != NULL && lists < LISTS; lists++) {
        const struct record *waiter = touch(table, GET(first->first_waiter));

        for (int waiters = 1; waiter != NULL && waiters < WAITERS; waiters++)
            waiter = touch(table, GET(waiter->next));
        touch(table, GET(first->prev)); /* the last, behind which a request queues */
        first = touch(table, GET(first->chain));
    }
}
