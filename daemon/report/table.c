#include "daemon/report/table.h"

#include "common/clock.h"
#include "daemon/base/host_wait.h"
#include "shm/lock/extension.h"
#include "shm/semaphore/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t wait_age_ms(const struct wait *wait)
{
    return clock_now_ns() / MILLISECOND_NS - wait->since_ns / MILLISECOND_NS;
}

bool client_read(const struct query *query, uint32_t slot, struct identity *out)
{
    struct identity admitted;

    if (slot < FIRST_CLIENT_SLOT || !slot_identify(query->table, slot, out) ||
        out->state == SLOT_LEFT)
        return false;
    if (registry_get(query->context->registry, slot, &admitted)) {
        admitted.state = out->state;
        *out = admitted;
    }
    return true;
}

uint32_t client_find(struct query *query, struct identity *out)
{
    uint64_t session = query_number(query, "session");
    uint32_t slot = registry_find(query->context->registry, session, out);

    if (slot != 0 && client_read(query, slot, out) && out->session == session)
        return slot;
    query_fail(query, MESSAGE_NOT_FOUND, "there is no session %" PRIu64 "; see 'holdfast sessions'",
               session);
    return 0;
}

bool client_is_kept(const struct identity *client)
{
    return client->state == SLOT_DEAD;
}

int64_t wall_age_ms(int64_t since_s)
{
    int64_t now_s = time(NULL); /* which stamps the holds, and lags CLOCK_REALTIME by a tick */

    return since_s > 0 && since_s < now_s ? (now_s - since_s) * 1000 : 0;
}

static int rank(const struct record_copy *record)
{
    return record->mode == MODE_MARK ? 0 : record->state == RECORD_WAITING ? 2 : 1;
}

static int compare_records(const void *left, const void *right)
{
    const struct record_copy *a = left, *b = right;

    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (rank(a) != rank(b))
        return rank(a) - rank(b);
    if (a->state == RECORD_WAITING && a->ticket != b->ticket)
        return a->ticket < b->ticket ? -1 : 1;
    return a->slot != b->slot ? (int)a->slot - (int)b->slot : a->mode - b->mode;
}

void bucket_read(struct query *query, uint32_t bucket, struct bucket_copy *copy)
{
    size_t kept = 0;

    if (bucket_peek(query->context->agent, bucket, copy) == PEEK_NO_MEMORY)
        query_fail_memory(query);
    for (size_t i = 0; i < copy->count; i++) {
        if (copy->records[i].state != RECORD_CACHED)
            copy->records[kept++] = copy->records[i];
    }
    copy->count = kept;
    if (kept > 1)
        qsort(copy->records, kept, sizeof *copy->records, compare_records);
}

size_t bucket_key_end(const struct bucket_copy *copy, size_t first)
{
    size_t end = first + 1;

    while (end < copy->count && copy->records[end].group == copy->records[first].group)
        end++;
    return end;
}

const void *bucket_name(const struct bucket_copy *copy, const struct record_copy *record)
{
    size_t length = key_name_length(record->key);

    if (length == 0 || record->name_offset + length > copy->names_size)
        return NULL;
    return copy->names + record->name_offset;
}

static int compare_buckets(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static bool bucket_set_init(struct query *query, struct bucket_set *set, size_t capacity)
{
    *set = (struct bucket_set){.items = calloc(capacity, sizeof *set->items)};
    if (set->items == NULL)
        query_fail_memory(query);
    return set->items != NULL;
}

static void bucket_set_sort(struct bucket_set *set)
{
    size_t kept = 0;

    qsort(set->items, set->count, sizeof *set->items, compare_buckets);
    for (size_t i = 0; i < set->count; i++) {
        if (kept == 0 || set->items[i] != set->items[kept - 1])
            set->items[kept++] = set->items[i];
    }
    set->count = kept;
}

bool bucket_set_waited_for(struct query *query, struct bucket_set *out)
{
    const struct table *table = query->table;

    if (!bucket_set_init(query, out, table->slot_count))
        return false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++) {
        struct record_copy record;
        struct host_wait petition;
        struct wait wait;

        if (!wait_read(table, slot, &wait))
            continue;
        if (wait.record == 0) {
            if (host_wait_read(table, slot, &petition))
                out->items[out->count++] = key_bucket(table, petition.key);
        } else if (wait_is_for_semaphore(table, &wait)) {
            out->items[out->count++] = wait.bucket;
        } else if (record_peek(table, wait.record, &record)) {
            out->items[out->count++] = key_bucket(table, record.key);
        }
    }
    bucket_set_sort(out);
    return true;
}

