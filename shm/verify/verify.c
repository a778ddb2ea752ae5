#include "shm/verify/verify.h"

#include "shm/cluster/layout.h"
#include "shm/core/annex.h"
#include "shm/lock/peek.h"
#include "shm/semaphore/bucket.h"
#include "shm/verify/bucket.h"
#include "shm/verify/cluster.h"
#include "shm/verify/rules.h"
#include "shm/verify/semaphore.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /*
     * Fields that no latch guards are read one by one, and may change in between. But they are
     * right whenever their writer stands still, and it cannot keep in step with so many readings.
     */
    READINGS = 1000,
    UNLATCHED_TRIES = 3,
};

struct verifier {
    const struct agent *agent;
    const struct table *table;
    uint32_t bucket_count; /* of those that are in use, and open */
    int64_t deadline_ns;
    struct verification *out;
    struct inspection inspection;
};

__attribute__((format(printf, 2, 3))) static void add(struct findings *findings, const char *format,
                                                      ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (findings->count < FINDINGS_MAX)
        vsnprintf(findings->texts[findings->count++], FINDING_SIZE, format, arguments);
    va_end(arguments);
}

static bool has_room(const struct verifier *v)
{
    return v->out->violations.count < FINDINGS_MAX;
}

/* The problem that every reading finds, or NULL. */
static const char *confirm(const struct table *table, rule *check, uint32_t index)
{
    const char *problem = check(table, index);

    for (int i = 1; problem != NULL && i < READINGS; i++) {
        atomic_thread_fence(memory_order_acquire); /* keeps the readings apart */
        problem = check(table, index);
    }
    return problem;
}

static void apply(struct verifier *v, rule *check, const char *what, uint32_t count)
{
    for (uint32_t index = 0; index < count && has_room(v); index++) {
        const char *problem = confirm(v->table, check, index);

        if (problem != NULL && count == 1)
            add(&v->out->violations, "%s: %s", what, problem);
        else if (problem != NULL)
            add(&v->out->violations, "%s %u: %s", what, index, problem);
    }
}

static bool enter(struct verifier *v, struct latch *latch, uint32_t bucket)
{
    int64_t brief_ns = brief_deadline();
    struct deadline deadline = {.deadline_ns =
                                    v->deadline_ns > brief_ns ? v->deadline_ns : brief_ns};

    return any_bucket_enter(latch, v->agent, bucket, &deadline) == LATCH_TAKEN;
}

static void inspect(void *inspection)
{
    const struct inspection *in = inspection;

    if (in->bucket < in->table->bucket_count)
        bucket_inspect(inspection);
    else
        semaphores_inspect(inspection);
}

static bool looks_right(struct inspection *in)
{
    _Atomic uint64_t *word = table_bucket(in->table, in->bucket);

    in->word = ACQUIRE(*word); /* pairs with latch_release and lock_take_solo */
    if ((in->word & BUCKET_OWNER) || !peek_guard(inspect, in))
        return false;
    /* Pairs with the fences in try_take and lock_release_solo. */
    atomic_thread_fence(memory_order_acquire);
    return in->problem == NULL && GET(*word) == in->word;
}

/* Taking the latch clears the solo bit, so it can be judged only if nobody came in between. */
static void inspect_latched(struct inspection *in, struct latch *latch)
{
    const struct record *head = table_record(in->table, latch->head);

    if ((GET(*latch->word) ^ in->word) >> BUCKET_HEAD_SHIFT != 0 || (in->word & BUCKET_OWNER)) {
        in->word = (uint64_t)latch->head << BUCKET_HEAD_SHIFT;
        if (head != NULL && (GET(head->chain) | GET(head->next)) == 0)
            in->word |= BUCKET_SOLO;
    }
    inspect(in);
}

static void verify_bucket(struct verifier *v, uint32_t bucket)
{
    struct inspection *in = &v->inspection;
    const char *problem = confirm(v->table, word_problem, bucket);
    bool is_right = false;
    struct latch latch;

    if (problem != NULL) {
        add(&v->out->violations, "bucket %u: %s", bucket, problem);
        return;
    }
    in->bucket = bucket;
    for (int tries = 0; tries < UNLATCHED_TRIES && !is_right; tries++)
        is_right = looks_right(in);
    if (!is_right) {
        if (!enter(v, &latch, bucket)) {
            add(&v->out->unchecked, "bucket %u: a stopped or stalled process has its latch",
                bucket);
            return;
        }
        inspect_latched(in, &latch);
        any_bucket_leave(&latch);
    }
    if (in->problem != NULL)
        add(&v->out->violations, "bucket %u, record %u: %s", bucket, in->culprit, in->problem);
    else if (in->has_too_many_lists)
        add(&v->out->unchecked, "bucket %u: it has more than %d lists", bucket,
            INSPECTED_LISTS_MAX);
    v->out->records += in->records;
}

struct chunk_scan {
    const struct table *table;
    uint32_t chunk;
    const char *problem;
    uint32_t culprit;
    uint64_t in_use; /* a bit for each record */
};

static void scan_chunk(void *argument)
{
    struct chunk_scan *scan = argument;

    for (uint32_t n = 0; n < CHUNK_RECORDS && scan->problem == NULL; n++) {
        const struct record *record;

        scan->culprit = scan->chunk * CHUNK_RECORDS + n;
        scan->problem = confirm(scan->table, idle_record_problem, scan->culprit);
        record = table_record(scan->table, scan->culprit);
        if (record != NULL && GET(record->state) != RECORD_FREE)
            scan->in_use |= UINT64_C(1) << n;
    }
}

