#include "cluster/keeper/batch.h"

#include "cluster/keeper/claim.h"
#include "cluster/keeper/heartbeat.h"
#include "cluster/keeper/hosts.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/term.h"

#include <stdlib.h>

enum {
    READS_MAX = 16,
    READ_ENTRIES_MAX = 64, /* a longer queue is left to the watch */
};

/* Whether this host should delete the entry: its own that it does not claim, or a departed one's.
 */
static bool is_unwanted(const struct cluster_key *key, const struct queue_entry *entry)
{
    const struct keeper *keeper = key->keeper;

    if (entry->is_deleting || entry->id.incarnation == 0)
        return false;
    if (entry->id.incarnation == keeper_incarnation(keeper))
        return entry->id.serial != key->granted.serial && entry->id.serial != key->waiting.serial;
    return host_find(keeper, entry->id.incarnation) == NULL &&
           (key->waiting.serial != 0 || key->granted.serial != 0 || hosts_is_cleaner(keeper));
}

/* A full etcd refuses any transaction with a put, and that must not hold the deletes back. */
static bool needs_put(const struct cluster_key *key, const struct claim *claim)
{
    return claim->serial != 0 && !entry_value_equals(claim->wanted, claim->stored) &&
           !key->keeper->heartbeat.is_full;
}

bool batch_is_needed(const struct cluster_key *key)
{
    if (needs_put(key, &key->granted) || needs_put(key, &key->waiting) || key->wants_read)
        return true;
    for (const struct queue_entry *entry = key->entries; entry != NULL; entry = entry->next)
        if (is_unwanted(key, entry))
            return true;
    return false;
}

struct batch *batch_new(struct keeper *keeper)
{
    const struct term *term = &keeper->term;
    struct batch *batch = calloc(1, sizeof *batch);
    struct path_text path;

    if (batch == NULL)
        return NULL;
    batch->keeper = keeper;
    batch->incarnation = keeper_incarnation(keeper);
    batch->floor = term->highest;
    batch->txn = etcd_txn_new();
    etcd_txn_if(batch->txn, format_host_path(&path, keeper->prefix, batch->incarnation),
                ETCD_CREATE_REVISION, term->membership.host_revision);
    etcd_txn_if(batch->txn, format_tokens_path(&path, keeper->prefix), ETCD_MOD_REVISION,
                term->offset_revision);
    batch->compare_count = 2;
    return batch;
}

static void add_step(struct batch *batch, struct step step)
{
    batch->steps[batch->step_count++] = step;
    step.key->is_writing = true;
}

static struct etcd_bytes entry_path(struct path_text *out, const struct cluster_key *key,
                                    struct entry_id id)
{
    return format_entry_path(out, key->keeper->prefix, key->bytes, key->name.size, id);
}

static void add_put(struct batch *batch, struct cluster_key *key, const struct claim *claim)
{
    struct entry_id id = {batch->incarnation, claim->serial};
    struct path_text text;
    struct etcd_bytes path;
    struct value_text value;

    if (!needs_put(key, claim))
        return;
    path = entry_path(&text, key, id);
    if (claim->mod_revision != 0) {
        etcd_txn_if(batch->txn, path, ETCD_MOD_REVISION, claim->mod_revision);
        batch->compare_count++;
    }
    etcd_txn_put(batch->txn, path, format_entry_value(&value, claim->wanted));
    add_step(batch, (struct step){STEP_PUT, key, id, claim->wanted});
}

static void add_read(struct batch *batch, struct cluster_key *key)
{
    struct path_text path;

    if (key->wants_read && batch->read_count < READS_MAX) {
        etcd_txn_get(batch->txn,
                     format_queue_path(&path, key->keeper->prefix, key->bytes, key->name.size),
                     ETCD_PREFIX, READ_ENTRIES_MAX);
        add_step(batch, (struct step){.kind = STEP_READ, .key = key});
        batch->read_count++;
    }
    key->wants_read = false;
}

static void add_deletes(struct batch *batch, struct cluster_key *key)
{
    struct path_text path;

    for (struct queue_entry *entry = key->entries; entry != NULL; entry = entry->next) {
        if (batch->step_count == ETCD_TXN_OPS_MAX || !is_unwanted(key, entry))
            continue;
        entry->is_deleting = true;
        etcd_txn_delete(batch->txn, entry_path(&path, key, entry->id));
        add_step(batch, (struct step){.kind = STEP_DELETE, .key = key, .id = entry->id});
    }
}

