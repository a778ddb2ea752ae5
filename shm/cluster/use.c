#include "shm/cluster/use.h"

#include "shm/cluster/layout.h"
#include "shm/lock/blocker.h"
#include "shm/lock/bucket.h"

bool use_has_lapsed(const struct table *table, const struct record_copy *record)
{
    return record->term != 0 && cluster_is_in_use(table) && record->term != cluster_term(table);
}

static void add_use(const struct queue *queue, unsigned mode, struct key_use *out)
{
    uint32_t term = cluster_term(queue->latch->table);
    unsigned bit = mode_bit(mode);

    for (uint32_t index = queue->first[mode]; index != 0 && !(out->held & out->awaited & bit);) {
        const struct record *record = queue_record(queue, index);
        uint8_t state = ACQUIRE(record->state); /* pairs with the CAS in lock_release */
        uint32_t its_term = state == RECORD_GRANTED ? record_term(record) : 0;

        if (its_term == term)
            out->held |= bit;
        else if (its_term == 0 && conflict_counts(state, record_is_skipped(record)))
            out->awaited |= bit;
        index = GET(record->next);
    }
}

/*
 * This takes the latch, since its answer can give the key to another host. bucket_peek can miss a
 * hold if the caller is stopped until the bucket's version has wrapped around.
 */
bool tenure_use(const struct agent *agent, uint32_t index, struct key_use *out)
{
    const struct table *table = agent->table;
    struct tenure_copy copy;
    struct latch latch;
    struct queue queue;
    struct key key;
    uint32_t bucket;

    *out = (struct key_use){0};
    if (!tenure_read(table, index, &copy))
        return false;
    key = key_of_cluster_name(table, copy.name, copy.name_length);
    bucket = key_bucket(table, key);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with tenure_report_release */
    /* Acquires the guarded work from latch_release and lock_release_solo. */
    if (ACQUIRE(table->buckets[bucket]) & (BUCKET_HEAD | BUCKET_OWNER)) {
        if (!bucket_enter_by(&latch, agent, bucket, brief_deadline()))
            return false;
        queue_of_key(&queue, &latch, key, copy.name);
        for (unsigned modes = queue.modes; modes != 0; modes &= modes - 1)
            add_use(&queue, mode_lowest(modes), out);
        bucket_leave(&latch);
    }
    return !table_is_retired(table);
}

static const struct ancestor *find_ancestor(const struct ancestry *ancestry, uint32_t slot)
{
    for (uint32_t i = 0; i < ancestry->count; i++)
        if (ancestry->ancestors[i].slot == slot)
            return &ancestry->ancestors[i];
    return NULL;
}

static enum heritage find_heritage(const struct queue *queue, unsigned wanted)
{
    const struct agent *agent = queue->latch->agent;
    struct ancestry ancestry;
    bool holds = false;
    bool blocks = false;

    nest_ancestry(agent->table, agent->index, &ancestry);
    for (unsigned modes = queue->modes; modes != 0; modes &= modes - 1) {
        unsigned mode = mode_lowest(modes);
        uint32_t end = queue_first_waiter(queue, mode);

        for (uint32_t index = queue->first[mode]; index != 0 && index != end;) {
            const struct record *hold = queue_record(queue, index);
            const struct ancestor *ancestor = find_ancestor(&ancestry, GET(hold->slot));

            index = GET(hold->next);
            if (ancestor == NULL || GET(hold->state) != RECORD_GRANTED)
                continue;
            if (conflict_among(wanted, mode_bit(mode)) == 0)
                holds |= record_term(hold) == cluster_term(agent->table);
            else if (ancestor->is_detached)
                blocks = true;
            else if (!nest_has_ended(agent, ancestor->slot, ancestor->session))
                return HERITAGE_EXEMPTION;
        }
    }
    return holds && !blocks ? HERITAGE_HOLDS : HERITAGE_NONE;
}

enum latch_result use_by_ancestors(const struct agent *agent, uint32_t index,
                                   struct deadline *deadline, enum heritage *out)
{
    const struct record *record = &agent->table->records[index];
    uint32_t bucket = key_bucket(agent->table, record_key(record));
    /* Acquires from an ancestor's release, so that its token comes before the session's. */
    uint64_t word = ACQUIRE(agent->table->buckets[bucket]);
    enum latch_result entered;
    struct latch latch;
    struct queue queue;

    *out = HERITAGE_NONE;
    if (bucket_head(word) == 0 || (bucket_head(word) == index && (word & BUCKET_SOLO)))
        return LATCH_TAKEN;
    entered = bucket_enter(&latch, agent, bucket, deadline);
    if (entered != LATCH_TAKEN)
        return entered;
    queue_of_record(&queue, &latch, record);
    *out = find_heritage(&queue, GET(record->mode));
    bucket_leave(&latch);
    return latch.steps_left > 0 ? LATCH_TAKEN : LATCH_LOST;
}

bool petition_blockers(const struct agent *agent, const struct wait *wait, int64_t deadline_ns,
                       struct slot_set *blockers)
{
    const struct table *table = agent->table;
    struct petition_copy petition;
    struct contender request = {.ticket = UINT64_MAX, .ties = table, .slot = wait->slot};
    struct latch latch;
    struct queue queue;
    struct key key;

    if (!petition_read(table, wait->slot, &petition) || petition.id.serial != wait->serial)
        return true;
    key = key_of_cluster_name(table, petition.names, petition.lengths[0]);
    request.mode = (uint8_t)petition.mode;
    if (!bucket_enter_by(&latch, agent, key_bucket(table, key), deadline_ns))
        return false;
    queue_of_key(&queue, &latch, key, petition.names);
    for (unsigned modes = conflict_among(request.mode, queue.modes); modes != 0;
         modes &= modes - 1) {
        for (uint32_t index = queue.first[mode_lowest(modes)]; index != 0;) {
            const struct record *record = queue_record(&queue, index);
            struct contender other = record_contender(&latch, record);

            /* A holder will go ahead of the waiters. */
            if (conflict_blocks(other, request) && other.slot < table->slot_count &&
                !(petition.is_holder && other.state == RECORD_WAITING))
                blockers->words[other.slot / 64] |= UINT64_C(1) << other.slot % 64;
            index = GET(record->next);
        }
    }
    bucket_leave(&latch);
    return true;
}
