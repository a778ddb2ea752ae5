/*
 * A bucket's latch, which names its owner and so survives it: whoever finds the owner dead takes
 * the latch over. Use it through bucket.h, which then repairs the bucket. An agent has one latch at
 * a time.
 */
#ifndef SHM_LOCK_LATCH_H
#define SHM_LOCK_LATCH_H

#include "shm/core/futex.h"
#include "shm/core/table.h"

enum {
    LATCH_WAKES = 16
};

struct latch {
    const struct agent *agent;
    const struct table *table;
    _Atomic uint64_t *word;
    uint32_t bucket;
    uint32_t head;
    uint32_t steps_left; /* bounds every walk, together */
    uint32_t wake_count;
    uint16_t wakes[LATCH_WAKES];
    struct record nothing; /* stands in for any record once the table has proved corrupt */
};

enum latch_result {
    LATCH_TAKEN,
    LATCH_TAKEN_OVER, /* from the dead, so the bucket needs repair */
    LATCH_TIMEOUT,
    LATCH_CANCELED,
    LATCH_LOST, /* the table is retired */
};

static inline uint32_t bucket_head(uint64_t word)
{
    return (uint32_t)((word & BUCKET_HEAD) >> BUCKET_HEAD_SHIFT);
}

/* Notes the bucket for the reaper. The release keeps it after the last step in the one before. */
static inline void agent_note_bucket(const struct agent *agent, uint32_t bucket)
{
    RELEASE(agent->slot->bucket, bucket);
    IN_CASE_OF_DEATH();
}

enum latch_result latch_acquire(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                struct deadline *deadline);

/* Unlatches and does the wake-ups. Or, if a recheck was asked for, keeps the latch and says no. */
bool latch_release(struct latch *latch);

/* Has the present owner repair the bucket before it unlatches. False if there is no owner. */
bool latch_ask_recheck(const struct table *table, uint32_t bucket);

/* Commits a new first list. */
void latch_set_head(struct latch *latch, uint32_t head);

/* Wakes a slot after unlatching. */
void latch_wake_later(struct latch *latch, uint32_t slot);

/* Retires the table. From then on latch_record gives a record with no links, so walks end. */
struct record *latch_fail(struct latch *latch, enum retirement reason);

/* The record at an index that came from the bucket. */
static inline struct record *latch_record(struct latch *latch, uint32_t index)
{
    struct record *record = table_record(latch->table, index);

    if (record == NULL || latch->steps_left == 0)
        return latch_fail(latch, record == NULL ? RETIRED_BAD_INDEX : RETIRED_ENDLESS_WALK);
    latch->steps_left--;
    return record;
}

#endif
