#include "cluster/deadlock/merge.h"

#include "common/mode.h"
#include "shm/lock/conflict.h"

/* Where the edges have been worked out already, a request and its blockers get these modes. */
enum {
    BLOCKED_MODE = 1,
    BLOCKING_MODE = MODE_LAST,
};

enum {
    ENTRY_ORDER,
    LOCAL_ORDER,
    PETITION_ORDER,
};

/* One host's queue of one cluster key. */
struct part {
    const struct report *report;
    const struct report_queue *queue;
    uint32_t first_session; /* of the report, in the graph */
};

/* One cluster key, on all hosts. */
struct joining {
    struct merged *merged;
    const struct part *parts; /* in order of incarnation */
    uint32_t part_count;
    struct key_entries entries;
    uint32_t session_of[MERGE_ENTRIES_MAX]; /* of each entry that waits */
};

static bool is_in_the_way(const struct view_entry *ahead, uint64_t incarnation, unsigned conflicts)
{
    return (ahead->modes & conflicts) != 0 &&
           (ahead->incarnation != incarnation || incarnation == 0);
}

void key_entries_read(struct key_entries *entries, const struct cluster_source *source,
                      const void *name, size_t length)
{
    size_t count = source->queue(name, length, entries->at, MERGE_ENTRIES_MAX, source->argument);

    entries->count = 0;
    for (size_t i = 0; i < count && i < MERGE_ENTRIES_MAX; i++) {
        struct view_entry entry = entries->at[i];
        unsigned conflicts = modes_conflicts(entry.modes);
        bool waits = false;

        for (uint32_t j = 0; j < entries->count && !waits; j++)
            waits = is_in_the_way(&entries->at[j], entry.incarnation, conflicts);
        if (waits && entry.is_try)
            continue;
        entries->waits[entries->count] = waits;
        entries->at[entries->count++] = entry;
    }
}

int64_t key_entries_waiting(const struct key_entries *entries, uint64_t incarnation)
{
    for (uint32_t i = entries->count; i > 0; i--)
        if (entries->waits[i - 1] && entries->at[i - 1].incarnation == incarnation)
            return entries->at[i - 1].revision;
    return 0;
}

/* This and add_request add to the queue that end_queue will add. */
static void add_hold(struct merged *merged, struct mixed_hold hold, struct hold_origin origin)
{
    hold.queue = merged->queues.count;
    merged->failed |= merged->holds.count == MERGE_HOLDS_MAX;
    if (merged->failed)
        return;
    ARRAY_ADD(merged->holds, &merged->failed, hold);
    ARRAY_ADD(merged->hold_origins, &merged->failed, origin);
}

static void add_request(struct merged *merged, struct mixed_request request,
                        struct request_origin origin)
{
    if (merged->failed)
        return;
    request.queue = merged->queues.count;
    merged->sessions.at[request.session].request = merged->requests.count;
    ARRAY_ADD(merged->requests, &merged->failed, request);
    ARRAY_ADD(merged->request_origins, &merged->failed, origin);
}

static void end_queue(struct merged *merged, bool exempts_ancestors)
{
    uint32_t count = merged->queues.count;
    struct mixed_queue queue = {
        .first_request = count > 0 ? merged->queues.at[count - 1].end_request : 0,
        .end_request = merged->requests.count,
        .first_hold = count > 0 ? merged->queues.at[count - 1].end_hold : 0,
        .end_hold = merged->holds.count,
        .exempts_ancestors = exempts_ancestors,
    };

    ARRAY_ADD(merged->queues, &merged->failed, queue);
}

static uint32_t add_session(struct merged *merged, uint32_t parent)
{
    ARRAY_ADD(merged->sessions, &merged->failed,
              (struct mixed_session){.parent = parent, .request = WAITGRAPH_NONE});
    return merged->sessions.count - 1;
}

static struct request_origin origin_in(const struct part *part, uint32_t request)
{
    return (struct request_origin){part->report, part->queue, &part->report->requests.at[request],
                                   part->report->incarnation, 0};
}

