#include "shm/semaphore/peek.h"

#include "shm/lock/bucket.h"
#include "shm/semaphore/bucket.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNLATCHED_TRIES = 4,
    MOST_LISTS = 1 << 14, /* in one bucket; a full table averages 64 */
};

/* One try at copying a bucket. */
struct reading {
    const struct table *table;
    uint32_t bucket, head;
    struct semaphore_bucket *copy;
    bool is_whole, lacks_memory;
};

/* Copies a record, and returns its state, or RECORD_FREE if it cannot be one of that mode. */
static uint8_t copy_member(const struct table *table, uint32_t index, unsigned mode,
                           struct semaphore_member *out)
{
    const struct semaphore_record *record = semaphore_record(table_record(table, index));
    uint8_t state;

    if (record == NULL)
        return RECORD_FREE;
    state = ACQUIRE(record->state); /* pairs with the release that follows its filling */
    *out = (struct semaphore_member){.index = index,
                                     .slot = GET(record->slot),
                                     .since_s = GET(record->since_s),
                                     .limit = semaphore_record_limit(record)};
    if (mode == MODE_PERMIT) {
        out->permit = GET(record->permit);
    } else {
        out->count = GET(record->count);
        out->is_woken = GET(record->woken) != WAKE_NONE;
        out->is_skipped = GET(record->woken) == WAKE_SKIPPED;
    }
    if (GET(record->mode) != mode || out->slot >= table->slot_count ||
        (mode == MODE_REQUEST && out->count - 1 >= out->limit))
        return RECORD_FREE;
    return state;
}

/* Makes room for needed items in an array, which stays as it is if there is no memory. */
static bool reserve(struct reading *reading, void *array, size_t *capacity, size_t needed,
                    size_t item_size)
{
    void *items;

    if (needed <= *capacity)
        return true;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, 2 * needed, item_size);
    reading->lacks_memory = items == NULL;
    if (items != NULL) {
        memcpy(array, &items, sizeof items);
        *capacity = 2 * needed;
    }
    return items != NULL;
}

static bool copy_list(struct reading *reading, uint32_t index, unsigned mode, size_t *count)
{
    struct semaphore_bucket *copy = reading->copy;

    for (uint32_t steps = 0; index != 0; steps++) {
        uint8_t state;

        if (steps == PERMIT_LIMIT || !reserve(reading, &copy->members, &copy->member_capacity,
                                              copy->member_count + 1, sizeof *copy->members))
            return false;
        state = copy_member(reading->table, index, mode, &copy->members[copy->member_count]);
        if (state == (mode == MODE_PERMIT ? RECORD_GRANTED : RECORD_WAITING)) {
            copy->member_count++;
            ++*count;
        } else if (state != RECORD_CANCELED) {
            return false;
        }
        index = ACQUIRE(reading->table->records[index].next); /* pairs with the commit in list.c */
    }
    return true;
}

/* The first record of the other list of the same semaphore, or 0. */
static uint32_t other_list(const struct reading *reading, const struct record *first)
{
    struct key key = record_key(first);
    const struct record *other;

    for (uint32_t index = reading->head, lists = 0;
         lists < MOST_LISTS && (other = table_record(reading->table, index)) != NULL; lists++) {
        if (other != first && GET(other->key_lo) == key.lo && GET(other->key_hi) == key.hi &&
            name_cells_equal(reading->table, GET(other->name), GET(first->name),
                             key_name_length(key)))
            return index;
        index = ACQUIRE(other->chain); /* pairs with the commit in list.c */
    }
    return 0;
}

/* A semaphore with both lists is copied when the one of permits is met. */
static bool copy_semaphore(struct reading *reading, uint32_t index, const struct record *first)
{
    struct semaphore_bucket *copy = reading->copy;
    struct semaphore_copy found = {record_key(first), copy->names_size, copy->member_count, 0, 0};
    size_t length = key_name_length(found.key);
    bool has_holders = GET(first->mode) == MODE_PERMIT;
    uint32_t other = other_list(reading, first);

    if (!has_holders && other != 0)
        return true;
    if (semaphore_bucket_of(reading->table, found.key) != reading->bucket ||
        !reserve(reading, &copy->semaphores, &copy->capacity, copy->count + 1, sizeof found) ||
        !reserve(reading, &copy->names, &copy->names_capacity, copy->names_size + length + 1, 1) ||
        !name_read(reading->table, GET(first->name), copy->names + copy->names_size, length) ||
        !copy_list(reading, has_holders ? index : 0, MODE_PERMIT, &found.holder_count) ||
        !copy_list(reading, has_holders ? other : index, MODE_REQUEST, &found.waiter_count))
        return false;
    copy->names_size += length;
    if (found.holder_count + found.waiter_count > 0)
        copy->semaphores[copy->count++] = found;
    return true;
}

