#include "cluster/program/metrics.h"

#include "common/clock.h"

#include <inttypes.h>

#define NAME "holdfast_etcd_"

static void describe(FILE *out, const char *type, const char *name, const char *help)
{
    fprintf(out, "# HELP " NAME "%s %s\n# TYPE " NAME "%s %s\n", name, help, name, type);
}

static void put(FILE *out, const char *type, const char *name, uint64_t value, const char *help)
{
    describe(out, type, name, help);
    fprintf(out, NAME "%s %" PRIu64 "\n", name, value);
}

static void put_keeper(FILE *out, const struct keeper_stats *stats)
{
    const char *type = "gauge";

    put(out, type, "in_touch", stats->is_in_touch, "1 while this host can be granted keys.");
    put(out, type, "hosts", stats->hosts, "Hosts in the cluster.");
    put(out, type, "entries", stats->entries, "Grants and requests of all hosts, in etcd.");
    put(out, type, "keys", stats->keys, "Keys that this host has been granted.");
    put(out, type, "idle_keys", stats->idle_keys, "Those of the keys that no session uses.");
    put(out, type, "waiting_sessions", stats->petitions, "Sessions that wait for the cluster.");
    type = "counter";
    put(out, type, "grants_total", stats->grants, "Keys granted to this host.");
    put(out, type, "recalls_total", stats->recalls, "Keys given up for another host.");
    put(out, type, "idle_returns_total", stats->returns, "Keys given back for being idle.");
    put(out, type, "busy_total", stats->refusals, "Requests with timeout 0 that were refused.");
    put(out, type, "heartbeats_total", stats->heartbeats, "Heartbeats that succeeded.");
    put(out, type, "failed_heartbeats_total", stats->failed_heartbeats, "Heartbeats that failed.");
    put(out, type, "lapses_total", stats->lapses, "Times that this host lost all its keys.");
    put(out, type, "evictions_total", stats->evictions, "Silent hosts that this one removed.");
    put(out, type, "listings_total", stats->listings, "Times that all entries were read anew.");
}

static void put_client(FILE *out, const struct etcd_stats *stats)
{
    static const char *const outcomes[] = {
        [ETCD_DONE] = "done", [ETCD_REFUSED] = "refused", [ETCD_UNKNOWN] = "unknown"};
    const char *type = "counter";

    describe(out, type, "calls_total", "Transactions sent to etcd, by their outcome.");
    for (int outcome = ETCD_DONE; outcome <= ETCD_UNKNOWN; outcome++)
        fprintf(out, NAME "calls_total{outcome=\"%s\"} %" PRIu64 "\n", outcomes[outcome],
                stats->calls[outcome]);
    describe(out, type, "call_seconds_total", "The time that those transactions took.");
    fprintf(out, NAME "call_seconds_total %.6f\n", (double)stats->call_ns / SECOND_NS);
    put(out, type, "failovers_total", stats->failovers, "Moves to the next endpoint.");
    put(out, type, "logins_total", stats->logins, "Logins with the password.");
    put(out, type, "watch_breaks_total", stats->watch_breaks, "Watches that broke.");
}

void metrics_print(const struct attachment *attachment, const struct etcd_client *etcd, FILE *out)
{
    struct keeper_stats stats = {0};

    if (attachment->keeper != NULL)
        keeper_stats(attachment->keeper, &stats);
    put_keeper(out, &stats);
    put(out, "counter", "deadlocks_total",
        attachment->detector != NULL ? cluster_detector_victims(attachment->detector) : 0,
        "Requests of this host that were the victims of deadlocks.");
    put_client(out, etcd_client_stats(etcd));
}
