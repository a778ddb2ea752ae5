/*
 * A ringer changes bell and then reads is_asleep; the listener sets is_asleep and then has the
 * kernel compare bell. So one of the two sees the other.
 */
#include "shm/cluster/doorbell.h"

#include "shm/cluster/layout.h"
#include "shm/cluster/news.h"
#include "shm/core/futex.h"

void cluster_ring(const struct table *table)
{
    struct cluster_header *header = table->cluster.header;

    atomic_fetch_add(&header->bell, 1);
    if (atomic_load(&header->is_asleep))
        futex_wake(&header->bell);
}

void cluster_await_ring(const struct table *table, uint32_t *rings)
{
    struct cluster_header *header = table->cluster.header;

    atomic_store(&header->is_asleep, 1);
    futex_wait(&header->bell, *rings, NO_DEADLINE);
    SET(header->is_asleep, 0);
    *rings = atomic_load(&header->bell); /* acquires the news from cluster_ring */
}

static void post(const struct table *table, _Atomic uint64_t *bitmap, uint32_t index)
{
    /* Releases what the news is about to take. */
    atomic_fetch_or_explicit(&bitmap[index / 64], UINT64_C(1) << index % 64, memory_order_release);
    cluster_ring(table);
}

void news_of_slot(const struct table *table, uint32_t slot)
{
    post(table, table->cluster.slot_news, slot);
}

void news_of_tenure(const struct table *table, uint32_t tenure)
{
    post(table, table->cluster.tenure_news, tenure);
}

static void take(_Atomic uint64_t *bitmap, uint32_t end, void (*report)(uint32_t, void *),
                 void *argument)
{
    for (uint32_t word = 0; word * 64 < end; word++) {
        if (GET(bitmap[word]) == 0)
            continue;
        for (uint64_t bits = atomic_exchange_explicit(&bitmap[word], 0, memory_order_acquire);
             bits != 0; bits &= bits - 1) {
            uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(bits);

            if (index < end)
                report(index, argument);
        }
    }
}

void cluster_take_news(const struct table *table, const struct cluster_news *news)
{
    const struct cluster_view *view = &table->cluster;

    take(view->slot_news, table->slot_count, news->petition, news->argument);
    take(view->tenure_news, allotment_end(&view->header->tenures, &view->tenures), news->tenure,
         news->argument);
}