static void add_local_queue(struct merged *merged, const struct part *part)
{
    const struct report_queue *queue = part->queue;

    if (queue->first_request == queue->end_request)
        return;
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        const struct report_hold *hold = &part->report->holds.at[i];

        add_hold(merged,
                 (struct mixed_hold){.session = part->first_session + hold->session,
                                     .permit = hold->permit,
                                     .count = hold->count,
                                     .mode = hold->mode},
                 (struct hold_origin){part->report, hold});
    }
    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        const struct report_request *request = &part->report->requests.at[i];

        add_request(merged,
                    (struct mixed_request){.order = LOCAL_ORDER,
                                           .since_ns = merged->requests.count,
                                           .session = part->first_session + request->session,
                                           .limit = request->limit,
                                           .count = request->count,
                                           .mode = request->mode,
                                           .is_skipped = request->is_skipped},
                    origin_in(part, i));
    }
    end_queue(merged, queue->kind == QUEUE_LOCK && key_kind(queue->key) != KEY_XID);
}

static void block_by_entry(struct merged *merged, uint32_t session)
{
    add_hold(merged, (struct mixed_hold){.session = session, .mode = BLOCKING_MODE},
             (struct hold_origin){0});
}

static void block_by_holders(struct merged *merged, const struct part *part, unsigned modes,
                             enum hold_kind except)
{
    for (uint32_t i = part->queue->first_hold; i < part->queue->end_hold; i++) {
        const struct report_hold *hold = &part->report->holds.at[i];

        if (hold->kind != except && (mode_bit(hold->mode) & modes) != 0)
            add_hold(merged,
                     (struct mixed_hold){.session = part->first_session + hold->session,
                                         .mode = BLOCKING_MODE},
                     (struct hold_origin){part->report, hold});
    }
}

static int compare_to_part(const void *incarnation, const void *part)
{
    uint64_t a = *(const uint64_t *)incarnation;
    uint64_t b = ((const struct part *)part)->report->incarnation;

    return (a > b) - (a < b);
}

/* Adds an entry that stands at a place in the queue, and returns its session. */
static uint32_t add_entry(struct joining *joining, struct view_entry entry, uint32_t place)
{
    struct merged *merged = joining->merged;
    uint32_t session = add_session(merged, WAITGRAPH_NONE);
    unsigned conflicts = modes_conflicts(entry.modes);

    /* The search prefers the holds that are added last, and a holder tells more than an entry. */
    for (uint32_t i = place; i-- > 0;) {
        const struct view_entry *ahead = &joining->entries.at[i];

        if (!joining->entries.waits[i] || !is_in_the_way(ahead, entry.incarnation, conflicts))
            continue;
        block_by_entry(merged, joining->session_of[i]);
        /* Another program's entry waits for all that are ahead of it. */
        if (ahead->incarnation == 0)
            break;
    }
    for (uint32_t i = 0; i < place; i++) {
        const struct view_entry *ahead = &joining->entries.at[i];
        const struct part *part;

        if (joining->entries.waits[i] || !is_in_the_way(ahead, entry.incarnation, conflicts))
            continue;
        part = bsearch(&ahead->incarnation, joining->parts, joining->part_count,
                       sizeof *joining->parts, compare_to_part);
        if (part != NULL)
            block_by_holders(merged, part, ahead->modes & conflicts, HOLD_LAPSED);
    }
    add_request(merged,
                (struct mixed_request){.order = ENTRY_ORDER,
                                       .since_ns = merged->requests.count,
                                       .session = session,
                                       .mode = BLOCKED_MODE},
                (struct request_origin){.queue = joining->parts->queue,
                                        .incarnation = entry.incarnation,
                                        .revision = entry.revision});
    end_queue(merged, false);
    return session;
}

/* The place of the entry that a part's petitions wait for, if it still waits, or WAITGRAPH_NONE. */
static uint32_t awaited_place(const struct joining *joining, const struct part *part)
{
    const struct key_entries *entries = &joining->entries;

    for (uint32_t i = 0; i < entries->count; i++)
        if (entries->waits[i] && entries->at[i].revision == part->queue->entry &&
            entries->at[i].incarnation == part->report->incarnation)
            return i;
    return WAITGRAPH_NONE;
}

