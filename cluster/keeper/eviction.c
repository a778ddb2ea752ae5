#include "cluster/keeper/eviction.h"

#include "cluster/keeper/hosts.h"
#include "daemon/base/log.h"

enum {
    EVICTION_TIMEOUT_MS = 2000,
    EVICTION_RETRY_MS = 250,
    COUNT_MAX_MS = 500, /* at one tick: after a pause of this process, the mirror is old */
};

static void evict_next(struct keeper *keeper, int64_t now_ns);

void eviction_add_deletes(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation)
{
    struct path_text path;

    etcd_txn_delete(txn, format_host_path(&path, keeper->prefix, incarnation));
    etcd_txn_delete(txn, format_report_path(&path, keeper->prefix, incarnation));
}

static bool is_due(const struct keeper *keeper, const struct host *host, int64_t now_ns)
{
    if (host->incarnation == keeper_incarnation(keeper) ||
        host->incarnation == keeper->term.former || now_ns < host->evict_after_ns)
        return false;
    return host->value.ttl_ms != 0 && host->silent_ns >= host->value.ttl_ms * MILLISECOND_NS;
}

static void on_evicted(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    keeper->hosts.eviction = NULL;
    if (reply->succeeded) {
        keeper->stats.evictions++;
        log_event(NULL, LOG_WARNING, &(struct log_fields){.event = "eviction"},
                  "evicted the host %s, which was silent for its ttl; its cluster keys are free",
                  keeper->hosts.evicted_value.name);
    }
    evict_next(keeper, cluster_clock_ns());
}

static void evict(struct keeper *keeper, struct host *host, int64_t now_ns)
{
    struct etcd_txn *txn = etcd_txn_new();
    struct path_text path;

    etcd_txn_if(txn, format_host_path(&path, keeper->prefix, host->incarnation), ETCD_MOD_REVISION,
                host->mod_revision);
    eviction_add_deletes(keeper, txn, host->incarnation);
    host->evict_after_ns = now_ns + EVICTION_RETRY_MS * MILLISECOND_NS;
    keeper->hosts.evicted_value = host->value;
    keeper->hosts.eviction = etcd_commit(keeper->options.etcd, txn, ETCD_ORDINARY,
                                         EVICTION_TIMEOUT_MS, on_evicted, keeper);
}

static void on_former_deleted(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    keeper->hosts.eviction = NULL;
    if (reply->succeeded && keeper->hosts.deleted == keeper->term.former)
        keeper->term.former = 0;
}

/* It needs no mirror, so a host that has none, and ends term after term, piles up no keys. */
static void delete_former(struct keeper *keeper, int64_t now_ns)
{
    struct etcd_txn *txn = etcd_txn_new();

    eviction_add_deletes(keeper, txn, keeper->term.former);
    keeper->term.former_until_ns = now_ns + EVICTION_RETRY_MS * MILLISECOND_NS;
    keeper->hosts.deleted = keeper->term.former;
    keeper->hosts.eviction = etcd_commit(keeper->options.etcd, txn, ETCD_ORDINARY,
                                         EVICTION_TIMEOUT_MS, on_former_deleted, keeper);
}

static void evict_next(struct keeper *keeper, int64_t now_ns)
{
    struct host *host;

    if (!keeper_is_ready(keeper, now_ns))
        return;
    LIST_FOREACH (host, &keeper->hosts.all, link) {
        if (is_due(keeper, host, now_ns)) {
            evict(keeper, host, now_ns);
            return;
        }
    }
}

void eviction_tick(struct keeper *keeper, int64_t now_ns)
{
    int64_t elapsed_ns = earlier(now_ns - keeper->hosts.counted_ns, COUNT_MAX_MS * MILLISECOND_NS);
    struct host *host;

    keeper->hosts.counted_ns = now_ns;
    if (!keeper_is_in_touch(keeper, now_ns))
        return;
    if (!keeper->heartbeat.is_failing)
        LIST_FOREACH (host, &keeper->hosts.all, link)
            host->silent_ns = host->silent_ns < 0 ? 0 : host->silent_ns + elapsed_ns;
    if (keeper->hosts.eviction != NULL)
        return;
    if (keeper->term.former != 0 && now_ns >= keeper->term.former_until_ns)
        delete_former(keeper, now_ns);
    else
        evict_next(keeper, now_ns);
}
