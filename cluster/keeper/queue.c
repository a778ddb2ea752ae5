#include "cluster/keeper/queue.h"

#include "common/mode.h"

#include <stdlib.h>

void entry_parse(struct queue_entry *out, struct entry_id id, const struct etcd_kv *kv)
{
    *out = (struct queue_entry){
        .id = id,
        .create_revision = kv->create_revision,
        .mod_revision = kv->mod_revision,
    };
    out->is_foreign =
        !format_parse_entry(id.incarnation == 0 ? etcd_text("") : kv->value, &out->value);
}

bool entry_blocks(const struct queue_entry *entry, uint64_t incarnation, int64_t revision,
                  unsigned modes)
{
    return entry->id.incarnation != incarnation && entry->create_revision < revision &&
           (modes_conflicts(entry->value.modes) & modes) != 0;
}

bool queue_put(struct cluster_key *key, const struct queue_entry *entry)
{
    struct queue_entry **place = &key->entries;
    struct queue_entry *copy;
    size_t length = 0;

    queue_delete(key, entry->id);
    for (struct queue_entry *other = key->entries; other != NULL; other = other->next) {
        length++;
        if (other->create_revision <= entry->create_revision)
            place = &other->next;
    }
    if (length >= QUEUE_ENTRIES_MAX || key->keeper->stats.entries >= MIRROR_ENTRIES_MAX)
        return false;
    copy = malloc(sizeof *copy);
    if (copy == NULL)
        return false;
    *copy = *entry;
    copy->next = *place;
    *place = copy;
    key->keeper->stats.entries++;
    return true;
}

static void remove_at(struct cluster_key *key, struct queue_entry **place)
{
    struct queue_entry *entry = *place;

    *place = entry->next;
    free(entry);
    key->keeper->stats.entries--;
}

void queue_delete(struct cluster_key *key, struct entry_id id)
{
    for (struct queue_entry **place = &key->entries; *place != NULL; place = &(*place)->next) {
        if (entry_id_equals((*place)->id, id)) {
            remove_at(key, place);
            return;
        }
    }
}

void queue_clear(struct cluster_key *key)
{
    while (key->entries != NULL)
        remove_at(key, &key->entries);
}

struct queue_entry *queue_find(const struct cluster_key *key, struct entry_id id)
{
    struct queue_entry *entry = key->entries;

    while (entry != NULL && !entry_id_equals(entry->id, id))
        entry = entry->next;
    return entry;
}

const struct queue_entry *queue_blocker(const struct cluster_key *key, uint64_t incarnation,
                                        int64_t revision, unsigned modes)
{
    const struct queue_entry *entry = key->entries;

    while (entry != NULL && !entry_blocks(entry, incarnation, revision, modes))
        entry = entry->next;
    return entry;
}

struct demand queue_demand(const struct cluster_key *key, const struct claim *claim)
{
    struct demand demand = {0};

    for (const struct queue_entry *entry = key->entries; entry != NULL; entry = entry->next) {
        unsigned blocking = modes_conflicts(entry->value.modes) & claim->wanted.modes;

        if (blocking == 0 || entry->id.incarnation == keeper_incarnation(key->keeper) ||
            entry->create_revision <= claim->create_revision)
            continue;
        if (!entry->value.is_try) {
            demand.waited |= blocking;
            continue;
        }
        demand.tried |= blocking;
        if (entry->mod_revision > demand.latest_try)
            demand.latest_try = entry->mod_revision;
    }
    return demand;
}
