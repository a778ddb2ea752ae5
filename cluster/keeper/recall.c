#include "cluster/keeper/recall.h"

#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/request.h"
#include "common/mode.h"
#include "shm/cluster/tenure.h"

enum {
    QUIET_MS = 1,     /* a key that is unused for so long needs no more grace */
    RETRY_MS = 2,     /* after a race with a session */
    POLL_MS = 50,     /* a holder that dies rings no bell */
    STALLED_MS = 1000 /* waiters that leave a free lock alone for so long are stopped */
};

static void set_open(struct cluster_key *key, unsigned open)
{
    key->open = key->usable & open;
    tenure_set(key->keeper->table, key->tenure, key->usable, key->open);
}

/* The granted modes that sessions hold or are about to. False if that cannot be told now. */
static bool find_used(struct cluster_key *key, int64_t now_ns, unsigned *used)
{
    uint64_t token = tenure_token(key->keeper->table, key->tenure);
    struct key_use use;

    if (!tenure_use(key->keeper->options.agent, key->tenure, &use))
        return false;
    if (token != key->recall_token || (modes_conflicts(use.held) & use.awaited) != 0)
        key->active_ns = now_ns;
    key->recall_token = token;
    /* Waiters may be left out safely: one that is granted the local lock checks the tenure. */
    if (now_ns - key->active_ns >= STALLED_MS * MILLISECOND_NS)
        use.awaited = 0;
    *used =
        (use.held | use.awaited | requests_modes(key, now_ns).admitted) & key->granted.wanted.modes;
    return true;
}

static bool is_in_grace(struct cluster_key *key, int64_t now_ns)
{
    unsigned used;

    if (now_ns >= key->grace_until_ns)
        return false;
    if (find_used(key, now_ns, &used) && used == 0 &&
        now_ns - key->active_ns >= QUIET_MS * MILLISECOND_NS) {
        key->grace_until_ns = 0;
        return false;
    }
    key_wake_by(key, now_ns + QUIET_MS * MILLISECOND_NS);
    return true;
}

/*
 * Revokes all other modes in the table, and only then in the claim, from which they reach etcd.
 * False if a session took one of them first.
 */
static bool shrink(struct cluster_key *key, unsigned kept)
{
    const struct keeper *keeper = key->keeper;
    struct key_use use;
    bool is_free;

    tenure_set(keeper->table, key->tenure, key->usable & kept, key->open & kept);
    is_free = tenure_use(keeper->options.agent, key->tenure, &use) &&
              (use.held & key->granted.wanted.modes & ~kept) == 0;
    if (is_free) {
        key->usable &= kept;
        key->granted.wanted.modes &= kept;
    }
    set_open(key, key->open);
    return is_free;
}

/* Gives up what is unused, if that frees any of the asked modes. False if it must be tried again.
 */
static bool release(struct cluster_key *key, unsigned asked, int64_t now_ns, uint64_t *counter)
{
    unsigned used;

    if (!find_used(key, now_ns, &used))
        return false;
    if ((asked & ~modes_covered(used)) == 0)
        return true;
    if (!shrink(key, modes_covered(used)))
        return false;
    (*counter)++;
    return true;
}

void recall_settle(struct cluster_key *key, int64_t now_ns)
{
    struct keeper *keeper = key->keeper;
    struct claim *claim = &key->granted;
    struct demand demand = queue_demand(key, claim);
    bool is_surplus = key->is_surplus || keeper->stopping_ns != 0;
    unsigned asked = is_surplus ? claim->wanted.modes : demand.waited | demand.tried;

    key->is_surplus = false;
    key_move(key, KEY_RECALLED, demand.waited != 0 ? &keeper->keys.recalled : NULL);
    if (!is_surplus && demand.waited != 0 && is_in_grace(key, now_ns))
        return;
    if (key->open != (key->usable & ~demand.waited))
        set_open(key, ~demand.waited);
    if (asked == 0)
        return;
    if (!release(key, asked, now_ns,
                 is_surplus ? &keeper->stats.returns : &keeper->stats.recalls)) {
        key_wake_by(key, now_ns + RETRY_MS * MILLISECOND_NS);
        return;
    }
    if (claim->wanted.modes == 0) {
        key_clear_granted(key);
        return;
    }
    demand = queue_demand(key, claim);
    if (demand.latest_try > claim->wanted.busy)
        claim->wanted.busy = demand.latest_try;
    if (demand.waited != 0)
        key_wake_by(key, now_ns + POLL_MS * MILLISECOND_NS);
    else
        key_move(key, KEY_RECALLED, NULL);
}