static void copy_bucket(void *argument)
{
    struct reading *reading = argument;

    reading->is_whole = false;
    reading->copy->count = reading->copy->member_count = reading->copy->names_size = 0;
    for (uint32_t index = reading->head, lists = 0; index != 0; lists++) {
        const struct record *first = table_record(reading->table, index);

        if (first == NULL || lists == MOST_LISTS || !copy_semaphore(reading, index, first))
            return;
        index = ACQUIRE(first->chain); /* pairs with the commit in list.c */
    }
    reading->is_whole = true;
}

static enum peek_result conclude(const struct reading *reading, enum peek_result if_whole)
{
    if (reading->is_whole)
        return if_whole;
    reading->copy->count = reading->copy->member_count = 0;
    return reading->lacks_memory ? PEEK_NO_MEMORY : PEEK_BLURRED;
}

enum peek_result semaphore_peek(const struct agent *agent, uint32_t bucket,
                                struct semaphore_bucket *copy)
{
    struct reading reading = {.table = agent->table, .bucket = bucket, .copy = copy};
    _Atomic uint64_t *word = table_bucket(agent->table, bucket);
    struct latch latch;

    for (int tries = 0; tries < UNLATCHED_TRIES; tries++) {
        uint64_t before = ACQUIRE(*word); /* pairs with latch_release and lock_take_solo */

        reading.head = bucket_head(before);
        if ((before & BUCKET_OWNER) || !peek_guard(copy_bucket, &reading))
            continue;
        /* Pairs with the fences in try_take and lock_release_solo. */
        atomic_thread_fence(memory_order_acquire);
        if (reading.lacks_memory || (reading.is_whole && GET(*word) == before))
            return conclude(&reading, PEEK_EXACT);
    }
    if (!semaphore_enter_by(&latch, agent, bucket, brief_deadline())) {
        reading.head = bucket_head(ACQUIRE(*word));
        peek_guard(copy_bucket, &reading);
        return conclude(&reading, PEEK_BLURRED);
    }
    reading.head = latch.head;
    copy_bucket(&reading);
    if (!reading.is_whole && !reading.lacks_memory)
        latch_fail(&latch, RETIRED_INCONSISTENT);
    semaphore_leave(&latch);
    return conclude(&reading, PEEK_EXACT);
}

void semaphore_bucket_deinit(struct semaphore_bucket *copy)
{
    free(copy->semaphores);
    free(copy->members);
    free(copy->names);
    *copy = (struct semaphore_bucket){0};
}

struct request_reading {
    const struct table *table;
    uint32_t index;
    struct semaphore_member *member;
    struct semaphore_wanted *wanted; /* may be NULL */
    bool is_waiting;
};

static void copy_request(void *argument)
{
    struct request_reading *reading = argument;
    struct semaphore_wanted *wanted = reading->wanted;
    const struct record *record;

    reading->is_waiting = copy_member(reading->table, reading->index, MODE_REQUEST,
                                      reading->member) == RECORD_WAITING;
    if (!reading->is_waiting || wanted == NULL)
        return;
    record = &reading->table->records[reading->index];
    wanted->key = record_key(record);
    wanted->limit = reading->member->limit;
    wanted->count = reading->member->count;
    wanted->is_woken = reading->member->is_woken;
    reading->is_waiting =
        name_read(reading->table, GET(record->name), wanted->name, key_name_length(wanted->key));
}

bool semaphore_peek_waiter(const struct table *table, uint32_t index, struct semaphore_member *out)
{
    struct request_reading reading = {table, index, out, NULL, false};

    return peek_guard(copy_request, &reading) && reading.is_waiting;
}

bool semaphore_peek_request(const struct table *table, uint32_t index, struct semaphore_wanted *out)
{
    struct semaphore_member member;
    struct request_reading reading = {table, index, &member, out, false};

    return peek_guard(copy_request, &reading) && reading.is_waiting;
}
