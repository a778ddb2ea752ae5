#include "cluster/keeper/settle.h"

#include "cluster/keeper/ask.h"
#include "cluster/keeper/claim.h"
#include "cluster/keeper/grant.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/recall.h"
#include "cluster/keeper/request.h"
#include "cluster/keeper/writer.h"
#include "shm/cluster/tenure.h"

enum {
    KEYS_PER_TURN = 1024 /* then the loop sees to heartbeats and petitions */
};

static void decide(struct cluster_key *key, int64_t now_ns)
{
    struct keeper *keeper = key->keeper;

    if (!claims_reconcile(key))
        return;
    grant_settle(key, now_ns);
    if (key->granted.serial != 0)
        recall_settle(key, now_ns);
    requests_admit(key, now_ns);
    if (keeper->term.phase != PHASE_MEMBER)
        return;
    ask_settle(key, now_ns);
    if (key->tenure != 0 && key->granted.serial == 0 && key->waiting.serial == 0) {
        tenure_drop(keeper->table, key->tenure);
        key_set_tenure(key, 0);
    }
    writer_consider(key);
}

static void settle(struct cluster_key *key, int64_t now_ns)
{
    key_move(key, KEY_DIRTY, NULL);
    key->wake_ns = NO_DEADLINE;
    requests_refresh(key, now_ns);
    /* All keys are touched when the keeper becomes ready. */
    if (keeper_is_ready(key->keeper, now_ns))
        decide(key, now_ns);
    key_rest(key, now_ns);
}

void settle_keys(struct keeper *keeper)
{
    struct keys *keys = &keeper->keys;
    int64_t now_ns = cluster_clock_ns();

    for (unsigned i = 0; i < KEYS_PER_TURN && !TAILQ_EMPTY(&keys->dirty); i++)
        settle(TAILQ_FIRST(&keys->dirty), now_ns);
    writer_flush(keeper, now_ns);
    if (!TAILQ_EMPTY(&keys->dirty))
        timer_set(keys->settle, 0);
}
