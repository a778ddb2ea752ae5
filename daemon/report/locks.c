/* The listing of locks and permits. It copies one bucket at a time, so each key is consistent. */
#include "daemon/base/host_wait.h"
#include "daemon/report/commands.h"
#include "daemon/report/page.h"
#include "daemon/report/permits.h"
#include "daemon/report/table.h"
#include "shm/cluster/host.h"

#include <stdlib.h>

enum {
    /* A page ends with the bucket that exceeds this or PAGE_BYTES. */
    PAGE_RECORDS = 1 << 16,
};

/* One line of the listing. */
struct lock {
    const struct record_copy *record;
    const void *name;
    struct identity client;
    struct ancestor parent;
    uint32_t position; /* in the queue, from 1; 0 if it has none */
    bool abandoned;
    const char *blocking_host; /* NULL unless it is a petition */
};

static void put_age(struct query *query, const struct record_copy *record)
{
    struct wait wait;

    if (record->state == RECORD_WAITING && wait_read(query->table, record->slot, &wait) &&
        wait.record == record->index)
        put_seconds(&query->out, "age_seconds", wait_age_ms(&wait));
    else
        put_hold_age(&query->out, record->since_s);
}

/* As hf_fence would say of a hold of a cluster key. */
static bool has_lapsed(const struct table *table, const struct record_copy *record)
{
    return record->term != 0 &&
           (!cluster_is_joined(table) || cluster_time_left_ns(table, record->term) == 0);
}

static void put_lock(struct query *query, const struct filter *filter, const struct lock *lock)
{
    const struct record_copy *record = lock->record;
    struct output *out = &query->out;
    bool mark = record->mode == MODE_MARK;

    if (!filter_takes_row(filter, lock->client.session, record->state == RECORD_WAITING) ||
        (!mark && lock->client.session == 0))
        return;
    put_open(out, NULL, '{');
    put_key(out, record->key, lock->name);
    put_string(out, "mode", mode_name(record->mode));
    put_bool(out, "granted", !mark && record->state != RECORD_WAITING);
    put_client(out, lock->client.session, lock->client.pid, lock->client.label);
    put_bool(out, "kept", client_is_kept(&lock->client));
    put_parent(out, lock->parent);
    put_age(query, record);
    put_nonzero(out, "position", lock->position);
    put_bool(out, "skipped", record->state == RECORD_WAITING && record->is_skipped);
    put_bool(out, "abandoned", lock->abandoned);
    if (key_is_cluster(record->key))
        put_bool(out, "lapsed", has_lapsed(query->table, record));
    if (lock->blocking_host != NULL)
        put_nonempty(out, "blocking_host", lock->blocking_host);
    put_close(out, '}');
}

struct lock_array {
    struct lock *items;
    size_t capacity;
};

static void put_bucket(struct query *query, const struct filter *filter,
                       const struct bucket_copy *copy, struct lock_array *locks)
{
    size_t count = 0;

    if (copy->count > locks->capacity) {
        free(locks->items);
        locks->items = calloc(2 * copy->count, sizeof *locks->items);
        locks->capacity = locks->items != NULL ? 2 * copy->count : 0;
        if (locks->items == NULL) {
            query_fail_memory(query);
            return;
        }
    }
    /* Identify every session first: writing may sleep, and a slot may be reused meanwhile. */
    for (size_t first = 0, end; first < copy->count; first = end) {
        struct lock lock = {.name = bucket_name(copy, &copy->records[first]),
                            .abandoned = copy->records[first].mode == MODE_MARK};

        end = bucket_key_end(copy, first);
        if (!filter_takes_key(filter, copy->records[first].key, lock.name))
            continue;
        for (size_t i = first; i < end; i++) {
            lock.record = &copy->records[i];
            lock.position += lock.record->state == RECORD_WAITING;
            if (lock.record->mode == MODE_MARK ||
                !client_read(query, lock.record->slot, &lock.client))
                lock.client = (struct identity){0};
            lock.parent = lock.client.session != 0 ? parent_read(query->table, lock.record->slot)
                                                   : (struct ancestor){0};
            locks->items[count++] = lock;
        }
    }
    for (size_t i = 0; i < count; i++)
        put_lock(query, filter, &locks->items[i]);
}

static void put_extensions(struct query *query, const struct filter *filter)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(query->table); slot++) {
        struct record_copy record;
        struct lock lock = {.record = &record, .parent = parent_read(query->table, slot)};

        if (extension_read(query->table, slot, &record) &&
            filter_takes_key(filter, record.key, NULL) && client_read(query, slot, &lock.client))
            put_lock(query, filter, &lock);
    }
}

/* A petition is a request that has no record yet. */
static void put_petitions(struct query *query, const struct filter *filter)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(query->table); slot++) {
        struct record_copy record = {.slot = slot, .state = RECORD_WAITING};
        struct host_wait wait;
        struct lock lock = {
            .record = &record, .name = wait.name, .blocking_host = wait.blocking_host};

        if (!host_wait_read(query->table, slot, &wait) ||
            !filter_takes_key(filter, wait.key, wait.name) ||
            !client_read(query, slot, &lock.client))
            continue;
        record.key = wait.key;
        record.mode = wait.mode;
        lock.parent = parent_read(query->table, slot);
        put_lock(query, filter, &lock);
    }
}

void report_locks(struct query *query)
{
    const struct table *table = query->table;
    struct filter filter;
    uint32_t bucket = page_start(query), end = table_buckets_used(table);
    struct semaphore_bucket semaphores = {0};
    struct bucket_copy copy = {0};
    struct lock_array locks = {0};
    struct bucket_set candidates = {0}; /* if the filter rules the others out */
    size_t records = 0;

    filter_read(query, &filter);
    if (filter.key.length > 0)
        bucket_set_of_text(query, &filter.key, &candidates);
    else if (filter.waiting)
        bucket_set_waited_for(query, &candidates);
    for (; bucket < end; bucket++) {
        if ((GET(*table_bucket(table, bucket)) & BUCKET_HEAD) == 0 ||
            (candidates.items != NULL && !bucket_set_has(&candidates, bucket)))
            continue;
        if (query->out.total >= PAGE_BYTES || records >= PAGE_RECORDS || !query_continues(query))
            break;
        if (bucket < table->bucket_count) {
            bucket_read(query, bucket, &copy);
            put_bucket(query, &filter, &copy, &locks);
            records += copy.count + 1;
        } else if (semaphores_read(query, bucket, &semaphores)) {
            permits_put(query, &filter, &semaphores);
            records += semaphores.member_count + 1;
        }
    }
    free(candidates.items);
    free(locks.items);
    bucket_copy_deinit(&copy);
    semaphore_bucket_deinit(&semaphores);
    if (bucket < end) {
        page_put_next(query, bucket);
    } else if (query_continues(query)) {
        put_petitions(query, &filter);
        put_extensions(query, &filter);
    }
}
