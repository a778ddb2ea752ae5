#include "daemon/report/stats.h"

#include "daemon/report/table.h"
#include "shm/xid/horizon.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Chunks lie side by side, so this is many times quicker than a walk of the buckets. */
void stats_count_locks(const struct table *table, struct stats *stats, uint32_t *held)
{
    for (uint32_t chunk = 0; chunk < table->record_pool.count; chunk++) {
        uint32_t slot = chunk_owner(&table->record_pool, chunk);

        for (uint32_t i = 0; slot != 0 && slot < table->slot_count && i < CHUNK_RECORDS; i++) {
            struct record_copy record;

            if (!record_peek(table, chunk * CHUNK_RECORDS + i, &record))
                continue;
            if (record.mode == MODE_MARK) {
                stats->abandoned++;
            } else if (record.state == RECORD_GRANTED || record.state == RECORD_FAST) {
                stats->locks++;
                if (held != NULL)
                    held[slot]++;
            }
        }
    }
}

static uint64_t chunks_claimed(const struct chunk_pool *pool)
{
    uint64_t count = 0;

    for (uint32_t chunk = pool->first_shared; chunk < pool->count; chunk++)
        count += chunk_owner(pool, chunk) != 0;
    return count;
}

static void totals_add(uint64_t totals[TOTAL_COUNT], const struct counters *counters)
{
    totals[TOTAL_GRANTS] += GET(counters->grants);
    totals[TOTAL_FAST_GRANTS] += GET(counters->fast_grants);
    totals[TOTAL_TIMEOUTS] += GET(counters->timeouts);
    totals[TOTAL_DEADLOCKS] += GET(counters->deadlocks);
    totals[TOTAL_CANCELS] += GET(counters->cancels);
    totals[TOTAL_EXTENSION_WAITS] += GET(counters->extension_waits);
    totals[TOTAL_WAIT_NS] += GET(counters->wait_ns);
    for (size_t i = 0; i < WAIT_HISTOGRAM_SIZE; i++)
        totals[TOTAL_WAITS + i] += GET(counters->waits[i]);
}

/*
 * A sum can miss the counts of a session:
 *
 * 1. This thread reads header.departed.
 * 2. The session ends. The reaper frees its slot, and adds its counts to header.departed.
 * 3. This thread finds the slot free.
 *
 * Prometheus would take the drop for a restart, so no total is given lower than it has been before.
 */
static void totals_take(const struct table *table, uint64_t totals[TOTAL_COUNT])
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
    static uint64_t table_id, highest[TOTAL_COUNT];

    totals_add(totals, &table->header->departed);
    /* Pairs with slot_free, which frees the slot before it adds to header.departed. */
    atomic_thread_fence(memory_order_acquire);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++) {
        if (GET(table->slots[slot].state) != SLOT_FREE)
            totals_add(totals, &table->slots[slot].counters);
    }
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        if (table_id == table->id && totals[i] < highest[i])
            totals[i] = highest[i];
        highest[i] = totals[i];
    }
    table_id = table->id;
    pthread_mutex_unlock(&mutex);
}

static void count_sessions(const struct query *query, struct stats *stats)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(query->table); slot++) {
        struct identity client;
        struct wait wait;
        int64_t age_ms;

        stats->sessions += client_read(query, slot, &client);
        if (!wait_read(query->table, slot, &wait))
            continue;
        stats->waiting++;
        stats->cluster_waiters += wait_is_for_host(&wait);
        age_ms = wait_age_ms(&wait);
        if (age_ms > stats->longest_wait_ms)
            stats->longest_wait_ms = age_ms;
    }
}

static void count_semaphores(struct query *query, struct stats *stats)
{
    uint32_t *held = calloc(query->table->slot_count, sizeof *held);

    if (held == NULL)
        query_fail_memory(query);
    else
        semaphores_count(query, &stats->semaphores, held);
    free(held);
}

static void count_cluster_keys(const struct query *query, struct stats *stats)
{
    struct host_standing standing;

    standing_read(query, &standing);
    stats->host_state = standing.state;
    if (standing.state != HOST_ALONE)
        stats->cluster_keys = standing_count_keys(query->table);
}

static void measure_space(int table_fd, struct stats *stats)
{
    struct statvfs system;
    struct stat file;

    if (fstat(table_fd, &file) == 0)
        stats->table_bytes = (uint64_t)file.st_blocks * 512;
    if (fstatvfs(table_fd, &system) == 0) {
        stats->file_system_bytes = (uint64_t)system.f_blocks * system.f_frsize;
        stats->file_system_free_bytes = (uint64_t)system.f_bavail * system.f_frsize;
    }
}

void stats_take(struct query *query, struct stats *out)
{
    const struct table *table = query->table;
    const struct chunk_pool *names = &table->name_pool;
    const uint64_t chunk_name_bytes = (uint64_t)CHUNK_NAME_CELLS * NAME_CELL_BYTES;

    *out = (struct stats){
        .reserved_locks = chunks_claimed(&table->record_pool) * CHUNK_RECORDS,
        .reserved_name_bytes = chunks_claimed(names) * chunk_name_bytes,
        .max_name_bytes = (names->first_kept - names->first_shared) * chunk_name_bytes,
        .reaped = GET(table->header->reaped),
    };
    measure_space(query->context->table_fd, out);
    count_sessions(query, out);
    stats_count_locks(table, out, NULL);
    count_semaphores(query, out);
    count_cluster_keys(query, out);
    out->horizon = horizon_compute(table, &out->horizon_slot);
    out->next_xid = xid_next(table);
    if (out->next_xid < out->horizon)
        out->next_xid = out->horizon;
    totals_take(table, out->totals);
    for (size_t i = 0; i < WAIT_HISTOGRAM_SIZE; i++)
        out->waits += out->totals[TOTAL_WAITS + i];
}