static void add_petitions(struct joining *joining, const struct part *part, unsigned mode)
{
    struct merged *merged = joining->merged;
    const struct report_queue *queue = part->queue;
    uint32_t place = awaited_place(joining, part);

    /* If the entry that was reported has been granted or withdrawn since, the report is stale. */
    if (place == WAITGRAPH_NONE ? queue->entry == 0
                                : (joining->entries.at[place].modes & mode_bit(mode)) == 0) {
        struct view_entry next = {part->report->incarnation, INT64_MAX, mode_bit(mode), false};

        block_by_entry(merged, add_entry(joining, next, joining->entries.count));
    }
    if (place != WAITGRAPH_NONE)
        block_by_entry(merged, joining->session_of[place]);
    block_by_holders(merged, part, mode_conflicts(mode), HOLD_AWAITED);
    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        const struct report_request *request = &part->report->requests.at[i];
        uint32_t session = part->first_session + request->session;

        if (request->mode == mode)
            add_request(
                merged,
                (struct mixed_request){.order = PETITION_ORDER + (uint64_t)request->since_us,
                                       .since_ns = session,
                                       .session = session,
                                       .mode = BLOCKED_MODE},
                origin_in(part, i));
    }
    end_queue(merged, true);
}

static unsigned petitioned_modes(const struct part *part)
{
    unsigned modes = 0;

    for (uint32_t i = part->queue->first_request; i < part->queue->end_request; i++)
        modes |= mode_bit(part->report->requests.at[i].mode);
    return modes;
}

static void add_cluster_key(struct joining *joining, const struct cluster_source *source)
{
    const struct report_queue *queue = joining->parts->queue;
    unsigned petitioned = 0;

    for (uint32_t i = 0; i < joining->part_count; i++)
        petitioned |= petitioned_modes(&joining->parts[i]);
    if (petitioned == 0)
        return;
    key_entries_read(&joining->entries, source, queue->name, queue->name_length);
    for (uint32_t i = 0; i < joining->entries.count; i++)
        if (joining->entries.waits[i])
            joining->session_of[i] = add_entry(joining, joining->entries.at[i], i);
    for (uint32_t i = 0; i < joining->part_count; i++)
        for (unsigned modes = petitioned_modes(&joining->parts[i]); modes != 0; modes &= modes - 1)
            add_petitions(joining, &joining->parts[i], mode_lowest(modes));
}

static int compare_names(const struct part *a, const struct part *b)
{
    if (a->queue->name_length != b->queue->name_length)
        return a->queue->name_length < b->queue->name_length ? -1 : 1;
    return memcmp(a->queue->name, b->queue->name, a->queue->name_length);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    int order = compare_names(a, right);

    return order != 0 ? order : compare_to_part(&a->report->incarnation, right);
}

void merge_reports(struct merged *merged, const struct report *const *reports, uint32_t count,
                   const struct cluster_source *source)
{
    ARRAY(struct part) parts = {0};
    struct joining joining = {.merged = merged};

    for (uint32_t i = 0; i < count; i++) {
        struct part part = {.report = reports[i], .first_session = merged->sessions.count};

        for (uint32_t j = 0; j < part.report->sessions.count; j++) {
            uint32_t parent = part.report->sessions.at[j].parent;

            add_session(merged, parent == WAITGRAPH_NONE ? parent : part.first_session + parent);
        }
        for (uint32_t j = 0; j < part.report->queues.count; j++) {
            part.queue = &part.report->queues.at[j];
            if (part.queue->kind == QUEUE_CLUSTER)
                ARRAY_ADD(parts, &merged->failed, part);
            else
                add_local_queue(merged, &part);
        }
    }
    ARRAY_SORT(parts, compare_parts);
    for (uint32_t i = 0; i < parts.count && !merged->failed; i += joining.part_count) {
        joining.parts = &parts.at[i];
        joining.part_count = 1;
        while (i + joining.part_count < parts.count &&
               compare_names(joining.parts, &joining.parts[joining.part_count]) == 0)
            joining.part_count++;
        add_cluster_key(&joining, source);
    }
    free(parts.at);
    merged->graph = (struct mixed_graph){
        merged->sessions.at,    merged->requests.at,    merged->holds.at,    merged->queues.at,
        merged->sessions.count, merged->requests.count, merged->holds.count, merged->queues.count};
}

void merged_clear(struct merged *merged)
{
    free(merged->sessions.at);
    free(merged->requests.at);
    free(merged->holds.at);
    free(merged->queues.at);
    free(merged->request_origins.at);
    free(merged->hold_origins.at);
    *merged = (struct merged){0};
}