#define NO_BUCKET UINT32_MAX

struct home_search {
    const struct table *table;
    uint32_t index, bucket;
};

static void find_home(void *argument)
{
    struct home_search *search = argument;
    const struct table *table = search->table;
    const struct record *record = table_record(table, search->index);
    /* Pairs with the release that follows the record's filling. */
    uint8_t state = record != NULL ? ACQUIRE(record->state) : RECORD_FREE;
    uint32_t bucket;
    uint32_t slot;

    if (state == RECORD_FREE || state >= RECORD_CANCELED)
        return;
    bucket = record_bucket(table, record);
    slot = GET(record->slot);
    if (slot == MARK_STORE_SLOT ||
        (slot < table->slot_count && GET(table->slots[slot].bucket) != bucket))
        search->bucket = bucket;
}

/* The bucket in which a record that is in use must be, or NO_BUCKET if it may be on its way in. */
static uint32_t home_of(const struct table *table, uint32_t index)
{
    struct home_search search = {table, index, NO_BUCKET};

    peek_guard(find_home, &search);
    return search.bucket;
}

static bool was_met(const struct verifier *v, uint32_t index)
{
    return v->inspection.linked[index / 8] >> index % 8 & 1;
}

/* A record that the walk did not meet is either newer than the walk, or a lock that is lost. */
static void verify_linked(struct verifier *v, uint32_t index)
{
    struct inspection *in = &v->inspection;
    struct latch latch;
    bool is_lost;

    in->bucket = home_of(v->table, index);
    if (in->bucket >= v->bucket_count || word_problem(v->table, in->bucket) ||
        (looks_right(in) && was_met(v, index)) || !enter(v, &latch, in->bucket))
        return;
    inspect_latched(in, &latch);
    is_lost = in->problem == NULL && !in->has_too_many_lists && !was_met(v, index);
    for (int i = 0; is_lost && i < READINGS; i++)
        is_lost = home_of(v->table, index) == in->bucket;
    any_bucket_leave(&latch);
    if (is_lost)
        add(&v->out->violations, "record %u: it is in use, but not linked in bucket %u", index,
            in->bucket);
}

static void verify_records(struct verifier *v, uint32_t chunk)
{
    struct chunk_scan scan = {.table = v->table, .chunk = chunk};

    if (!peek_guard(scan_chunk, &scan))
        return;
    if (scan.problem != NULL)
        add(&v->out->violations, "record %u: %s", scan.culprit, scan.problem);
    /* Records in a damaged or unchecked bucket were not met either. */
    if (v->out->violations.count > 0 || v->out->unchecked.count > 0)
        return;
    for (uint32_t n = 0; n < CHUNK_RECORDS; n++)
        if ((scan.in_use >> n & 1) && !was_met(v, chunk * CHUNK_RECORDS + n))
            verify_linked(v, chunk * CHUNK_RECORDS + n);
}

static void verify_all(struct verifier *v)
{
    const struct table *table = v->table;

    apply(v, header_problem, "header", 1);
    apply(v, slot_problem, "slot", table->slot_count);
    apply(v, slot_ids_problem, "slot", table->slot_count);
    apply(v, ids_problem, "transaction ids", 1);
    apply(v, window_problem, "window", WINDOW_INNER + 1);
    apply(v, extension_problem, "extension slot", table->geometry.relext_slots);
    apply(v, record_chunk_problem, "chunk of records", table->record_pool.count);
    apply(v, name_chunk_problem, "chunk of names", table->name_pool.count);
    if (cluster_is_in_use(table)) {
        apply(v, standing_problem, "cluster", 1);
        apply(v, tenure_problem, "tenure", tenure_end(table));
        apply(v, petition_problem, "slot", table->slot_count);
    }
    for (uint32_t bucket = 0; bucket < v->bucket_count; bucket++)
        if ((GET(*table_bucket(table, bucket)) & (BUCKET_VERSION_ONE - 1)) != 0 && has_room(v))
            verify_bucket(v, bucket);
    for (uint32_t chunk = 0; chunk < table->record_pool.count && has_room(v); chunk++)
        if (chunk_owner(&table->record_pool, chunk) != 0)
            verify_records(v, chunk);
}

bool table_verify(const struct agent *agent, int64_t deadline_ns, struct verification *out)
{
    const struct table *table = agent->table;
    struct verifier v = {
        .agent = agent,
        .table = table,
        .bucket_count = table_buckets_used(table),
        .deadline_ns = deadline_ns,
        .out = out,
        .inspection = {.agent = agent,
                       .table = table,
                       .linked = calloc(table->record_pool.count, CHUNK_RECORDS / 8),
                       .met_in = calloc(table->slot_count, sizeof(uint64_t))}};
    bool has_memory = v.inspection.linked != NULL && v.inspection.met_in != NULL;

    if (v.bucket_count > table->bucket_count && annex_open(table, ANNEX_SEMAPHORES) < 0)
        v.bucket_count = table->bucket_count;
    out->records = 0;
    out->violations.count = out->unchecked.count = 0;
    if (has_memory)
        verify_all(&v);
    free(v.inspection.linked);
    free(v.inspection.met_in);
    return has_memory;
}
