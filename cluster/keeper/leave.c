#include "cluster/keeper/leave.h"

#include "cluster/keeper/eviction.h"
#include "cluster/keeper/heartbeat.h"
#include "cluster/keeper/key.h"
#include "cluster/keeper/term.h"
#include "cluster/keeper/writer.h"

enum {
    GIVE_BACK_MS = 1500,
    LAST_CALL_MS = 1000,
};

void leave_start(struct keeper *keeper)
{
    if (keeper->stopping_ns != 0)
        return;
    keeper->stopping_ns = cluster_clock_ns();
    keys_touch_all(keeper);
}

static void on_left(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    (void)reply; /* if it failed, the other hosts evict this one */
    keeper->heartbeat.call = NULL;
    term_finish(keeper);
}

static void delete_host_key(struct keeper *keeper)
{
    struct etcd_txn *txn = etcd_txn_new();

    eviction_add_deletes(keeper, txn, keeper_incarnation(keeper));
    term_end(keeper, NULL);
    heartbeat_commit(keeper, txn, LAST_CALL_MS, on_left);
}

/* Only entries that the mirror has are deleted, so it must have caught up. */
static bool has_given_back(const struct keeper *keeper)
{
    return keeper->mirror.is_current && keeper->mirror.revision >= keeper->writer.put_revision &&
           TAILQ_EMPTY(&keeper->keys.dirty) && writer_is_idle(keeper);
}

void leave_tick(struct keeper *keeper, int64_t now_ns)
{
    bool is_member = keeper->term.phase == PHASE_MEMBER;

    if (keeper->leaving_ns != 0) {
        if (keeper->heartbeat.call == NULL ||
            now_ns - keeper->leaving_ns >= LAST_CALL_MS * MILLISECOND_NS)
            term_finish(keeper);
        return;
    }
    if (is_member && !has_given_back(keeper) &&
        now_ns - keeper->stopping_ns < GIVE_BACK_MS * MILLISECOND_NS)
        return;
    keeper->leaving_ns = now_ns;
    if (!is_member)
        term_finish(keeper);
    else if (keeper->stats.keys == 0 && !keeper->term.must_adopt)
        delete_host_key(keeper);
    else
        heartbeat_send(keeper);
}
