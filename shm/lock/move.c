#include "shm/lock/move.h"

#include "shm/lock/bucket.h"
#include "shm/lock/lock.h"
#include "shm/lock/queue.h"

#include <string.h>

/* Long enough for a latch's owner that was only preempted. */
#define LATCH_WAIT_MS 10

static bool enter_bucket_of(struct latch *latch, const struct agent *agent,
                            const struct record *record)
{
    struct deadline deadline = {.timeout_ms = LATCH_WAIT_MS};

    return bucket_enter(latch, agent, key_bucket(agent->table, record_key(record)), &deadline) ==
           LATCH_TAKEN;
}

/*
 * If the session is killed in here, one of the two records holds the key at every moment:
 *
 *   1. the new record is linked while it is CANCELED, so a repair would simply drop it;
 *   2. it takes the old one's state, after which the reaper releases both;
 *   3. the old one is CANCELED and unlinked.
 */
static void replace(struct latch *latch, uint32_t from, uint32_t to, uint8_t state)
{
    const struct record *old = latch_record(latch, from);
    struct record *new = latch_record(latch, to);
    struct queue queue;

    queue_of_record(&queue, latch, old);
    SET(new->since_s, GET(old->since_s));
    SET(new->token, GET(old->token));
    SET(new->term, GET(old->term));
    SET(new->has_term, GET(old->has_term));
    RELEASE(new->state, RECORD_CANCELED); /* after the key, for the reaper */
    queue_add_holder(&queue, to);
    SET(new->robust, GET(old->robust));
    RELEASE(new->state, state); /* after the link, for the reaper */
    IN_CASE_OF_DEATH();
    queue_remove(&queue, from);
}

bool move_record(const struct agent *agent, uint32_t from, uint32_t to)
{
    const struct record *old = &agent->table->records[from];
    struct record *new = &agent->table->records[to];
    struct latch latch;
    uint8_t state;

    record_fill(new, record_key(old), GET(old->mode));
    SET(new->name, GET(old->name));
    if (!enter_bucket_of(&latch, agent, old))
        return false;
    state = GET(old->state);
    if (state == RECORD_GRANTED || state == RECORD_FAST)
        replace(&latch, from, to, state);
    else
        lock_release_locked(&latch, from);
    bucket_leave(&latch);
    return latch.steps_left > 0;
}

/* Each cell is swapped by one store, so the name is whole at every moment. */
void move_name_locked(struct latch *latch, uint32_t index, uint32_t first_moved, uint32_t *cells)
{
    struct name_cell *names = latch->table->names;
    struct record *record = &latch->table->records[index];
    _Atomic uint32_t *link = &record->name;

    for (uint32_t left = name_cell_count(key_name_length(record_key(record))); left > 0; left--) {
        uint32_t cell = GET(*link);

        if (cell >= first_moved) {
            uint32_t copy = *cells;

            memcpy(names[copy].bytes, names[cell].bytes, NAME_CELL_BYTES);
            SET(names[copy].next, GET(names[cell].next));
            RELEASE(*link, copy); /* after the copy, for a repair and for peek.c */
            *cells++ = cell;
            cell = copy;
        }
        link = &names[cell].next;
    }
}

bool move_name(const struct agent *agent, uint32_t index, uint32_t first_moved, uint32_t *cells)
{
    struct latch latch;

    if (!enter_bucket_of(&latch, agent, &agent->table->records[index]))
        return false;
    move_name_locked(&latch, index, first_moved, cells);
    bucket_leave(&latch);
    return true;
}
