#include "daemon/report/permits.h"

#include "daemon/report/table.h"

#include <stdlib.h>

/* One line of the listing. */
struct row {
    const struct semaphore_copy *semaphore;
    const struct semaphore_member *members; /* a holder's permits, or one request */
    uint32_t member_count;
    uint32_t position; /* in the queue, from 1; 0 for a holder */
    struct identity client;
    struct ancestor parent;
};

static int by_slot_then_permit(const void *left, const void *right)
{
    const struct semaphore_member *a = left, *b = right;

    if (a->slot != b->slot)
        return a->slot < b->slot ? -1 : 1;
    return (a->permit > b->permit) - (a->permit < b->permit);
}

static int by_lowest_permit(const void *left, const void *right)
{
    uint32_t a = ((const struct row *)left)->members->permit;
    uint32_t b = ((const struct row *)right)->members->permit;

    return (a > b) - (a < b);
}

/* Fills in a row for each holder and then for each waiter, and returns how many those are. */
static size_t make_rows(const struct semaphore_copy *semaphore, struct semaphore_member *members,
                        struct row *rows)
{
    size_t count = 0;

    qsort(members, semaphore->holder_count, sizeof *members, by_slot_then_permit);
    for (size_t i = 0; i < semaphore->holder_count; i++) {
        if (i == 0 || members[i].slot != members[i - 1].slot)
            rows[count++] = (struct row){.semaphore = semaphore, .members = &members[i]};
        rows[count - 1].member_count++;
    }
    qsort(rows, count, sizeof *rows, by_lowest_permit);
    for (uint32_t i = 0; i < semaphore->waiter_count; i++) {
        rows[count++] = (struct row){.semaphore = semaphore,
                                     .members = &members[semaphore->holder_count + i],
                                     .member_count = 1,
                                     .position = i + 1};
    }
    return count;
}

static void put_held(struct output *out, const struct row *row)
{
    uint32_t limit = 0, since_s = UINT32_MAX;

    put_open(out, "permits", '[');
    for (uint32_t i = 0; i < row->member_count; i++) {
        const struct semaphore_member *member = &row->members[i];

        put_number(out, NULL, member->permit);
        limit = member->limit > limit ? member->limit : limit;
        since_s = member->since_s < since_s ? member->since_s : since_s;
    }
    put_close(out, ']');
    put_number(out, "limit", limit);
    put_number(out, "count", row->member_count);
    put_hold_age(out, since_s);
}

static void put_wanted(struct query *query, const struct semaphore_member *request)
{
    struct output *out = &query->out;
    struct wait wait;

    put_open(out, "permits", '[');
    put_close(out, ']');
    put_number(out, "limit", request->limit);
    put_number(out, "count", request->count);
    if (wait_read(query->table, request->slot, &wait) && wait.record == request->index)
        put_seconds(out, "age_seconds", wait_age_ms(&wait));
    else
        put_hold_age(out, request->since_s);
}

static void put_row(struct query *query, const struct row *row, const void *name)
{
    struct output *out = &query->out;

    put_open(out, NULL, '{');
    put_key(out, row->semaphore->key, name);
    put_mode(out, MODE_PERMIT);
    put_bool(out, "granted", row->position == 0);
    put_client(out, row->client.session, row->client.pid, row->client.label);
    put_bool(out, "kept", client_is_kept(&row->client));
    put_parent(out, row->parent);
    if (row->position == 0)
        put_held(out, row);
    else
        put_wanted(query, row->members);
    put_nonzero(out, "position", row->position);
    put_bool(out, "skipped", row->position != 0 && row->members->is_skipped);
    put_bool(out, "abandoned", false);
    put_close(out, '}');
}

void permits_put(struct query *query, const struct filter *filter, struct semaphore_bucket *copy)
{
    struct row *rows = calloc(copy->member_count + 1, sizeof *rows);
    size_t count = 0;

    if (rows == NULL) {
        query_fail_memory(query);
        return;
    }
    for (size_t i = 0; i < copy->count; i++) {
        const struct semaphore_copy *semaphore = &copy->semaphores[i];

        if (filter_takes_key(filter, semaphore->key, semaphore_copy_name(copy, semaphore)))
            count += make_rows(semaphore, &copy->members[semaphore->first], rows + count);
    }
    /* Identify every session first: writing may sleep, and a slot may be reused meanwhile. */
    for (size_t i = 0; i < count; i++) {
        if (!client_read(query, rows[i].members->slot, &rows[i].client))
            rows[i].client.session = 0;
        rows[i].parent = parent_read(query->table, rows[i].members->slot);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t session = rows[i].client.session;

        if (session != 0 && filter_takes_row(filter, session, rows[i].position != 0))
            put_row(query, &rows[i], semaphore_copy_name(copy, rows[i].semaphore));
    }
    free(rows);
}
