#include "cluster/keeper/hosts.h"

#include <stdlib.h>

struct host *host_find(const struct keeper *keeper, uint64_t incarnation)
{
    struct host *host;

    LIST_FOREACH (host, &keeper->hosts.all, link)
        if (host->incarnation == incarnation)
            break;
    return host;
}

bool host_put(struct keeper *keeper, uint64_t incarnation, const struct etcd_kv *kv)
{
    struct host *host = host_find(keeper, incarnation);

    if (host == NULL) {
        host = keeper->stats.hosts < MIRROR_HOSTS_MAX ? calloc(1, sizeof *host) : NULL;
        if (host == NULL)
            return false;
        host->incarnation = incarnation;
        LIST_INSERT_HEAD(&keeper->hosts.all, host, link);
        keeper->stats.hosts++;
    }
    host->is_listed = true;
    if (host->mod_revision != kv->mod_revision) {
        format_parse_host(kv->value, &host->value);
        host->mod_revision = kv->mod_revision;
        host->seen_ns = cluster_clock_ns();
        host->silent_ns = -1;
        keeper->hosts.has_changed = true;
    }
    return true;
}

void host_remove(struct keeper *keeper, struct host *host)
{
    LIST_REMOVE(host, link);
    free(host);
    keeper->stats.hosts--;
    keeper->hosts.has_changed = true;
}

void hosts_begin_listing(struct keeper *keeper)
{
    struct host *host;

    LIST_FOREACH (host, &keeper->hosts.all, link)
        host->is_listed = false;
}

void hosts_end_listing(struct keeper *keeper)
{
    struct host *next;

    for (struct host *host = LIST_FIRST(&keeper->hosts.all); host != NULL; host = next) {
        next = LIST_NEXT(host, link);
        if (!host->is_listed)
            host_remove(keeper, host);
    }
}

bool hosts_is_cleaner(const struct keeper *keeper)
{
    const struct host *host;

    LIST_FOREACH (host, &keeper->hosts.all, link)
        if (host->incarnation < keeper_incarnation(keeper) && host->value.ttl_ms != 0)
            return false;
    return true;
}

void hosts_publish(struct keeper *keeper)
{
    struct host_copy copies[CLUSTER_HOSTS_MAX];
    const struct host *host;
    uint32_t count = 0;

    if (!keeper->hosts.has_changed)
        return;
    keeper->hosts.has_changed = false;
    LIST_FOREACH (host, &keeper->hosts.all, link) {
        if (count == CLUSTER_HOSTS_MAX)
            break;
        copies[count] = (struct host_copy){
            .incarnation = host->incarnation,
            .seen_ns = host->seen_ns,
            .ttl_ms = host->value.ttl_ms,
        };
        memcpy(copies[count++].name, host->value.name, HOST_NAME_SIZE);
    }
    cluster_set_hosts(keeper->table, copies, count);
}

void hosts_deinit(struct keeper *keeper)
{
    hosts_begin_listing(keeper);
    hosts_end_listing(keeper);
}
