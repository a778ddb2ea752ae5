/* The keeper's records of keys: finding them, and having them settled. */
#ifndef CLUSTER_KEEPER_KEY_H
#define CLUSTER_KEEPER_KEY_H

#include "cluster/keeper/state.h"

#define keys_for_each(key, list, role) TAILQ_FOREACH (key, list, places[role].link)

/* False without memory. keys_deinit is needed even then. */
bool keys_init(struct keeper *keeper);

/* The keys must have no entries or requests left. */
void keys_deinit(struct keeper *keeper);

struct cluster_key *key_find(const struct keeper *keeper, const void *name, size_t length);

/* Finds or makes it. NULL without memory. Touch a new key, so that it is freed when unused. */
struct cluster_key *key_get(struct keeper *keeper, const void *name, size_t length);

/* Moves the key to the end of a list of that role, or out of any if list is NULL. */
void key_move(struct cluster_key *key, enum key_role role, struct key_list *list);

/* Puts the key in the list unless it is there. One that a session waits for goes to the front. */
void key_enqueue(struct cluster_key *key, enum key_role role, struct key_list *list);

/* Has the key settled soon, from the loop. */
void key_touch(struct cluster_key *key);
void keys_touch_all(struct keeper *keeper);

/* While the key is being settled: has it settled again by that time. */
static inline void key_wake_by(struct cluster_key *key, int64_t time_ns)
{
    key->wake_ns = earlier(key->wake_ns, time_ns);
}

/* Ends the settling of a key: sets its timer, or frees it if nothing is left of it. */
void key_rest(struct cluster_key *key, int64_t now_ns);

/* These two keep the counts and lists of granted keys. They do not change the table. */
void key_set_granted(struct cluster_key *key, const struct claim *claim, int64_t now_ns);
void key_clear_granted(struct cluster_key *key);

/* Moves a granted key to the end of the idle keys, or of the active ones. */
void key_set_idle(struct cluster_key *key, bool is_idle, int64_t now_ns);

/* Notes the key's tenure, or with 0 that it has none. */
void key_set_tenure(struct cluster_key *key, uint32_t tenure);

#endif
