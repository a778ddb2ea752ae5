/* The order of a run's jobs, and the statistics of their figures. */
#include "bench/harness/plan.h"

#include "bench/harness/median.h"

#include <string.h>

bool list_has(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, " ,");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}

static double *sample(const struct plan *plan, size_t workload, size_t peer, uint32_t round)
{
    return plan->samples[(workload * plan->peer_count + peer) * plan->rounds + round];
}

static enum bench_outcome run_workload(struct plan *plan, struct runner *runner, size_t index,
                                       uint32_t round)
{
    const struct workload *workload = &plan->workloads[index];
    const struct bench_job job = {
        .loop = workload->loop,
        .processes = workload->processes ? workload->processes : 1,
        .keys = workload->keys,
        .duration_ns = plan->duration_ns * (workload->length ? workload->length : 1),
        .operations = plan->operations ? plan->operations : workload->operations,
    };

    for (size_t turn = 0; turn < plan->peer_count; turn++) {
        /* Back and forth, so that going first favours nobody. */
        size_t place = round % 2 ? plan->peer_count - 1 - turn : turn;
        const struct bench_peer *peer = plan->peers[place];
        double *figures = sample(plan, index, place, round);

        if (!peer->running || !list_has(workload->peers, peer->name))
            continue;

        enum bench_outcome outcome = runner_run(runner, peer, &job, figures);
        if (bench_interruption())
            return OUTCOME_FAILED;
        if (outcome != OUTCOME_OK) {
            bench_complain("%s on %s: %s", workload->name, peer->name,
                           outcome == OUTCOME_OVERLAP ? "conflicting locks were held at once"
                                                      : "the workload could not be run");
            return outcome;
        }
        if (plan->progress != NULL)
            plan->progress(workload, peer, round, figures);
    }
    return OUTCOME_OK;
}

static bool start_peers(const struct plan *plan)
{
    for (size_t i = 0; i < plan->peer_count; i++) {
        struct bench_peer *peer = plan->peers[i];
        bool needed = false;

        for (size_t workload = 0; workload < plan->workload_count; workload++)
            needed |= list_has(plan->workloads[workload].peers, peer->name);
        if (!needed || peer->running)
            continue;

        enum bench_start start = peer->start(peer);
        if (start == START_FAILED || bench_interruption())
            return false;
        peer->running = start == START_OK;
    }
    return true;
}

enum bench_outcome plan_run(struct plan *plan)
{
    size_t count = plan->workload_count * plan->peer_count * plan->rounds;
    struct runner runner;

    plan->samples = calloc(count, sizeof *plan->samples);
    if (plan->samples == NULL) {
        bench_complain("out of memory");
        return OUTCOME_FAILED;
    }
    for (size_t i = 0; i < count * FIGURE_COUNT; i++)
        plan->samples[i / FIGURE_COUNT][i % FIGURE_COUNT] = NAN;

    bench_defer_signals();
    enum bench_outcome outcome =
        runner_init(&runner) && start_peers(plan) ? OUTCOME_OK : OUTCOME_FAILED;
    for (uint32_t round = 0; round < plan->rounds; round++) {
        for (size_t i = 0; i < plan->workload_count && outcome == OUTCOME_OK; i++) {
            if (!plan->workloads[i].rounds || plan->rounds - round <= plan->workloads[i].rounds)
                outcome = run_workload(plan, &runner, i, round);
        }
    }
    for (size_t i = plan->peer_count; i > 0; i--) {
        if (plan->peers[i - 1]->stop != NULL)
            plan->peers[i - 1]->stop();
        site_destroy(&plan->peers[i - 1]->site);
    }
    runner_deinit(&runner);
    bench_resume_signals();
    return outcome;
}

static double read_round(const struct plan *plan, struct reading reading, uint32_t round)
{
    for (size_t workload = 0; workload < plan->workload_count; workload++) {
        for (size_t peer = 0; peer < plan->peer_count; peer++) {
            if (strcmp(plan->workloads[workload].name, reading.workload) == 0 &&
                strcmp(plan->peers[peer]->name, reading.peer) == 0)
                return sample(plan, workload, peer, round)[reading.figure];
        }
    }
    return NAN;
}

double plan_median(const struct plan *plan, struct reading reading)
{
    double values[PLAN_ROUNDS_MAX];
    size_t count = 0;

    for (uint32_t round = 0; round < plan->rounds; round++) {
        double value = read_round(plan, reading, round);

        if (!isnan(value))
            values[count++] = value;
    }
    return median(values, count);
}

double plan_ratio(const struct plan *plan, struct reading above, struct reading below)
{
    return plan_median(plan, above) / (below.workload != NULL ? plan_median(plan, below) : 1);
}
