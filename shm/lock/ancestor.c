#include "shm/lock/ancestor.h"

#include "shm/lock/blocker.h"

enum {
    /*
     * Every waiter plans its polls at each regular check, so that reads only this many waiters, and
     * as many holders of each mode. A waiter that is behind more has time to notice at a later one.
     */
    RECORDS_SEARCHED = 32,
    /* Polling adds an eighth to a wait at most, within the two limits below. */
    POLLS_PER_WAIT = 8,
};

#define SHORTEST_POLL_NS MILLISECOND_NS
#define LONGEST_POLL_NS (20 * MILLISECOND_NS)

/* A session whose holds can move a request ahead: its own, or an ancestor. */
struct patron {
    uint32_t slot;
    unsigned modes;
    bool is_detached;
};

struct patrons {
    uint32_t count;
    unsigned modes; /* of all of them */
    struct patron list[1 + NEST_DEPTH_MAX];
};

static bool is_of_old_library(const struct table *table, uint32_t slot)
{
    return slot < table->slot_count &&
           GET(table->slots[slot].new_library) != GET(table->slots[slot].session);
}

/* Adds the request's ancestors, with those of their holds that are not in its way. */
static void add_ancestors(const struct queue *queue, struct contender request, uint32_t most,
                          struct patrons *patrons, struct precedence *precedence)
{
    struct ancestry ancestry;
    struct patron *added = &patrons->list[patrons->count];

    nest_ancestry(request.ties, request.slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count; i++)
        added[i] = (struct patron){.slot = ancestry.ancestors[i].slot,
                                   .is_detached = ancestry.ancestors[i].is_detached};
    patrons->count += ancestry.count;
    for (unsigned modes = queue->modes; modes != 0; modes &= modes - 1) {
        unsigned mode = mode_lowest(modes);
        uint32_t end = queue_first_waiter(queue, mode);

        for (uint32_t index = queue->first[mode], left = most;
             index != 0 && index != end && left > 0; left--) {
            const struct record *record = queue_record(queue, index);
            struct contender hold = record_contender(queue->latch, record);

            index = GET(record->next);
            if (!conflict_counts(hold.state, false))
                continue;
            precedence->is_beside_old |= is_of_old_library(request.ties, hold.slot);
            for (uint32_t i = 0; i < ancestry.count; i++) {
                if (added[i].slot == hold.slot && !conflict_blocks(hold, request)) {
                    added[i].modes |= mode_bit(mode);
                    patrons->modes |= mode_bit(mode);
                    precedence->has_ancestor_hold = true;
                }
            }
        }
    }
}

static unsigned conflicts_of_set(unsigned modes)
{
    unsigned conflicts = 0;

    for (; modes != 0; modes &= modes - 1)
        conflicts |= conflict_among(mode_lowest(modes), ALL_MODES);
    return conflicts;
}

/* The first of the patrons whose holds block a waiter, or NULL. */
static const struct patron *find_blocking(const struct patrons *patrons, struct contender waiter)
{
    for (const struct patron *it = patrons->list; it < patrons->list + patrons->count; it++)
        if (conflict_among(waiter.mode, it->modes) != 0 &&
            conflict_with_holder(waiter.ties, it->slot, waiter.slot))
            return it;
    return NULL;
}

/*
 * Reads at most so many waiters, and so many holders of each mode. A skipped waiter counts here,
 * for it keeps its place and may return at any time.
 */
static struct precedence find_precedence(const struct queue *queue, struct contender request,
                                         unsigned held, uint32_t most)
{
    struct precedence precedence = {0};
    struct patrons patrons;
    struct queue_walk walk;

    patrons.count = 1;
    patrons.modes = held;
    patrons.list[0] = (struct patron){.slot = request.slot, .modes = held};
    if (ancestor_matters(request))
        add_ancestors(queue, request, most, &patrons, &precedence);
    if (patrons.modes == 0)
        return precedence;
    queue_walk_start(&walk, queue, conflicts_of_set(patrons.modes));
    for (uint32_t index; most > 0 && (index = queue_walk_next(&walk, queue)) != 0; most--) {
        struct contender waiter = record_contender(queue->latch, queue_record(queue, index));
        const struct patron *patron = find_blocking(&patrons, waiter);

        if (waiter.ticket >= request.ticket)
            break;
        if (patron != NULL && precedence.grant_before == 0)
            precedence.grant_before = index;
        if (patron != NULL && !patron->is_detached) {
            precedence.queue_before = index;
            break;
        }
        /* The detached come last, so if the parent is one, only the session's own holds remain. */
        if (patron != NULL && held == 0 && patrons.list[1].is_detached)
            break;
    }
    return precedence;
}

struct precedence ancestor_precedence(const struct queue *queue, struct contender request,
                                      unsigned held)
{
    return find_precedence(queue, request, held, UINT32_MAX);
}

bool ancestor_allows_grant(const struct queue *queue, struct contender request, unsigned held)
{
    struct precedence precedence;
    uint32_t rival;

    if (blocker_holder(queue, request.mode, request.slot) != 0)
        return false;
    rival = blocker_waiter(queue, request.mode, request.ticket);
    /* The waiters behind the rival cannot change the answer, so the search ends there. */
    request.ticket = GET(queue_record(queue, rival)->ticket) + 1;
    precedence = ancestor_precedence(queue, request, held);
    return precedence_overtakes(queue, &precedence, rival);
}

static bool is_behind_old_waiter(const struct queue *queue, struct contender request)
{
    struct queue_walk walk;

    queue_walk_start(&walk, queue, ALL_MODES);
    for (unsigned count = 0; count < RECORDS_SEARCHED; count++) {
        uint32_t index = queue_walk_next(&walk, queue);

        if (index == 0 || GET(queue_record(queue, index)->ticket) >= request.ticket)
            break;
        if (is_of_old_library(request.ties, GET(queue_record(queue, index)->slot)))
            return true;
    }
    return false;
}

/* It may wait for another key of the bucket, which costs only some needless polls. */
static bool has_waiting_ancestor(const struct queue *queue, struct contender request)
{
    struct ancestry ancestry;

    nest_ancestry(request.ties, request.slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count; i++) {
        const struct slot *slot = &request.ties->slots[ancestry.ancestors[i].slot];

        if (GET(slot->state) == SLOT_LIVE && GET(slot->wait_record) != 0 &&
            GET(slot->wait_bucket) == queue->latch->bucket)
            return true;
    }
    return false;
}

int64_t ancestor_poll_time(const struct queue *queue, struct contender request, unsigned held)
{
    struct precedence precedence = find_precedence(queue, request, held, RECORDS_SEARCHED);
    int64_t now_ns;
    int64_t pause_ns;

    if (precedence.grant_before == 0 && !has_waiting_ancestor(queue, request) &&
        !(precedence.has_ancestor_hold &&
          (precedence.is_beside_old || is_behind_old_waiter(queue, request))))
        return NO_DEADLINE;
    now_ns = clock_now_ns();
    pause_ns = (now_ns - GET(queue->latch->agent->slot->wait_since_ns)) / POLLS_PER_WAIT;
    return now_ns +
           earlier(pause_ns > SHORTEST_POLL_NS ? pause_ns : SHORTEST_POLL_NS, LONGEST_POLL_NS);
}