bool batch_add(struct batch *batch, struct cluster_key *key)
{
    size_t puts = (size_t)needs_put(key, &key->granted) + needs_put(key, &key->waiting);

    if (batch->step_count == ETCD_TXN_OPS_MAX ||
        batch->step_count + puts + key->wants_read > ETCD_TXN_OPS_MAX ||
        batch->compare_count + puts > ETCD_TXN_OPS_MAX)
        return false;
    add_put(batch, key, &key->granted);
    add_put(batch, key, &key->waiting);
    add_read(batch, key);
    add_deletes(batch, key);
    return true;
}

static bool has_id(const struct queue_entry *entries, size_t count, struct entry_id id)
{
    for (size_t i = 0; i < count; i++)
        if (entry_id_equals(entries[i].id, id))
            return true;
    return false;
}

/* Takes from the mirror the entries that the read shows to be gone, ahead of the watch. */
static void prune(struct cluster_key *key, const struct queue_entry *found, size_t count,
                  int64_t revision)
{
    const struct queue_entry *next;

    for (const struct queue_entry *entry = key->entries; entry != NULL; entry = next) {
        next = entry->next;
        if (entry->create_revision <= revision && !has_id(found, count, entry->id))
            queue_delete(key, entry->id);
    }
}

static void learn_from_read(struct cluster_key *key, const struct etcd_result *result,
                            int64_t revision)
{
    struct claim *claim = &key->waiting;
    struct entry_id own = {keeper_incarnation(key->keeper), claim->serial};
    struct queue_entry found[READ_ENTRIES_MAX];
    struct path path;
    bool is_there = false;

    if (result->more || result->kv_count > READ_ENTRIES_MAX)
        return;
    for (size_t i = 0; i < result->kv_count; i++) {
        format_parse_path(result->kvs[i].key, key->keeper->prefix, &path);
        entry_parse(&found[i], path.id, &result->kvs[i]);
    }
    prune(key, found, result->kv_count, revision);
    for (size_t i = 0; i < result->kv_count; i++) {
        if (entry_blocks(&found[i], own.incarnation, claim->create_revision, claim->wanted.modes))
            return;
        if (entry_id_equals(found[i].id, own) && found[i].create_revision == claim->create_revision)
            is_there = true;
    }
    claim->is_first = is_there;
}

static void learn(const struct step *step, const struct etcd_result *result, int64_t revision)
{
    if (step->kind == STEP_READ) {
        learn_from_read(step->key, result, revision);
    } else if (step->kind == STEP_PUT) {
        struct claim *claim = claim_find(step->key, step->id.serial);
        struct writer *writer = &step->key->keeper->writer;

        if (revision > writer->put_revision)
            writer->put_revision = revision;
        if (claim != NULL)
            claim_note_stored(claim, step->value, revision, revision);
    }
}

static void undo(const struct step *step)
{
    struct queue_entry *entry = step->kind == STEP_DELETE ? queue_find(step->key, step->id) : NULL;

    if (entry != NULL)
        entry->is_deleting = false;
    if (step->kind == STEP_PUT && step->key->waiting.mod_revision == 0)
        step->key->waiting = (struct claim){0};
}

static bool check_revision(const struct batch *batch, int64_t revision)
{
    if (batch->read_count == batch->step_count)
        return heartbeat_check_read(batch->keeper, batch->floor, revision);
    return term_check_revision(batch->keeper, batch->floor, revision);
}

void batch_finish(struct batch *batch, const struct etcd_reply *reply)
{
    struct keeper *keeper = batch->keeper;
    bool is_applied = reply != NULL && reply->outcome == ETCD_DONE &&
                      batch->incarnation == keeper_incarnation(keeper) &&
                      check_revision(batch, reply->revision) && reply->succeeded &&
                      reply->result_count == batch->step_count;

    for (size_t i = 0; i < batch->step_count; i++) {
        const struct step *step = &batch->steps[i];

        if (is_applied)
            learn(step, &reply->results[i], reply->revision);
        else
            undo(step);
        step->key->is_writing = false;
        key_touch(step->key);
    }
    etcd_txn_free(batch->txn);
    free(batch);
}
