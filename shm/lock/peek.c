#include "shm/lock/peek.h"

#include "common/mode.h"
#include "shm/lock/bucket.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNLATCHED_TRIES = 4,
    /* A key has at most a list for each mode, of one record a session. Far beyond what is real. */
    MOST_RECORDS = 1 << 21,
    MOST_LISTS = 1 << 14,
};

enum walk {
    WALK_WHOLE,
    WALK_BROKEN,
    WALK_NO_MEMORY,
};

static _Thread_local sigjmp_buf *recovery;

void peek_recover(void)
{
    sigjmp_buf *target = recovery;

    recovery = NULL;
    if (target != NULL)
        siglongjmp(*target, 1);
}

static void recover_to(sigjmp_buf *target)
{
    atomic_signal_fence(memory_order_seq_cst);
    recovery = target;
    atomic_signal_fence(memory_order_seq_cst);
}

bool peek_guard(void (*read)(void *argument), void *argument)
{
    sigjmp_buf target;

    if (sigsetjmp(target, 0) != 0)
        return false;
    recover_to(&target);
    read(argument);
    recover_to(NULL);
    return true;
}

/* False if what is there cannot be a record. */
static bool copy_record(const struct table *table, uint32_t index, struct record_copy *out)
{
    const struct record *record = table_record(table, index);

    if (record == NULL)
        return false;
    out->state = ACQUIRE(record->state); /* pairs with the release that follows its filling */
    out->key = record_key(record);
    out->ticket = GET(record->ticket);
    out->ties = conflict_ties(table, out->key);
    out->index = index;
    out->since_s = GET(record->since_s);
    out->term = out->state == RECORD_GRANTED && key_is_cluster(out->key) ? record_term(record) : 0;
    out->slot = GET(record->slot);
    out->mode = GET(record->mode);
    out->robust = GET(record->robust);
    out->woken = GET(record->woken) != 0;
    out->is_skipped = record_is_skipped(record);
    return out->state != RECORD_FREE && out->state <= RECORD_CANCELED && out->mode <= MODE_LAST &&
           out->slot == chunk_owner(&table->record_pool, index / CHUNK_RECORDS) &&
           out->slot < table->slot_count;
}

bool record_peek(const struct table *table, uint32_t index, struct record_copy *out)
{
    sigjmp_buf target;
    bool copied;

    if (sigsetjmp(target, 0) != 0)
        return false;
    recover_to(&target);
    copied = copy_record(table, index, out);
    recover_to(NULL);
    return copied && out->state != RECORD_CANCELED;
}

size_t record_peek_name(const struct table *table, const struct record_copy *record, void *out,
                        size_t size)
{
    sigjmp_buf target;

    if (sigsetjmp(target, 0) != 0)
        return 0;
    recover_to(&target);

    size_t length = key_name_length(record->key) < size ? key_name_length(record->key) : size;
    bool copied = name_read(table, GET(table->records[record->index].name), out, length);

    recover_to(NULL);
    return copied ? length : 0;
}

/* The array, with room for needed items. NULL leaves it as it was. */
static void *with_room(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed > *capacity) {
        items = reallocarray(items, needed * 2, item_size);
        if (items != NULL)
            *capacity = needed * 2;
    }
    return items;
}

/* Gives a list's first record its group and name, shared with an earlier list of the same key. */
static enum walk identify(const struct table *table, struct bucket_copy *copy,
                          struct record_copy *first)
{
    size_t length = key_name_length(first->key);
    unsigned char *names =
        with_room(copy->names, &copy->names_capacity, copy->names_size + length + 1, 1);

    if (names == NULL)
        return WALK_NO_MEMORY;
    copy->names = names;
    if (!name_read(table, GET(table->records[first->index].name), names + copy->names_size, length))
        return WALK_BROKEN;
    for (size_t i = 0; i < copy->count; i++) {
        const struct record_copy *earlier_one = &copy->records[i];

        if (earlier_one->key.lo == first->key.lo && earlier_one->key.hi == first->key.hi &&
            memcmp(names + earlier_one->name_offset, names + copy->names_size, length) == 0) {
            first->group = earlier_one->group;
            first->name_offset = earlier_one->name_offset;
            return WALK_WHOLE;
        }
    }
    first->group = (uint32_t)copy->count;
    first->name_offset = (uint32_t)copy->names_size;
    copy->names_size += length;
    return WALK_WHOLE;
}

