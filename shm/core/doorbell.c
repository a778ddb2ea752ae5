/*
 * A ringer changes waits or notices and then reads daemon_asleep; the listener sets daemon_asleep
 * and then reads those. All four are sequentially consistent, so one of the two sees the other.
 * Only the listener clears the flag, so a ringer that dies before its wake-up silences nobody.
 */
#include "shm/core/doorbell.h"

#include "shm/core/futex.h"

void doorbell_interrupt(const struct table *table)
{
    atomic_fetch_add(&table->header->doorbell, 1);
    futex_wake(&table->header->doorbell);
}

void doorbell_ring(const struct table *table)
{
    if (atomic_load(&table->header->daemon_asleep))
        doorbell_interrupt(table);
}

void doorbell_ask(const struct table *table, enum notice notice)
{
    atomic_fetch_or(&table->header->notices, notice);
    doorbell_ring(table);
}

uint32_t doorbell_take_notices(const struct table *table)
{
    return atomic_exchange(&table->header->notices, 0);
}

void doorbell_sleep(const struct table *table, uint64_t seen_waits, const atomic_bool *stop,
                    int64_t deadline_ns)
{
    struct table_header *header = table->header;
    uint32_t rung = atomic_load(&header->doorbell);

    atomic_store(&header->daemon_asleep, 1);
    if (atomic_load(&header->waits) == seen_waits && atomic_load(&header->notices) == 0 &&
        !atomic_load(stop))
        futex_wait(&header->doorbell, rung, deadline_ns);
    SET(header->daemon_asleep, 0);
}
