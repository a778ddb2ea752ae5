#include "cluster/keeper/idle.h"

#include "cluster/keeper/key.h"
#include "shm/cluster/tenure.h"

enum {
    SWEEP_KEYS = 512, /* of each list */
    LOOK_MS = 1000,   /* between two looks at an active key, at least */
    ROOM_KEYS = 256,
};

static bool is_in_use(const struct cluster_key *key)
{
    struct key_use use;

    return !TAILQ_EMPTY(&key->requests) || key->waiting.serial != 0 ||
           !tenure_use(key->keeper->options.agent, key->tenure, &use) ||
           (use.held | use.awaited) != 0;
}

static bool was_used(const struct cluster_key *key)
{
    return tenure_token(key->keeper->table, key->tenure) != key->swept_token || is_in_use(key);
}

static void give_back(struct cluster_key *key)
{
    key->is_surplus = true;
    key_touch(key);
}

static void sweep_active(struct keeper *keeper, int64_t now_ns)
{
    int64_t look_ns = earlier(LOOK_MS, keeper->options.config->idle_timeout_ms) * MILLISECOND_NS;

    for (unsigned i = 0; i < SWEEP_KEYS; i++) {
        struct cluster_key *key = TAILQ_FIRST(&keeper->keys.active);

        if (key == NULL || now_ns - key->swept_ns <= look_ns)
            return;
        key_set_idle(key, !was_used(key), now_ns);
    }
}

static void sweep_idle(struct keeper *keeper, int64_t now_ns)
{
    const struct cluster_config *config = keeper->options.config;

    for (unsigned i = 0; i < SWEEP_KEYS; i++) {
        struct cluster_key *key = TAILQ_FIRST(&keeper->keys.idle);

        if (key == NULL || (keeper->stats.idle_keys <= config->max_idle_keys &&
                            now_ns - key->swept_ns < config->idle_timeout_ms * MILLISECOND_NS))
            return;
        if (!was_used(key))
            give_back(key);
        key_set_idle(key, false, now_ns);
    }
}

void idle_sweep(struct keeper *keeper, int64_t now_ns)
{
    sweep_active(keeper, now_ns);
    sweep_idle(keeper, now_ns);
}

bool idle_make_room(struct keeper *keeper, int64_t now_ns)
{
    unsigned found = 0;

    for (uint64_t left = keeper->stats.keys; left > 0 && found < ROOM_KEYS; left--) {
        struct cluster_key *key = TAILQ_FIRST(&keeper->keys.idle);

        if (key == NULL)
            key = TAILQ_FIRST(&keeper->keys.active);
        if (!is_in_use(key)) {
            give_back(key);
            found++;
        }
        key_set_idle(key, false, now_ns);
    }
    return found > 0;
}
