#include "shm/verify/inspection.h"

#include "shm/semaphore/record.h"

bool inspection_flag(struct inspection *in, uint32_t index, const char *problem)
{
    if (in->problem == NULL) {
        in->problem = problem;
        in->culprit = index;
    }
    return false;
}

bool records_have_same_key(const struct table *table, const struct record *a,
                           const struct record *b)
{
    struct key key = record_key(a);

    return key.lo == GET(b->key_lo) && key.hi == GET(b->key_hi) &&
           name_cells_equal(table, GET(a->name), GET(b->name), key_name_length(key));
}

static const char *name_problem(const struct table *table, const struct record *record)
{
    struct key key = record_key(record);
    size_t length = key_name_length(key);
    unsigned char name[NAME_MAX_BYTES];
    uint32_t cell = GET(record->name);
    struct key hashed;

    for (uint32_t left = name_cell_count(length); left > 0; left--) {
        uint32_t owner = chunk_owner(&table->name_pool, cell / CHUNK_NAME_CELLS);

        if (owner == 0 || owner != GET(record->slot))
            return "its name lies outside its session's chunks";
        cell = GET(table->names[cell].next);
    }
    if (length == 0 || !name_read(table, GET(record->name), name, length))
        return "its name has an impossible length";
    hashed = key_is_cluster(key) ? key_of_cluster_name(table, name, length)
                                 : key_of_name(table, name, length);
    return hashed.lo == key.lo && hashed.hi == key.hi ? NULL : "its name does not match its hash";
}

const char *inspection_record_problem(const struct inspection *in, uint32_t index)
{
    const struct table *table = in->table;
    const struct record *record = &table->records[index];
    struct key key = record_key(record);
    uint32_t slot = GET(record->slot);
    uint8_t state = GET(record->state);
    bool is_mark = GET(record->mode) == MODE_MARK;

    if (state == RECORD_FREE || state > RECORD_CANCELED)
        return "it is linked, but free or in no known state";
    if (slot >= table->slot_count ||
        slot != chunk_owner(&table->record_pool, index / CHUNK_RECORDS))
        return "it names a slot that does not own its chunk";
    if (slot == MARK_STORE_SLOT ? !is_mark : GET(table->slots[slot].state) == SLOT_FREE)
        return "it belongs to no session";
    if (is_mark && state != RECORD_GRANTED && state != RECORD_CANCELED)
        return "it is a mark in the state of a lock";
    if (key_kind(key) < KEY_NAME || key_kind(key) > KEY_XID)
        return "its key is of no known kind";
    if (key_is_cluster(key) &&
        (key_name_length(key) > CLUSTER_NAME_MAX || is_mark || GET(record->robust) ||
         state == RECORD_FAST || state == RECORD_CACHED))
        return "it is a cluster key, but too long, robust, a mark or cached";
    if (record_bucket(table, record) != in->bucket)
        return "its key belongs in another bucket";
    return key_kind(key) == KEY_NAME ? name_problem(table, record) : NULL;
}

bool inspection_is_announced(const struct inspection *in, uint32_t index)
{
    const struct record *waiter = &in->table->records[index];
    const struct slot *owner = &in->table->slots[GET(waiter->slot) % in->table->slot_count];

    /* If this sees the wait's end, the state has changed. Pairs with the fence in wait_end. */
    return (ACQUIRE(owner->wait_record) == index && ACQUIRE(owner->wait_bucket) == in->bucket) ||
           GET(waiter->state) != RECORD_WAITING;
}

/* Stores the first record of each list, and returns how many there are. */
static size_t read_chain(struct inspection *in, uint32_t firsts[INSPECTED_LISTS_MAX])
{
    size_t count = 0;

    for (uint32_t index = bucket_head(in->word); index != 0; count++) {
        const struct record *first = table_record(in->table, index);
        uint32_t before = count > 0 ? firsts[count - 1] : 0;

        if (first == NULL)
            return inspection_flag(in, before, "its chain leads nowhere");
        if (count > 0 && index == firsts[count / 2])
            return inspection_flag(in, before, "its chain has no end");
        in->has_too_many_lists = count == INSPECTED_LISTS_MAX;
        if (in->has_too_many_lists)
            return 0;
        firsts[count] = index;
        index = ACQUIRE(first->chain); /* pairs with the commit in queue.c */
    }
    return count;
}

void inspection_walk(struct inspection *in, key_inspector *inspect)
{
    uint32_t firsts[INSPECTED_LISTS_MAX];
    size_t count;

    in->problem = NULL;
    in->records = 0;
    in->has_too_many_lists = false;
    count = read_chain(in, firsts);
    for (size_t i = 0; i < count; i++)
        if (firsts[i] != 0 && !inspect(in, firsts + i, count - i))
            return;
    if (count > 0 && (in->records == 1) != ((in->word & BUCKET_SOLO) != 0))
        inspection_flag(in, bucket_head(in->word), "the bucket's solo bit is wrong");
}