static void bucket_set_add_key(struct bucket_set *set, const struct table *table, struct key key)
{
    set->items[set->count++] = key_bucket(table, key);
    set->items[set->count++] = semaphore_bucket_of(table, key);
}

bool bucket_set_of_text(struct query *query, const struct argument_bytes *text,
                        struct bucket_set *out)
{
    const struct table *table = query->table;
    struct key key = key_of_name(table, text->bytes, text->length);

    if (!bucket_set_init(query, out, 2 * KEY_XID + 1))
        return false;
    bucket_set_add_key(out, table, key);
    if (text->length <= CLUSTER_NAME_MAX)
        out->items[out->count++] =
            key_bucket(table, key_of_cluster_name(table, text->bytes, text->length));
    for (enum key_kind kind = KEY_ID; kind <= KEY_XID; kind++) {
        if (key_parse(key_kind_name(key_make(kind, 0, 0)), text->bytes, &key))
            bucket_set_add_key(out, table, key);
    }
    bucket_set_sort(out);
    return true;
}

bool bucket_set_has(const struct bucket_set *set, uint32_t bucket)
{
    return bsearch(&bucket, set->items, set->count, sizeof bucket, compare_buckets) != NULL;
}

bool extension_read(const struct table *table, uint32_t slot, struct record_copy *out)
{
    uint32_t index = GET(table->slots[slot].extension) - 1;
    struct wait wait;
    bool holds;

    if (index >= table->geometry.relext_slots)
        return false;
    holds = extension_owner(table, index) == slot;
    if (!holds && !(wait_read(table, slot, &wait) && wait.record == 0 && !wait_is_for_host(&wait)))
        return false;
    *out = (struct record_copy){
        .key = key_make(KEY_EXTENSION, index, 0),
        .slot = slot,
        .state = holds ? RECORD_GRANTED : RECORD_WAITING,
        .mode = MODE_EXCLUSIVE,
    };
    return true;
}

void key_text_init(struct key_text *out, struct key key, const void *name)
{
    out->kind = key_kind(key) == KEY_EXTENSION ? "extension" : key_kind_name(key);
    out->text = out->digits;
    out->digits[0] = '\0';
    if (key_kind(key) == KEY_EXTENSION)
        snprintf(out->digits, sizeof out->digits, "%" PRIu64, key.lo);
    else if (key_kind(key) != KEY_NAME)
        key_format(key, out->digits);
    out->length = strlen(out->digits);
    if (key_kind(key) == KEY_NAME && name != NULL) {
        out->text = name;
        out->length = key_name_length(key);
    }
}

void put_key(struct output *out, struct key key, const void *name)
{
    struct key_text shown;

    key_text_init(&shown, key, name);
    put_string(out, "kind", shown.kind);
    put_bytes(out, "key", shown.text, shown.length);
}

void put_mode(struct output *out, unsigned mode)
{
    put_string(out, "mode", mode == MODE_PERMIT ? "permit" : mode_name(mode));
}

void put_hold_age(struct output *out, uint32_t since_s)
{
    if (since_s != 0)
        put_seconds(out, "age_seconds", wall_age_ms(since_s));
    else
        put_null(out, "age_seconds");
}

struct ancestor parent_read(const struct table *table, uint32_t slot)
{
    struct ancestor parent;

    return nest_parent(table, slot, &parent) ? parent : (struct ancestor){0};
}

void put_parent(struct output *out, struct ancestor parent)
{
    put_nonzero(out, "parent", parent.session);
    put_bool(out, "detached", parent.is_detached);
}

void put_cut_key(struct output *out, struct key key, const void *name, size_t length)
{
    struct key_text shown;

    key_text_init(&shown, key, name);
    put_string(out, "kind", shown.kind);
    put_bytes(out, "key", shown.text,
              key_kind(key) == KEY_NAME && length < shown.length ? length : shown.length);
    put_bool(out, "key_truncated", length < key_name_length(key));
}

void put_client(struct output *out, uint64_t session, int32_t pid, const char *label)
{
    put_number(out, "session", session);
    put_number(out, "pid", pid > 0 ? (uint64_t)pid : 0);
    put_bytes(out, "label", label, strnlen(label, LABEL_SIZE));
}
