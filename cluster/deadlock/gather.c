#include "cluster/deadlock/gather.h"

#include "common/clock.h"
#include "daemon/deadlock/mixed/capture.h"
#include "daemon/deadlock/text.h"
#include "shm/cluster/petition.h"
#include "shm/cluster/use.h"
#include "shm/semaphore/wait.h"

/* A slot's wait, from when it was first seen. */
struct sighting {
    uint64_t session, serial;
    int64_t since_ns; /* on cluster_clock_ns */
    int64_t since_us; /* of a petition, on the wall clock, which may be set meanwhile */
    bool is_petition; /* that counts now */
};

/* A reason to report a cluster key: a petition, or else a recall. */
struct interest {
    unsigned char *name;
    uint32_t length;
    uint32_t slot; /* of the petition, or 0 */
    uint8_t mode;
};

struct gather {
    const struct keeper *keeper;
    const struct table *table;
    struct capture capture;
    struct mixed_capture mixed;
    struct sighting *sightings; /* by slot */
    struct petition_copy petition;
    struct key_entries entries;
    ARRAY(struct interest) interests;
    struct report *out;
};

struct gather *gather_new(const struct keeper *keeper)
{
    const struct agent *agent = view_options(keeper)->agent;
    struct gather *gather = calloc(1, sizeof *gather);

    if (gather == NULL)
        return NULL;
    gather->keeper = keeper;
    gather->table = agent->table;
    gather->sightings = calloc(agent->table->slot_count, sizeof *gather->sightings);
    if (capture_init(&gather->capture, agent) &&
        mixed_capture_init(&gather->mixed, &gather->capture) && gather->sightings != NULL)
        return gather;
    gather_free(gather);
    return NULL;
}

void gather_free(struct gather *gather)
{
    if (gather == NULL)
        return;
    mixed_capture_deinit(&gather->mixed);
    capture_deinit(&gather->capture);
    free(gather->sightings);
    free(gather->interests.at);
    free(gather);
}

/* Into gather->petition. False unless the wait goes on, and could do so for long. */
static bool read_petition(struct gather *gather, const struct wait *wait)
{
    struct petition_copy *petition = &gather->petition;

    return petition_read(gather->table, wait->slot, petition) &&
           petition->id.session == wait->session && petition->id.serial == wait->serial &&
           petition->state == PETITION_POSTED && !petition->is_try;
}

/* False if the wait does not count. A local wait's age is taken from now. */
static bool note_wait(struct gather *gather, const struct wait *wait, int64_t now_ns)
{
    struct sighting *sighting = &gather->sightings[wait->slot];
    int64_t since_ns = now_ns;

    if (sighting->session == wait->session && sighting->serial == wait->serial)
        return true;
    /* Unlike holdfastd, a client cannot read the semaphores until it has asked to. */
    if (wait_is_for_semaphore(gather->table, wait) &&
        !annex_is_open(gather->table, ANNEX_SEMAPHORES) &&
        annex_open(gather->table, ANNEX_SEMAPHORES) != 0)
        return false;
    if (wait_is_for_host(wait)) {
        if (!read_petition(gather, wait))
            return false;
        since_ns = earlier(gather->petition.since_ns, now_ns);
    }
    *sighting = (struct sighting){
        .session = wait->session,
        .serial = wait->serial,
        .since_ns = since_ns,
        .since_us = (clock_read_ns(CLOCK_REALTIME) - (cluster_clock_ns() - since_ns)) / 1000,
    };
    return true;
}

enum petitions gather_waits(struct gather *gather)
{
    struct capture *capture = &gather->capture;
    enum petitions petitions = PETITIONS_NONE;
    int64_t now_ns = cluster_clock_ns();

