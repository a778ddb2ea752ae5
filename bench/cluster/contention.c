/* Sixteen processes, half on each of two hosts, that all want one key. */
#include "bench/cluster/crew.h"
#include "bench/cluster/mutex.h"
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/job.h"

#include <math.h>

#define DURATION_NS (3 * SECOND_NS)
#define WORK_NS 1000 /* under the lock */

static const char name[] = "hot";

struct outcome {
    double rate, lesser_share, longest_wait_ns;
};

/* Two holders at once would lose an update, which run_crew notices. */
static void work(struct crew *crew, struct crew_tally *tally, int64_t asked_ns)
{
    int64_t granted_ns = clock_now_ns();
    uint64_t count = atomic_load_explicit(&crew->guarded, memory_order_relaxed);

    while (clock_now_ns() < granted_ns + WORK_NS)
        continue;
    atomic_store_explicit(&crew->guarded, count + 1, memory_order_relaxed);
    tally->operations++;
    if (granted_ns - asked_ns > tally->longest_wait_ns)
        tally->longest_wait_ns = granted_ns - asked_ns;
}

static void contend_by_holdfast(struct crew *crew, unsigned index)
{
    hf_session *s = rig_connect(crew->rig, index % 2);

    for (crew_ready(crew); crew_goes_on(crew);) {
        int64_t asked_ns = clock_now_ns();

        rig_lock(s, hf_cluster_name(name));
        work(crew, &crew->tallies[index], asked_ns);
        rig_unlock(s, hf_cluster_name(name));
    }
    hf_disconnect(s);
}

static void contend_by_mutex(struct crew *crew, unsigned index)
{
    struct mutex_client client;

    mutex_open(&client, crew->rig->url);
    for (crew_ready(crew); crew_goes_on(crew);) {
        int64_t asked_ns = clock_now_ns();

        mutex_lock(&client, name);
        work(crew, &crew->tallies[index], asked_ns);
        mutex_unlock(&client);
    }
    mutex_close(&client);
}

static struct outcome run_crew(const struct rig *rig, crew_worker *worker, double effort)
{
    struct crew *crew = crew_new(rig, CREW_MAX, worker);
    double seconds = crew_run(crew, (int64_t)(DURATION_NS * effort));
    double total = (double)crew_operations(crew), by_host[2] = {0}, longest_ns = 0;

    if (atomic_load(&crew->guarded) != crew_operations(crew))
        bench_fail("two processes held the lock at once");
    for (size_t i = 0; i < CREW_MAX; i++) {
        by_host[i % 2] += (double)crew->tallies[i].operations;
        longest_ns = fmax(longest_ns, (double)crew->tallies[i].longest_wait_ns);
    }
    crew_free(crew);
    return (struct outcome){total / seconds, fmin(by_host[0], by_host[1]) / total, longest_ns};
}

void measure_contention(const struct rig *rig, double effort)
{
    struct outcome ours = run_crew(rig, contend_by_holdfast, effort);
    struct outcome theirs = run_crew(rig, contend_by_mutex, effort);

    row_section("One key, and 8 processes on each of two hosts");
    row_beside("locks", ours.rate, UNIT_RATE, "etcd's mutex", theirs.rate, 100);
    row_at_least("the share of the host that got less", ours.lesser_share, UNIT_SHARE, 0.25);
    row_beside("the longest wait", ours.longest_wait_ns, UNIT_TIME, "etcd's mutex",
               theirs.longest_wait_ns, 0);
}
