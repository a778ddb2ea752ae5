#include "cluster/keeper/grant.h"

#include "cluster/keeper/claim.h"
#include "cluster/keeper/idle.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/queue.h"
#include "cluster/keeper/request.h"
#include "cluster/keeper/term.h"
#include "shm/cluster/tenure.h"

enum {
    /* Several handoffs long, so that a contended key spends most of its time in use. */
    GRACE_MS = 20,
    ROOM_RETRY_MS = 2,
};

static bool is_grantable(const struct cluster_key *key)
{
    const struct claim *claim = &key->waiting;

    if (claim->serial == 0)
        return false;
    /* A mirror that has the claim's entry has all those that came before it. */
    return claim->is_first || (claim_entry(key, claim) != NULL &&
                               queue_blocker(key, keeper_incarnation(key->keeper),
                                             claim->create_revision, claim->wanted.modes) == NULL);
}

static bool make_tenure(struct cluster_key *key, int64_t now_ns)
{
    if (key->tenure == 0)
        key_set_tenure(key, tenure_add(key->keeper->table, key->bytes, key->name.size));
    if (key->tenure != 0)
        return true;
    key->hinted = 0;
    if (TAILQ_EMPTY(&key->requests))
        return false;
    if (idle_make_room(key->keeper, now_ns))
        key_wake_by(key, now_ns + ROOM_RETRY_MS * MILLISECOND_NS);
    else
        requests_refuse_all(key);
    return false;
}

void grant_settle(struct cluster_key *key, int64_t now_ns)
{
    struct keeper *keeper = key->keeper;
    const struct claim *claim = &key->waiting;

    if (!is_grantable(key) || !make_tenure(key, now_ns))
        return;
    if (claim->create_revision >= TOKEN_OFFSET_MAX) {
        term_end(keeper, "etcd's revision is too high to fit in a token");
        return;
    }
    tenure_rebase(keeper->table, key->tenure,
                  (uint64_t)(keeper->term.offset + claim->create_revision));
    key_set_granted(key, claim, now_ns);
    key->waiting = (struct claim){0};
    key->usable = key->open = key->granted.wanted.modes;
    key->grace_until_ns = now_ns + GRACE_MS * MILLISECOND_NS;
    tenure_set(keeper->table, key->tenure, key->usable, key->open);
    requests_admit(key, now_ns);
    keeper->stats.grants++;
    keeper->has_unsaved_tokens = true;
}
