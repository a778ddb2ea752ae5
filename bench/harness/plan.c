/* The order of a run's jobs, and the statistics of their figures. */
#include "bench/harness/plan.h"

#include "bench/harness/median.h"

#include <string.h>

enum {
    PACING_JOBS = 6,
    PACING_LENGTH = 6,  /* times the plan's duration */
    FIRST_RATE = 50000, /* for the first of those jobs */
};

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

static struct bench_job job_of(const struct plan *plan, const struct workload *workload)
{
    return (struct bench_job){
        .loop = workload->loop,
        .processes = workload->processes ? workload->processes : 1,
        .keys = workload->keys,
        .duration_ns = plan->duration_ns * (workload->length ? workload->length : 1),
        .operations = plan->operations ? plan->operations : workload->operations,
        .rate = plan->rate * workload->load / 100,
    };
}

/*
 * Sets the plan's rate. Each job scales the last one's by how far that missed the aim. This closes
 * in from one side, since a request costs less on a busier machine.
 */
static enum bench_outcome find_rate(struct plan *plan, struct runner *runner,
                                    const struct workload *workload)
{
    const struct bench_peer *pacer = NULL;
    struct bench_job job = job_of(plan, workload);
    double figures[FIGURE_COUNT];

    for (size_t i = 0; i < plan->peer_count; i++)
        if (plan->peers[i]->running && strcmp(plan->peers[i]->name, plan->pacer) == 0)
            pacer = plan->peers[i];
    if (pacer == NULL) {
        bench_complain("%s takes its rate from the peer %s: add that, or give --rate",
                       workload->name, plan->pacer);
        return OUTCOME_FAILED;
    }
    job.duration_ns = plan->duration_ns * PACING_LENGTH;
    job.rate = FIRST_RATE;
    for (int i = 0; i < PACING_JOBS && !job.operations; i++) {
        enum bench_outcome outcome = runner_run(runner, pacer, &job, figures);

        if (outcome != OUTCOME_OK)
            return outcome;

        double reached = figures[FIGURE_BUSY] * 100 / PLAN_BUSY_PERCENT;

        if (figures[FIGURE_RATE] > 0 && !isnan(reached))
            job.rate /= reached > 0.25 ? reached : 0.25;
    }
    plan->rate = job.rate;
    return OUTCOME_OK;
}

static enum bench_outcome run_workload(struct plan *plan, struct runner *runner, size_t index,
                                       uint32_t round)
{
    const struct workload *workload = &plan->workloads[index];

    if (workload->load && plan->rate == 0 && find_rate(plan, runner, workload) != OUTCOME_OK)
        return OUTCOME_FAILED;

    const struct bench_job job = job_of(plan, workload);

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

double plan_greatest(const struct plan *plan, struct reading reading)
{
    double greatest = NAN;

    for (uint32_t round = 0; round < plan->rounds; round++) {
        double value = read_round(plan, reading, round);

        if (isnan(greatest) || value > greatest)
            greatest = value;
    }
    return greatest;
}

double plan_ratio(const struct plan *plan, struct reading above, struct reading below)
{
    return plan_median(plan, above) / (below.workload != NULL ? plan_median(plan, below) : 1);
}
