#include "cluster/keeper/key.h"

#include "shm/cluster/tenure.h"

#include <search.h>
#include <stdlib.h>

static int compare_names(const void *left, const void *right)
{
    const struct etcd_bytes *a = left;
    const struct etcd_bytes *b = right;

    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->data, b->data, a->size);
}

bool keys_init(struct keeper *keeper)
{
    struct keys *keys = &keeper->keys;

    TAILQ_INIT(&keys->all);
    TAILQ_INIT(&keys->dirty);
    TAILQ_INIT(&keys->active);
    TAILQ_INIT(&keys->idle);
    TAILQ_INIT(&keys->recalled);
    TAILQ_INIT(&keeper->writer.unsent);
    keys->by_tenure =
        calloc((size_t)tenure_capacity(keeper->table) + 1, sizeof(struct cluster_key *));
    return keys->by_tenure != NULL;
}

static void free_record(void *record)
{
    struct cluster_key *key = record;

    if (key->timer != NULL)
        event_free(key->timer);
    free(key);
}

void keys_deinit(struct keeper *keeper)
{
    tdestroy(keeper->keys.tree, free_record);
    free((void *)keeper->keys.by_tenure);
}

struct cluster_key *key_find(const struct keeper *keeper, const void *name, size_t length)
{
    void *node = tfind(&(struct etcd_bytes){name, length}, &keeper->keys.tree, compare_names);

    return node == NULL ? NULL : *(struct cluster_key **)node;
}

struct cluster_key *key_get(struct keeper *keeper, const void *name, size_t length)
{
    struct cluster_key *key = key_find(keeper, name, length);

    if (key != NULL)
        return key;
    key = calloc(1, sizeof *key + length);
    if (key == NULL)
        return NULL;
    key->name = (struct etcd_bytes){memcpy(key->bytes, name, length), length};
    key->keeper = keeper;
    TAILQ_INIT(&key->requests);
    if (tsearch(key, &keeper->keys.tree, compare_names) == NULL) {
        free(key);
        return NULL;
    }
    key_move(key, KEY_KNOWN, &keeper->keys.all);
    keeper->keys.count++;
    return key;
}

void key_move(struct cluster_key *key, enum key_role role, struct key_list *list)
{
    struct key_place *place = &key->places[role];

    if (place->list != NULL)
        TAILQ_REMOVE(place->list, key, places[role].link);
    place->list = list;
    if (list != NULL)
        TAILQ_INSERT_TAIL(list, key, places[role].link);
}

void key_enqueue(struct cluster_key *key, enum key_role role, struct key_list *list)
{
    if (!TAILQ_EMPTY(&key->requests) || key->places[KEY_RECALLED].list != NULL) {
        key_move(key, role, NULL);
        key->places[role].list = list;
        TAILQ_INSERT_HEAD(list, key, places[role].link);
    } else if (key->places[role].list == NULL) {
        key_move(key, role, list);
    }
}

void key_touch(struct cluster_key *key)
{
    struct keys *keys = &key->keeper->keys;

    /* Otherwise the event is due already. */
    if (TAILQ_EMPTY(&keys->dirty))
        event_active(keys->settle, EV_TIMEOUT, 0);
    key_enqueue(key, KEY_DIRTY, &keys->dirty);
}

void keys_touch_all(struct keeper *keeper)
{
    struct cluster_key *key;

    keys_for_each (key, &keeper->keys.all, KEY_KNOWN)
        key_touch(key);
}

static void on_timer(evutil_socket_t fd, short what, void *key)
{
    (void)fd;
    (void)what;
    key_touch(key);
}

static bool is_unused(const struct cluster_key *key)
{
    return key->entries == NULL && TAILQ_EMPTY(&key->requests) && key->granted.serial == 0 &&
           key->waiting.serial == 0 && key->tenure == 0 && !key->is_writing;
}

void key_rest(struct cluster_key *key, int64_t now_ns)
{
    struct keeper *keeper = key->keeper;

    if (is_unused(key)) {
        for (enum key_role role = 0; role < KEY_ROLES; role++)
            key_move(key, role, NULL);
        tdelete(key, &keeper->keys.tree, compare_names);
        keeper->keys.count--;
        free_record(key);
    } else if (key->wake_ns != NO_DEADLINE) {
        if (key->timer == NULL)
            key->timer = evtimer_new(keeper->options.base, on_timer, key);
        if (key->timer != NULL)
            timer_set(key->timer, key->wake_ns - now_ns);
        else
            key_touch(key);
    } else if (key->timer != NULL) {
        event_free(key->timer);
        key->timer = NULL;
    }
}

static void leave_cache(struct cluster_key *key)
{
    if (key->places[KEY_CACHED].list == &key->keeper->keys.idle)
        key->keeper->stats.idle_keys--;
    key_move(key, KEY_CACHED, NULL);
}

void key_set_idle(struct cluster_key *key, bool is_idle, int64_t now_ns)
{
    struct keeper *keeper = key->keeper;

    leave_cache(key);
    key_move(key, KEY_CACHED, is_idle ? &keeper->keys.idle : &keeper->keys.active);
    keeper->stats.idle_keys += is_idle;
    key->swept_token = tenure_token(keeper->table, key->tenure);
    key->swept_ns = now_ns;
}

void key_set_granted(struct cluster_key *key, const struct claim *claim, int64_t now_ns)
{
    key->keeper->stats.keys += key->granted.serial == 0;
    key->granted = *claim;
    key->is_surplus = false;
    key_set_idle(key, false, now_ns);
    key->recall_token = key->swept_token;
    key->active_ns = now_ns;
}

void key_clear_granted(struct cluster_key *key)
{
    key->keeper->stats.keys -= key->granted.serial != 0;
    key->granted = (struct claim){0};
    key->usable = key->open = 0;
    leave_cache(key);
    key_move(key, KEY_RECALLED, NULL);
}

void key_set_tenure(struct cluster_key *key, uint32_t tenure)
{
    struct cluster_key **by_tenure = key->keeper->keys.by_tenure;

    by_tenure[key->tenure] = NULL;
    key->tenure = tenure;
    if (tenure != 0)
        by_tenure[tenure] = key;
}
