#include "bench/scale/workloads.h"

#include <stdlib.h>

static void (*const workloads[])(struct stage *stage) = {
    [SCALE_HARD_CYCLES] = scale_hard_cycles,
    [SCALE_SOFT_CYCLES] = scale_soft_cycles,
    [SCALE_NESTED_CYCLES] = scale_nested_cycles,
    [SCALE_PERMIT_CYCLES] = scale_permit_cycles,
    [SCALE_CHURN] = scale_churn,
    [SCALE_CHAIN] = scale_chain,
    [SCALE_REAP] = scale_reap,
    [SCALE_PLAIN_SESSIONS] = scale_plain_sessions,
    [SCALE_KEPT_SESSIONS] = scale_kept_sessions,
    [SCALE_ADOPTED_SESSIONS] = scale_adopted_sessions,
    [SCALE_MARKS] = scale_marks,
    [SCALE_LISTINGS] = scale_listings,
    [SCALE_ONCE_BUSY] = scale_once_busy,
    [SCALE_IDLE_PROCESSES] = scale_idle_processes,
    [SCALE_FULL_TABLE] = scale_full_table,
    [SCALE_WAITING_SESSIONS] = scale_waiting_sessions,
    [SCALE_OPENING] = scale_opening,
    [SCALE_FORK] = scale_fork,
};

static void scale_work(const struct bench_worker *worker)
{
    struct stage stage = {
        .worker = worker,
        .size = scale_size(worker->job.keys, worker->job.operations),
        .figures = worker->arena->figures,
    };

    /* Inside the peer's directory, the daemon's is removed even if this process fails. */
    setenv("TMPDIR", worker->address, true);
    bench_enter(worker, PHASE_MEASURING);
    workloads[worker->job.loop](&stage);
    stage_end(&stage);
    bench_enter(worker, PHASE_LEAVING);
}

struct bench_peer scale_peer = {
    .name = "scale",
    .title = "holdfast",
    .start = directory_start,
    .work = scale_work,
};
