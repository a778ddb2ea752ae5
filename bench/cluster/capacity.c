/* One host holds very many keys, and another is in the cluster with it. */
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/job.h"
#include "bench/harness/median.h"

#include <stdio.h>

enum {
    KEYS = 100000,
    BATCH = 1000,
    NAME_SIZE = 24,
    REQUESTS = 101,
    BATCH_TIMEOUT_MS = 60 * 1000,
};

#define SETTLE_NS (1 * SECOND_NS)
#define IDLE_NS (4 * SECOND_NS)

/* Of the two hosts, and of etcd. */
struct usage {
    double bytes[3], time_ns[3];
    int64_t at_ns;
};

static struct usage usage_of(const struct rig *rig)
{
    struct usage usage = {.at_ns = clock_now_ns()};

    for (size_t i = 0; i < 2; i++) {
        const struct rig_host *host = &rig->hosts[i];

        usage.bytes[i] = host_bytes(host);
        usage.time_ns[i] = server_time_ns(&host->keeper) + server_time_ns(&host->daemon);
    }
    usage.bytes[2] = server_bytes(&rig->etcd);
    usage.time_ns[2] = server_time_ns(&rig->etcd);
    return usage;
}

static void take_keys(hf_session *s, int batches)
{
    static char names[BATCH][NAME_SIZE];
    hf_key keys[BATCH];

    for (int batch = 0; batch < batches; batch++) {
        for (int n = 0; n < BATCH; n++) {
            snprintf(names[n], NAME_SIZE, "accounts/%011d", batch * BATCH + n);
            keys[n] = hf_cluster_name(names[n]);
        }
        if (hf_lock_many(s, keys, BATCH, HF_EXCLUSIVE, HF_SESSION, BATCH_TIMEOUT_MS) != HF_OK)
            bench_fail("hf_lock_many: %s", hf_errmsg(s));
    }
}

static double time_first_requests(hf_session *s, const char *prefix)
{
    double times_ns[REQUESTS];

    for (int n = 0; n < REQUESTS; n++) {
        char name[NAME_SIZE];

        snprintf(name, sizeof name, "%s/%d", prefix, n);

        int64_t began_ns = clock_now_ns();

        rig_lock(s, hf_cluster_name(name));
        times_ns[n] = (double)(clock_now_ns() - began_ns);
        rig_unlock(s, hf_cluster_name(name));
    }
    return median(times_ns, REQUESTS);
}

void measure_capacity(const struct rig *rig, double effort)
{
    hf_session *holder = rig_connect(rig, 0), *other = rig_connect(rig, 1);
    int batches = (int)ceil((double)KEYS / BATCH * effort);
    double keys = batches * BATCH, request_ns = time_first_requests(other, "before");
    struct usage empty = usage_of(rig);

    take_keys(holder, batches);

    double taking_ns = (double)(clock_now_ns() - empty.at_ns);

    usleep((useconds_t)(SETTLE_NS * effort / 1000));

    struct usage full = usage_of(rig);

    usleep((useconds_t)(IDLE_NS * effort / 1000));

    struct usage later = usage_of(rig);
    double idle_s = (double)(later.at_ns - full.at_ns) / SECOND_NS;

    row_section("One host holds %.0f keys", keys);
    row_alone("taking them, 1,000 to a call of `hf_lock_many`", taking_ns, UNIT_TIME);
    row_alone("its memory for each, in the table and `holdfast-etcd`",
              (full.bytes[0] - empty.bytes[0]) / keys, UNIT_BYTES);
    row_alone("its processor time in an idle second", (later.time_ns[0] - full.time_ns[0]) / idle_s,
              UNIT_TIME);
    row_alone("etcd's memory for each", (full.bytes[2] - empty.bytes[2]) / keys, UNIT_BYTES);
    row_alone("the other host's memory for each", (full.bytes[1] - empty.bytes[1]) / keys,
              UNIT_BYTES);
    row_alone("the other host's processor time while they are taken",
              full.time_ns[1] - empty.time_ns[1], UNIT_TIME);
    row_alone("the other host's processor time in an idle second",
              (later.time_ns[1] - full.time_ns[1]) / idle_s, UNIT_TIME);
    row_beside("the other host's first request", time_first_requests(other, "after"), UNIT_TIME,
               "before them", request_ns, 0);
    hf_disconnect(other);
    hf_disconnect(holder);
}
