#include "cluster/keeper/heartbeat.h"

#include "cluster/keeper/key.h"
#include "cluster/keeper/mirror.h"
#include "cluster/keeper/term.h"
#include "cluster/keeper/trouble.h"

enum {
    BEATS_PER_TTL = 10,
    ATTEMPTS_PER_TTL = 4, /* at least, when each of them times out */
    TIMEOUT_MAX_MS = 2000,
    RETRY_MS = 100,
    SLOW_RETRY_MS = 1000, /* for a failure that will not pass by itself, between terms */
};

static int64_t interval_ns(const struct keeper *keeper)
{
    return keeper_ttl_ns(keeper) / BEATS_PER_TTL;
}

void heartbeat_commit(struct keeper *keeper, struct etcd_txn *txn, uint32_t timeout_ms,
                      etcd_callback *callback)
{
    struct heartbeat *heartbeat = &keeper->heartbeat;

    etcd_call_cancel(heartbeat->call);
    evtimer_del(heartbeat->timer);
    heartbeat->sent_ns = cluster_clock_ns();
    heartbeat->floor = keeper->term.highest;
    heartbeat->call =
        etcd_commit(keeper->options.etcd, txn, ETCD_URGENT, timeout_ms, callback, keeper);
    if (heartbeat->call == NULL)
        timer_set(heartbeat->timer, RETRY_MS * MILLISECOND_NS);
}

/* While etcd is full, keys that are settled leave their puts out. */
static void set_full(struct keeper *keeper, bool is_full)
{
    if (keeper->heartbeat.is_full && !is_full)
        keys_touch_all(keeper);
    keeper->heartbeat.is_full = is_full;
}

bool heartbeat_is_answered(struct keeper *keeper, const struct etcd_reply *reply)
{
    struct heartbeat *heartbeat = &keeper->heartbeat;
    bool is_slow = keeper->term.phase == PHASE_OUTSIDE && reply->failure != ETCD_UNREACHABLE;

    heartbeat->call = NULL;
    if (reply->outcome == ETCD_DONE)
        return true;
    heartbeat->is_failing = true;
    set_full(keeper, reply->failure == ETCD_FULL);
    keeper->stats.failed_heartbeats++;
    trouble_set(keeper, TROUBLE_HEARTBEAT, reply->problem);
    timer_set(heartbeat->timer, heartbeat->sent_ns - cluster_clock_ns() +
                                    (is_slow ? SLOW_RETRY_MS : RETRY_MS) * MILLISECOND_NS);
    return false;
}

void heartbeat_add_put(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation)
{
    const struct membership *own = &keeper->term.membership;
    struct path_text path;
    struct value_text value;

    etcd_txn_put(txn, format_host_path(&path, keeper->prefix, incarnation),
                 format_host_value(&value, own->ttl_ms, own->host));
}

void heartbeat_succeeded(struct keeper *keeper, int64_t revision)
{
    struct heartbeat *heartbeat = &keeper->heartbeat;
    int64_t now_ns = cluster_clock_ns();

    if (!term_extend(keeper, heartbeat->sent_ns))
        return;
    heartbeat->beat_revision = revision;
    heartbeat->is_failing = false;
    set_full(keeper, false);
    keeper->stats.heartbeats++;
    trouble_set(keeper, TROUBLE_HEARTBEAT, "");
    mirror_expect(keeper, revision, now_ns);
    timer_set(heartbeat->timer, heartbeat->sent_ns + interval_ns(keeper) - now_ns);
}

/* Whether the host's key was older than the last heartbeat, whatever etcd's revision is now. */
static bool was_rolled_back(const struct keeper *keeper, const struct etcd_reply *reply)
{
    return reply->result_count == 0 || reply->results[0].kv_count == 0 ||
           reply->results[0].kvs[0].mod_revision < keeper->heartbeat.beat_revision;
}

static void on_beat(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    if (!heartbeat_is_answered(keeper, reply) ||
        !term_check_revision(keeper, keeper->heartbeat.floor, reply->revision))
        return;
    if (!reply->succeeded)
        term_end(keeper, "its key in etcd was deleted");
    else if (was_rolled_back(keeper, reply))
        term_end_restored(keeper);
    else
        heartbeat_succeeded(keeper, reply->revision);
}

void heartbeat_send(struct keeper *keeper)
{
    const struct membership *own = &keeper->term.membership;
    struct path_text text;
    struct etcd_bytes path = format_host_path(&text, keeper->prefix, own->incarnation);
    struct etcd_txn *txn = etcd_txn_new();

    etcd_txn_if(txn, path, ETCD_CREATE_REVISION, own->host_revision);
    etcd_txn_get(txn, path, ETCD_KEY, 1);
    heartbeat_add_put(keeper, txn, own->incarnation);
    heartbeat_commit(keeper, txn, (uint32_t)earlier(own->ttl_ms / ATTEMPTS_PER_TTL, TIMEOUT_MAX_MS),
                     on_beat);
}

bool heartbeat_check_read(struct keeper *keeper, int64_t floor, int64_t revision)
{
    if (term_is_behind(keeper, floor, revision)) {
        if (keeper->heartbeat.call == NULL)
            timer_set(keeper->heartbeat.timer, 0);
        return false;
    }
    term_note_revision(keeper, revision);
    return true;
}
