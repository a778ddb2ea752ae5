/* holdfast bench: what a lock costs on this machine, beside a mutex and flock(2). */
#include "bench/harness/lockers.h"
#include "bench/harness/memory.h"
#include "bench/harness/plan.h"
#include "cli/common/commands.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    OPTION_DURATION = OPTION_OWN
};

enum {
    ROUNDS = 9,
    TIMED_JOBS = 7, /* in a round, weighted by their lengths */
    DEFAULT_DURATION_MS = 3000,
    DURATION_MAX_MS = 3600 * 1000,
};

static const struct workload workloads[] = {
    {"ids", "holdfast mutex flock", LOOP_IDS, .keys = CYCLE_KEYS},
    {"partitions-70", "holdfast", LOOP_PARTITIONS, .keys = 70},
    {"partitions-140", "holdfast", LOOP_PARTITIONS, .keys = 140},
    {"after-spike", "holdfast", LOOP_AFTER_SPIKE, .keys = 100, .length = 2},
    {"memory", "holdfast", LOOP_MEMORY, .keys = 1000000, .rounds = 1},
};

/* The results in their order. */
static const struct result {
    const char *heading; /* if it begins a group */
    const char *title, *unit;
    int decimals;
    struct reading above, below; /* a ratio, if there is something below */
} results[] = {
    /* clang-format off */
    {"Lock and unlock, uncontended, cycling over 64 ids",
     "holdfast", "ns", 1, {"ids", "holdfast", FIGURE_COST}, {0}},
    {NULL, "robust process-shared mutex", "ns", 1, {"ids", "mutex", FIGURE_COST}, {0}},
    {NULL, "flock(2)", "ns", 1, {"ids", "flock", FIGURE_COST}, {0}},
    {NULL, "holdfast over the mutex", "times", 2,
     {"ids", "holdfast", FIGURE_COST}, {"ids", "mutex", FIGURE_COST}},

    {"Transactions of 100 locks",
     "before one of 10,000", "ns a lock", 1, {"after-spike", "holdfast", FIGURE_BEFORE}, {0}},
    {NULL, "after it", "ns a lock", 1,
     {"after-spike", "holdfast", FIGURE_AFTER}, {0}},
    {NULL, "after over before", "times", 2,
     {"after-spike", "holdfast", FIGURE_AFTER}, {"after-spike", "holdfast", FIGURE_BEFORE}},

    {"Transactions of weak relation locks",
     "70 partitions", "ns a lock", 1, {"partitions-70", "holdfast", FIGURE_COST}, {0}},
    {NULL, "140 partitions", "ns a lock", 1,
     {"partitions-140", "holdfast", FIGURE_COST}, {0}},

    {"Memory for a million held locks",
     "shared and private", "bytes a lock", 1, {"memory", "holdfast", FIGURE_PER_LOCK}, {0}},
    {NULL, "shared alone", "bytes a lock", 1,
     {"memory", "holdfast", FIGURE_SHARED_PER_LOCK}, {0}},
    {NULL, "left after release", "bytes in all", 0,
     {"memory", "holdfast", FIGURE_LEFT}, {0}},
    /* clang-format on */
};

static LOOP_HOST void holdfast_work(const struct bench_worker *worker)
{
    if (worker->job.loop == LOOP_MEMORY)
        loop_memory(worker);
    else
        loop_basic(&holdfast_locker, worker);
}

static LOOP_HOST void mutex_work(const struct bench_worker *worker)
{
    loop_basic(&mutex_locker, worker);
}

static LOOP_HOST void flock_work(const struct bench_worker *worker)
{
    loop_basic(&flock_locker, worker);
}

static void print_results(const struct plan *plan)
{
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        const struct result *result = &results[i];

        if (result->heading != NULL)
            printf("%s%s\n", i ? "\n" : "", result->heading);
        printf("  %-28s %9.*f %s\n", result->title, result->decimals,
               plan_ratio(plan, result->above, result->below), result->unit);
    }
}

/* Checks the daemon that --socket names here, where its absence can have the usual exit code. */
static int use_daemon(struct bench_peer *peer, const char *socket)
{
    hf_session *s = NULL;
    hf_status status = hf_connect(socket, "bench", &s);

    if (status != HF_OK)
        return fail_call(NULL, status);
    hf_disconnect(s);
    snprintf(peer->address, sizeof peer->address, "%s", socket);
    peer->running = true;
    return EXIT_OK;
}

static int bench_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"duration", required_argument, NULL, OPTION_DURATION},
        COMMON_OPTIONS,
    };
    struct bench_peer holdfast = {"holdfast", .start = holdfast_start, .work = holdfast_work};
    struct bench_peer mutex = {"mutex", .start = mutex_start, .work = mutex_work};
    struct bench_peer flock = {"flock", .start = directory_start, .work = flock_work};
    struct bench_peer *const peers[] = {&holdfast, &mutex, &flock};
    int64_t duration_ms = DEFAULT_DURATION_MS;

    while (option_next(argc, argv, "", options) != -1)
        duration_ms = parse_duration_ms("--duration", optarg);
    operands_expect(argc, argv, 0);
    if (duration_ms < 1 || duration_ms > DURATION_MAX_MS)
        fail_usage("--duration must be from 1ms to 1h");

    int code = option_socket() != NULL ? use_daemon(&holdfast, option_socket()) : EXIT_OK;
    if (code != EXIT_OK)
        return code;

    struct plan plan = {
        .workloads = workloads,
        .workload_count = sizeof workloads / sizeof *workloads,
        .peers = peers,
        .peer_count = 3,
        .rounds = ROUNDS,
        .duration_ns = duration_ms * MILLISECOND_NS / ROUNDS / TIMED_JOBS,
    };
    enum bench_outcome outcome = plan_run(&plan);
    if (outcome == OUTCOME_OK)
        print_results(&plan);
    free(plan.samples);
    return outcome == OUTCOME_OK ? EXIT_OK : EXIT_SYSTEM;
}

const struct command bench_command = {
    .name = "bench",
    .synopsis = "[OPTION]...",
    .summary = "Measure what a lock costs here, beside a mutex and flock(2)",
    .help = "Each time is the median of 9 interleaved rounds. Only ratios within one run mean\n"
            "much. It starts a private daemon, unless --socket names one; that daemon must have\n"
            "room for a million locks.\n"
            "\n"
            "      --duration TIME           how long to measure in all (3s)\n",
    .has_own_daemon = true,
    .main = bench_main,
};