    capture_read_waits(capture, UINT64_MAX, 0);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++) {
        struct slot_view *view = &capture->views[slot];
        struct sighting *sighting = &gather->sightings[slot];
        bool is_petition = !view->waiting && wait_read(gather->table, slot, &view->wait) &&
                           wait_is_for_host(&view->wait) && view->wait.order != 0;

        if (!view->waiting && !is_petition)
            continue;

        bool is_noted = note_wait(gather, &view->wait, now_ns);

        view->waiting = is_noted && now_ns - sighting->since_ns >= GATHER_AGE_MS * MILLISECOND_NS;
        /* The capture then has the session and its holds, and looks for no record of the wait. */
        view->peeked = sighting->is_petition = is_petition;
        if (is_petition && is_noted && petitions != PETITIONS_COUNT)
            petitions = view->waiting ? PETITIONS_COUNT : PETITIONS_YOUNG;
    }
    return petitions;
}

static void add_interest(struct gather *gather, const void *name, struct interest interest)
{
    uint32_t count = gather->interests.count;

    interest.name = malloc(interest.length);
    if (interest.name != NULL) {
        memcpy(interest.name, name, interest.length);
        ARRAY_ADD(gather->interests, &gather->out->failed, interest);
    }
    if (gather->interests.count == count) {
        free(interest.name);
        gather->out->failed = true;
    }
}

static void add_recall(const void *name, size_t length, void *argument)
{
    add_interest(argument, name, (struct interest){.length = (uint32_t)length});
}

static void add_petitions(struct gather *gather)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < gather->capture.slots_used; slot++) {
        const struct slot_view *view = &gather->capture.views[slot];

        if (view->waiting && gather->sightings[slot].is_petition &&
            read_petition(gather, &view->wait))
            add_interest(gather, gather->petition.names,
                         (struct interest){.length = gather->petition.lengths[0],
                                           .slot = slot,
                                           .mode = (uint8_t)gather->petition.mode});
    }
}

static int compare_names(const struct interest *a, const struct interest *b)
{
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->name, b->name, a->length);
}

static int compare_interests(const void *left, const void *right)
{
    const struct interest *a = left;
    const struct interest *b = right;
    int order = compare_names(a, b);

    return order != 0 ? order : (a->slot > b->slot) - (a->slot < b->slot);
}

static enum hold_kind kind_of(const struct table *table, const struct record_copy *record)
{
    if (record->state == RECORD_WAITING)
        return HOLD_AWAITED;
    return use_has_lapsed(table, record) ? HOLD_LAPSED : HOLD_PLAIN;
}

/* Of the local waiters for a mode, which are blocked alike, the first stands for all. */
static void add_cluster_holds(struct gather *gather, const struct report_queue *queue)
{
    struct bucket_copy *copy = &gather->capture.copy;
    unsigned awaited = 0;

    bucket_peek(gather->capture.agent, key_bucket(gather->table, queue->key), copy);
    for (size_t i = 0; i < copy->count; i++) {
        const struct record_copy *record = &copy->records[i];

        if (record->key.lo != queue->key.lo || record->key.hi != queue->key.hi ||
            memcmp(copy->names + record->name_offset, queue->name, queue->name_length) != 0 ||
            record->mode == MODE_MARK || !conflict_counts(record->state, record->is_skipped) ||
            record->slot >= gather->capture.slots_used ||
            gather->mixed.session_in[record->slot] == WAITGRAPH_NONE)
            continue;
        if (record->state == RECORD_WAITING) {
            const struct slot_view *view = &gather->capture.views[record->slot];

            if ((awaited & mode_bit(record->mode)) != 0 || !view->waiting ||
                view->wait.record != record->index)
                continue;
            awaited |= mode_bit(record->mode);
        }
        ARRAY_ADD(gather->out->holds, &gather->out->failed,
                  (struct report_hold){.session = gather->mixed.session_in[record->slot],
                                       .mode = record->mode,
                                       .kind = kind_of(gather->table, record)});
    }
}

