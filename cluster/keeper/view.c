#include "cluster/keeper/view.h"

#include "cluster/keeper/hosts.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"

void view_observe(struct keeper *keeper, const struct view_observer *observer)
{
    keeper->observer = observer == NULL ? (struct view_observer){0} : *observer;
    if (keeper->stats.petitions > 0 && keeper->observer.petition != NULL)
        keeper->observer.petition(keeper->observer.argument);
}

const struct keeper_options *view_options(const struct keeper *keeper)
{
    return &keeper->options;
}

void view_standing(const struct keeper *keeper, struct view_standing *out)
{
    *out = (struct view_standing){
        .is_current = keeper_is_ready(keeper, cluster_clock_ns()),
        .incarnation = keeper_incarnation(keeper),
    };
}

const char *view_host_name(const struct keeper *keeper, uint64_t incarnation)
{
    const struct host *host = host_find(keeper, incarnation);

    return host == NULL ? NULL : host->value.name;
}

static struct view_entry describe(const struct cluster_key *key, const struct queue_entry *entry)
{
    struct view_entry copy = {entry->id.incarnation, entry->create_revision, entry->value.modes,
                              false};

    /* A try keeps its flag in etcd once it is granted. */
    copy.is_try = entry->value.is_try &&
                  queue_blocker(key, copy.incarnation, copy.revision, copy.modes) != NULL;
    return copy;
}

size_t view_queue(const struct keeper *keeper, const void *name, size_t length,
                  struct view_entry *out, size_t room)
{
    const struct cluster_key *key = key_find(keeper, name, length);
    size_t count = 0;

    if (key == NULL)
        return 0;
    for (const struct queue_entry *entry = key->entries; entry != NULL;
         entry = entry->next, count++)
        if (count < room)
            out[count] = describe(key, entry);
    return count;
}

void view_each_recalled(const struct keeper *keeper,
                        void (*visit)(const void *name, size_t length, void *argument),
                        void *argument)
{
    const struct cluster_key *key;

    keys_for_each (key, &keeper->keys.recalled, KEY_RECALLED)
        visit(key->bytes, key->name.size, argument);
}

struct etcd_txn *view_report_txn(const struct keeper *keeper, const struct etcd_bytes *value)
{
    const struct membership *own = &keeper->term.membership;
    struct etcd_txn *txn = etcd_txn_new();
    struct path_text text;
    struct etcd_bytes path;

    /* Between terms the revision is 0, which a missing key would match. */
    etcd_txn_if(txn, format_host_path(&text, keeper->prefix, own->incarnation),
                ETCD_CREATE_REVISION, own->incarnation == 0 ? 1 : own->host_revision);
    path = format_report_path(&text, keeper->prefix, own->incarnation);
    if (value == NULL)
        etcd_txn_delete(txn, path);
    else
        etcd_txn_put(txn, path, *value);
    return txn;
}
