/* What a cluster costs its etcd. Every host sees every write, so that grows with their number. */
#include "bench/cluster/crew.h"
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/job.h"

#include <stdio.h>

enum {
    /* So many that a key is past its host's least tenure by the time that its turn comes again. */
    KEYS_EACH = 48
};

#define HANDOFF_NS (2 * SECOND_NS)
#define IDLE_NS (5 * SECOND_NS)

/* Each process has keys of its own, and takes them all through one host and then the other. */
static void hand_over(struct crew *crew, unsigned index)
{
    hf_session *sessions[] = {rig_connect(crew->rig, index % 2),
                              rig_connect(crew->rig, (index + 1) % 2)};

    for (unsigned turn = 0; turn <= KEYS_EACH || crew_goes_on(crew); turn++) {
        hf_session *s = sessions[turn / KEYS_EACH % 2];
        char name[32];

        if (turn == KEYS_EACH)
            crew_ready(crew);
        snprintf(name, sizeof name, "%d/%u", (int)getpid(), turn % KEYS_EACH);
        rig_lock(s, hf_cluster_name(name));
        rig_unlock(s, hf_cluster_name(name));
        crew->tallies[index].operations += turn >= KEYS_EACH;
    }
    hf_disconnect(sessions[0]);
    hf_disconnect(sessions[1]);
}

/* For each handoff. */
struct cost {
    double time_ns, etcd_ns, writes;
};

static struct cost cost_of_handoffs(const struct rig *rig, unsigned processes, double effort)
{
    struct crew *crew = crew_new(rig, processes, hand_over);
    int64_t revision = rig_revision(rig);
    double etcd_ns = server_time_ns(&rig->etcd);
    double seconds = crew_run(crew, (int64_t)(HANDOFF_NS * effort));
    double handoffs = (double)crew_operations(crew);

    crew_free(crew);
    return (struct cost){seconds * SECOND_NS / handoffs,
                         (server_time_ns(&rig->etcd) - etcd_ns) / handoffs,
                         (double)(rig_revision(rig) - revision) / handoffs};
}

void measure_handoffs(const struct rig *rig, double effort)
{
    struct cost one = cost_of_handoffs(rig, 1, effort);
    struct cost many = cost_of_handoffs(rig, CREW_MAX, effort);

    row_section("Handoffs between two of %u hosts", rig->host_count);
    row_alone("a request for a key that the other host has cached", one.time_ns, UNIT_TIME);
    row_alone("etcd's processor time for it", one.etcd_ns, UNIT_TIME);
    row_alone("etcd's writes for it", one.writes, UNIT_SHARE);
    row_alone("handoffs, with 16 under way at once", SECOND_NS / many.time_ns, UNIT_RATE);
    row_alone("etcd's processor time for each of those", many.etcd_ns, UNIT_TIME);
}

void measure_idle(const struct rig *rig, double effort)
{
    const struct site *keeper = &rig->hosts[0].keeper;
    int64_t revision = rig_revision(rig), began_ns = clock_now_ns();
    double etcd_ns = server_time_ns(&rig->etcd), keeper_ns = server_time_ns(keeper);

    usleep((useconds_t)(IDLE_NS * effort / 1000));
    etcd_ns = server_time_ns(&rig->etcd) - etcd_ns;
    keeper_ns = server_time_ns(keeper) - keeper_ns;

    double seconds = (double)(clock_now_ns() - began_ns) / SECOND_NS;

    row_section("%u idle hosts", rig->host_count);
    row_alone("etcd's writes", (double)(rig_revision(rig) - revision) / seconds, UNIT_RATE);
    row_alone("etcd's processor time in a second", etcd_ns / seconds, UNIT_TIME);
    row_alone("that of one `holdfast-etcd`", keeper_ns / seconds, UNIT_TIME);
}
