#include "cluster/keeper/eviction.h"

#include "cluster/keeper/hosts.h"
#include "daemon/base/log.h"

enum {
    EVICTION_TIMEOUT_MS = 2000,
    EVICTION_RETRY_MS = 250,
};

void eviction_count(struct keeper *keeper, int64_t elapsed_ns)
{
    struct host *host;

    LIST_FOREACH (host, &keeper->hosts.all, link)
        host->silent_ns = host->silent_ns < 0 ? 0 : host->silent_ns + elapsed_ns;
}

void eviction_add_deletes(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation)
{
    struct path_text path;

    etcd_txn_delete(txn, ETCD_THEN, format_host_path(&path, keeper->prefix, incarnation), ETCD_KEY);
    etcd_txn_delete(txn, ETCD_THEN, format_report_path(&path, keeper->prefix, incarnation),
                    ETCD_KEY);
}

static bool is_due(const struct keeper *keeper, const struct host *host, int64_t now_ns)
{
    if (host->incarnation == keeper_incarnation(keeper) || now_ns < host->evict_after_ns)
        return false;
    if (host->incarnation == keeper->term.former && now_ns >= keeper->term.former_deadline_ns)
        return true;
    return host->value.ttl_ms != 0 && host->silent_ns >= host->value.ttl_ms * MILLISECOND_NS;
}

static void on_evicted(const struct etcd_reply *reply, void *argument)
{
    struct keeper *keeper = argument;

    keeper->hosts.eviction = NULL;
    if (reply->succeeded && keeper->hosts.evicted != keeper->term.former) {
        keeper->stats.evictions++;
        log_event(NULL, LOG_WARNING, &(struct log_fields){.event = "eviction"},
                  "evicted the host %s, which was silent for its ttl; its cluster keys are free",
                  keeper->hosts.evicted_value.name);
    }
    eviction_run(keeper);
}

static void evict(struct keeper *keeper, struct host *host, int64_t now_ns)
{
    struct etcd_txn *txn = etcd_txn_new();
    struct path_text path;

    etcd_txn_if(txn, format_host_path(&path, keeper->prefix, host->incarnation), ETCD_MOD_REVISION,
                host->mod_revision);
    eviction_add_deletes(keeper, txn, host->incarnation);
    host->evict_after_ns = now_ns + EVICTION_RETRY_MS * MILLISECOND_NS;
    keeper->hosts.evicted = host->incarnation;
    keeper->hosts.evicted_value = host->value;
    keeper->hosts.eviction = etcd_commit(keeper->options.etcd, txn, ETCD_ORDINARY,
                                         EVICTION_TIMEOUT_MS, on_evicted, keeper);
}

void eviction_run(struct keeper *keeper)
{
    int64_t now_ns = cluster_clock_ns();
    struct host *host;

    if (keeper->hosts.eviction != NULL || !keeper_is_ready(keeper, now_ns))
        return;
    LIST_FOREACH (host, &keeper->hosts.all, link) {
        if (is_due(keeper, host, now_ns)) {
            evict(keeper, host, now_ns);
            return;
        }
    }
}
