#include "daemon/report/semaphores.h"

bool semaphores_read(struct query *query, uint32_t bucket, struct semaphore_bucket *copy)
{
    if (bucket >= table_buckets_used(query->table) ||
        semaphore_bucket_is_empty(query->table, bucket))
        return false;
    if (semaphore_peek(query->context->agent, bucket, copy) != PEEK_NO_MEMORY)
        return true;
    query_fail_memory(query);
    return false;
}

const void *semaphore_copy_name(const struct semaphore_bucket *copy,
                                const struct semaphore_copy *semaphore)
{
    size_t length = key_name_length(semaphore->key);

    if (length == 0 || semaphore->name_offset + length > copy->names_size)
        return NULL;
    return copy->names + semaphore->name_offset;
}

void semaphores_count(struct query *query, struct semaphore_totals *out, uint32_t *held)
{
    const struct table *table = query->table;
    uint32_t end = table_buckets_used(table);
    struct semaphore_bucket copy = {0};

    *out = (struct semaphore_totals){0};
    for (uint32_t bucket = table->bucket_count; bucket < end; bucket++) {
        if (semaphore_bucket_is_empty(table, bucket) || !semaphores_read(query, bucket, &copy))
            continue;
        out->semaphores += copy.count;
        for (size_t i = 0; i < copy.count; i++) {
            const struct semaphore_copy *semaphore = &copy.semaphores[i];

            out->permits += semaphore->holder_count;
            out->waiters += semaphore->waiter_count;
            for (size_t j = 0; j < semaphore->holder_count; j++)
                out->holders += held[copy.members[semaphore->first + j].slot]++ == 0;
        }
    }
    semaphore_bucket_deinit(&copy);
}