static enum walk walk_list(const struct table *table, const struct record_copy *first,
                           struct bucket_copy *copy)
{
    uint32_t index = first->index;

    for (uint32_t steps = 0; index != 0; steps++) {
        struct record_copy record = *first;
        struct record_copy *records =
            with_room(copy->records, &copy->capacity, copy->count + 1, sizeof record);

        if (records == NULL)
            return WALK_NO_MEMORY;
        copy->records = records;
        if (steps > 2 * table->slot_count || copy->count == MOST_RECORDS ||
            !copy_record(table, index, &record) || record.key.lo != first->key.lo ||
            record.key.hi != first->key.hi || record.mode != first->mode)
            return WALK_BROKEN;
        if (record.state != RECORD_CANCELED)
            records[copy->count++] = record;
        index = ACQUIRE(table->records[index].next); /* pairs with the commit in queue.c */
    }
    return WALK_WHOLE;
}

static enum walk walk_bucket(const struct table *table, uint32_t bucket, uint32_t head,
                             struct bucket_copy *copy)
{
    enum walk walk = WALK_WHOLE;

    copy->count = 0;
    copy->names_size = 0;
    for (uint32_t lists = 0; head != 0 && walk == WALK_WHOLE; lists++) {
        struct record_copy first;

        if (lists == MOST_LISTS || !copy_record(table, head, &first) ||
            key_bucket(table, first.key) != bucket)
            return WALK_BROKEN;
        walk = identify(table, copy, &first);
        if (walk == WALK_WHOLE)
            walk = walk_list(table, &first, copy);
        head = ACQUIRE(table->records[head].chain); /* pairs with the commit in queue.c */
    }
    return walk;
}

static enum walk walk_unlatched(const struct table *table, uint32_t bucket, uint64_t word,
                                struct bucket_copy *copy)
{
    sigjmp_buf target;
    enum walk walk;

    if (sigsetjmp(target, 0) != 0)
        return WALK_BROKEN;
    recover_to(&target);
    walk = walk_bucket(table, bucket, bucket_head(word), copy);
    recover_to(NULL);
    return walk;
}

static enum peek_result result_of(enum walk walk, enum peek_result if_whole,
                                  struct bucket_copy *copy)
{
    if (walk == WALK_WHOLE)
        return if_whole;
    copy->count = 0;
    return walk == WALK_NO_MEMORY ? PEEK_NO_MEMORY : PEEK_BLURRED;
}

enum peek_result bucket_peek(const struct agent *agent, uint32_t bucket, struct bucket_copy *copy)
{
    const struct table *table = agent->table;
    _Atomic uint64_t *word;
    struct latch latch;
    enum walk walk;

    if (bucket >= table->bucket_count) { /* a bucket of semaphores, which holds no lock */
        copy->count = 0;
        return PEEK_EXACT;
    }
    word = &table->buckets[bucket];
    for (int tries = 0; tries < UNLATCHED_TRIES; tries++) {
        uint64_t before = ACQUIRE(*word); /* pairs with latch_release and lock_take_solo */

        if (before & BUCKET_OWNER)
            continue;
        walk = walk_unlatched(table, bucket, before, copy);
        /* Pairs with the fences in try_take and lock_release_solo. */
        atomic_thread_fence(memory_order_acquire);
        if (walk != WALK_BROKEN && GET(*word) == before)
            return result_of(walk, PEEK_EXACT, copy);
    }
    if (!bucket_enter_by(&latch, agent, bucket, brief_deadline()))
        return result_of(walk_unlatched(table, bucket, ACQUIRE(*word), copy), PEEK_BLURRED, copy);
    walk = walk_bucket(table, bucket, latch.head, copy);
    if (walk == WALK_BROKEN)
        latch_fail(&latch, RETIRED_INCONSISTENT);
    bucket_leave(&latch);
    return result_of(walk, PEEK_EXACT, copy);
}

void bucket_copy_deinit(struct bucket_copy *copy)
{
    free(copy->records);
    free(copy->names);
    *copy = (struct bucket_copy){0};
}
