/* What one process pays for a key that nobody else wants. */
#include "bench/cluster/mutex.h"
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/job.h"
#include "bench/harness/median.h"

#include <stdio.h>

enum {
    NAMES = 64,
    NAME_LENGTH = 20,
    ROUNDS = 21,
    LAPS = 5000, /* over all names, in a round */
    REQUESTS = 1000,
};

static char names[NAMES][NAME_LENGTH + 1];

static double time_locks(hf_session *s, hf_key (*make)(const void *name, size_t length), int laps)
{
    int64_t began_ns = clock_now_ns();

    for (int lap = 0; lap < laps; lap++) {
        for (int n = 0; n < NAMES; n++) {
            hf_key key = make(names[n], NAME_LENGTH);

            if (hf_lock(s, key, HF_EXCLUSIVE, 0, HF_FOREVER) != HF_OK ||
                hf_unlock(s, key, HF_EXCLUSIVE, 0) != HF_OK)
                bench_fail("%s", hf_errmsg(s));
        }
    }
    return (double)(clock_now_ns() - began_ns) / (laps * NAMES);
}

static double time_fences(hf_session *s, int count)
{
    hf_key key = hf_cluster_bytes(names[0], NAME_LENGTH);
    uint64_t token;
    int64_t valid_ms;

    rig_lock(s, key);

    int64_t began_ns = clock_now_ns();

    for (int n = 0; n < count; n++) {
        if (hf_fence(s, key, &token, &valid_ms) != HF_OK)
            bench_fail("hf_fence: %s", hf_errmsg(s));
    }

    int64_t ended_ns = clock_now_ns();

    rig_unlock(s, key);
    return (double)(ended_ns - began_ns) / count;
}

void measure_cached(const struct rig *rig, double effort)
{
    hf_session *s = rig_connect(rig, 0);
    double cached[ROUNDS], local[ROUNDS], fences[ROUNDS];
    int laps = 1 + (int)(LAPS * effort);

    for (int n = 0; n < NAMES; n++)
        snprintf(names[n], sizeof names[n], "accounts/%011d", n);
    time_locks(s, hf_cluster_bytes, 1);
    for (int round = 0; round < ROUNDS; round++) {
        cached[round] = time_locks(s, hf_cluster_bytes, laps);
        local[round] = time_locks(s, hf_bytes, laps);
        fences[round] = time_fences(s, laps * NAMES);
    }
    row_section("A key that the host has");
    row_beside("lock and unlock, cycling over 64 names of 20 bytes", median(cached, ROUNDS),
               UNIT_TIME, "a local name", median(local, ROUNDS), 3);
    row_alone("`hf_fence`", median(fences, ROUNDS), UNIT_TIME);
    hf_disconnect(s);
}

/* Both pause first, so that neither pays for what the other has left etcd and the hosts to do. */
static int64_t pause_and_begin(void)
{
    bench_sleep_us(1000);
    return clock_now_ns();
}

void measure_first(const struct rig *rig, double effort)
{
    hf_session *s = rig_connect(rig, 0);
    struct mutex_client client;
    double ours[REQUESTS] = {0}, theirs[REQUESTS] = {0};
    size_t count = (size_t)ceil(REQUESTS * effort);

    mutex_open(&client, rig->url);
    for (size_t n = 0; n < count; n++) {
        char name[32];

        snprintf(name, sizeof name, "accounts/%011zu", n);

        int64_t began_ns = pause_and_begin();

        rig_lock(s, hf_cluster_name(name));
        ours[n] = (double)(clock_now_ns() - began_ns);
        rig_unlock(s, hf_cluster_name(name));

        began_ns = pause_and_begin();
        mutex_lock(&client, name);
        theirs[n] = (double)(clock_now_ns() - began_ns);
        mutex_unlock(&client);
    }
    row_section("A key that no host has");
    row_beside("a first request, median", median(ours, count), UNIT_TIME, "etcd's mutex",
               median(theirs, count), 1.3);
    row_beside("the same, 99th percentile", ours[count * 99 / 100], UNIT_TIME, "etcd's mutex",
               theirs[count * 99 / 100], 0); /* median has sorted them */
    mutex_close(&client);
    hf_disconnect(s);
}
