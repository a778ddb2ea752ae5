/* How long a cycle of waits between two hosts lasts. */
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/job.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>

enum {
    TRIALS = 7,
    MEMBERS_MAX = 3,
    NAME_SIZE = 32,
    GIVE_UP_MS = 30 * 1000,
};

#define TARGET_NS (2 * SECOND_NS)

/* Ends each request as its result comes, which lets the next be granted. Returns the victim's time.
 */
static int64_t await_results(hf_session *const sessions[], unsigned count)
{
    struct pollfd results[MEMBERS_MAX];
    unsigned victims = 0;
    int64_t told_ns = 0;

    for (unsigned i = 0; i < count; i++)
        results[i] = (struct pollfd){.fd = hf_fd(sessions[i]), .events = POLLIN};
    for (unsigned left = count; left > 0;) {
        poll(results, count, -1);
        for (unsigned i = 0; i < count; i++) {
            hf_status status = results[i].revents != 0 ? hf_finish(sessions[i]) : HF_PENDING;

            if (status == HF_PENDING)
                continue;
            if (status == HF_DEADLOCK) {
                victims++;
                told_ns = clock_now_ns();
            } else if (status != HF_OK) {
                bench_fail("%s", hf_errmsg(sessions[i]));
            }
            hf_disconnect(sessions[i]);
            results[i].fd = -1;
            left--;
        }
    }
    if (victims != 1)
        bench_fail("a cycle had %u victims", victims);
    return told_ns;
}

/* Each session has a key and asks for the next one's. A third is on the second's host. */
static double time_cycle(const struct rig *rig, unsigned count, int trial)
{
    hf_session *sessions[MEMBERS_MAX];
    char names[MEMBERS_MAX][NAME_SIZE];
    hf_key keys[MEMBERS_MAX];

    for (unsigned i = 0; i < count; i++) {
        snprintf(names[i], NAME_SIZE, "cycle/%u/%d/%u", count, trial, i);
        keys[i] = i < 2 ? hf_cluster_name(names[i]) : hf_name(names[i]);
        sessions[i] = rig_connect(rig, i > 0);
        rig_lock(sessions[i], keys[i]);
    }

    int64_t began_ns = clock_now_ns();

    for (unsigned i = 0; i < count; i++) {
        if (hf_lock(sessions[i], keys[(i + 1) % count], HF_EXCLUSIVE, HF_ASYNC, GIVE_UP_MS) !=
            HF_PENDING)
            bench_fail("a request in a cycle did not wait: %s", hf_errmsg(sessions[i]));
    }
    return (double)(await_results(sessions, count) - began_ns);
}

static double longest_cycle(const struct rig *rig, unsigned count, double effort)
{
    double longest_ns = 0;

    for (int trial = 0; trial < TRIALS * effort; trial++)
        longest_ns = fmax(longest_ns, time_cycle(rig, count, trial));
    return longest_ns;
}

void measure_deadlock(const struct rig *rig, double effort)
{
    row_section("A cycle over two hosts, until its one victim is told; the longest of %d", TRIALS);
    row_at_most("of two cluster keys", longest_cycle(rig, 2, effort), UNIT_TIME, TARGET_NS);
    row_at_most("through an ordinary key too", longest_cycle(rig, 3, effort), UNIT_TIME, TARGET_NS);
}