static void add_cluster_queue(struct gather *gather, const struct cluster_source *source,
                              const struct interest *interests, uint32_t count)
{
    struct report *out = gather->out;
    struct report_queue queue = {
        .kind = QUEUE_CLUSTER,
        .key = key_of_cluster_name(gather->table, interests->name, interests->length),
        .name = interests->name,
        .name_length = interests->length,
    };

    for (const struct interest *interest = interests; interest < interests + count; interest++) {
        const struct sighting *sighting = &gather->sightings[interest->slot];

        if (interest->slot != 0)
            ARRAY_ADD(
                out->requests, &out->failed,
                (struct report_request){.serial = sighting->serial,
                                        .since_us = sighting->since_us > 0 ? sighting->since_us : 1,
                                        .session = gather->mixed.session_in[interest->slot],
                                        .mode = interest->mode});
    }
    if (interests[count - 1].slot != 0) {
        key_entries_read(&gather->entries, source, queue.name, queue.name_length);
        queue.entry = key_entries_waiting(&gather->entries, out->incarnation);
    }
    add_cluster_holds(gather, &queue);
    report_end_queue(out, queue);
}

static void add_cluster_queues(struct gather *gather, const struct cluster_source *source)
{
    view_each_recalled(gather->keeper, add_recall, gather);
    add_petitions(gather);
    ARRAY_SORT(gather->interests, compare_interests);
    for (uint32_t first = 0, end = 1; first < gather->interests.count; first = end++) {
        while (end < gather->interests.count &&
               compare_names(&gather->interests.at[first], &gather->interests.at[end]) == 0)
            end++;
        add_cluster_queue(gather, source, &gather->interests.at[first], end - first);
    }
    while (gather->interests.count > 0)
        free(gather->interests.at[--gather->interests.count].name);
}

static void add_local_queue(struct gather *gather, const struct mixed_queue *queue)
{
    const struct mixed_graph *graph = &gather->mixed.graph;
    const struct wait *first = mixed_wait(&gather->mixed, queue->first_request);
    bool is_semaphore = graph->requests[queue->first_request].limit != 0;
    struct report *out = gather->out;
    struct deadlock_step step;

    if (queue->first_hold == queue->end_hold)
        return;
    step_of_wait(&step, gather->table, first);
    if (key_kind(step.key) < KEY_NAME || key_kind(step.key) > KEY_XID)
        return; /* the wait has just ended */
    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        const struct mixed_request *request = &graph->requests[i];

        ARRAY_ADD(out->requests, &out->failed,
                  (struct report_request){.serial = mixed_wait(&gather->mixed, i)->serial,
                                          .session = request->session,
                                          .limit = request->limit,
                                          .count = request->count,
                                          .mode = request->mode,
                                          .is_skipped = request->is_skipped});
    }
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        const struct mixed_hold *hold = &graph->holds[i];

        ARRAY_ADD(
            out->holds, &out->failed,
            (struct report_hold){hold->session, hold->permit, hold->count, hold->mode, HOLD_PLAIN});
    }
    report_end_queue(out, (struct report_queue){.kind = is_semaphore ? QUEUE_SEMAPHORE : QUEUE_LOCK,
                                                .key = step.key,
                                                .name = step.name,
                                                .name_length = step.name_length});
}

void gather_report(struct gather *gather, const struct cluster_source *source, struct report *out)
{
    const struct mixed_graph *graph = &gather->mixed.graph;

    gather->out = out;
    mixed_capture_take(&gather->mixed);
    for (uint32_t i = 0; i < graph->session_count; i++) {
        struct report_session session = {party_in_slot(gather->table, graph->sessions[i].slot),
                                         graph->sessions[i].parent, graph->sessions[i].slot};

        session.party.session = graph->sessions[i].id;
        ARRAY_ADD(out->sessions, &out->failed, session);
    }
    /* These come first, so that they are the last to be left out of a report that is too large. */
    add_cluster_queues(gather, source);
    for (uint32_t i = 0; i < graph->queue_count; i++)
        add_local_queue(gather, &graph->queues[i]);
}

const struct wait *gather_wait_of(const struct gather *gather, const struct request_origin *origin)
{
    return &gather->capture.views[origin->report->sessions.at[origin->request->session].slot].wait;
}
