/* Every job gets new processes, so that none inherits another's caches or heap. */
#include "bench/harness/runner.h"

#include "bench/harness/idle.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    OPERATION_TIMEOUT_NS = 10000 /* for a job that is counted instead of timed */
};

struct crew {
    pid_t pids[BENCH_PROCESSES_MAX]; /* 0 once waited for */
    uint32_t count;
};

bool runner_init(struct runner *runner)
{
    struct rlimit files;

    *runner = (struct runner){.arena_fd = -1, .arena = MAP_FAILED};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (!site_create(&runner->site, NULL))
        return false;
    snprintf(runner->arena_path, sizeof runner->arena_path, "%s/arena", runner->site.directory);
    runner->arena_fd = open(runner->arena_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (runner->arena_fd >= 0) {
        errno = posix_fallocate(runner->arena_fd, 0, sizeof *runner->arena);
        if (errno == 0) {
            runner->arena = mmap(NULL, sizeof *runner->arena, PROT_READ | PROT_WRITE, MAP_SHARED,
                                 runner->arena_fd, 0);
        }
    }
    if (runner->arena == MAP_FAILED)
        bench_complain("cannot make a file for results: %s; try another TMPDIR", strerror(errno));
    return runner->arena != MAP_FAILED;
}

void runner_deinit(struct runner *runner)
{
    if (runner->arena != MAP_FAILED)
        munmap(runner->arena, sizeof *runner->arena);
    if (runner->arena_fd >= 0)
        close(runner->arena_fd);
    site_destroy(&runner->site);
}

/* Lets a server that runs as another user map the arena. */
static bool share_arena(const struct runner *runner, const struct site *server)
{
    if (!server->uid || (fchown(runner->arena_fd, server->uid, server->gid) == 0 &&
                         chmod(runner->site.directory, 0711) == 0))
        return true;
    bench_complain("cannot share the results with a server: %s", strerror(errno));
    return false;
}

static bool crew_start(struct crew *crew, const struct runner *runner,
                       const struct bench_peer *peer, const struct bench_job *job)
{
    for (crew->count = 0; crew->count < job->processes; crew->count++) {
        pid_t child = bench_fork(SIGKILL);

        if (child < 0)
            return false;
        if (child == 0) {
            struct bench_worker worker =
                bench_worker_in(runner->arena, runner->arena_path, crew->count);

            worker.address = peer->address;
            peer->work(&worker);
            _exit(EXIT_SUCCESS);
        }
        crew->pids[crew->count] = child;
    }
    return true;
}

/* Waits for those that have ended. Returns how many are left, or -1 if one failed. */
static int crew_collect(struct crew *crew)
{
    int left = 0, status;

    for (uint32_t i = 0; i < crew->count; i++) {
        if (crew->pids[i] && waitpid(crew->pids[i], &status, WNOHANG) > 0) {
            crew->pids[i] = 0;
            if (WIFSIGNALED(status) && !bench_interruption())
                bench_complain("a worker died: %s", strsignal(WTERMSIG(status)));
            if (status != 0)
                return -1;
        }
        left += crew->pids[i] != 0;
    }
    return left;
}

static void crew_kill(const struct crew *crew)
{
    for (uint32_t i = 0; i < crew->count; i++) {
        if (crew->pids[i])
            kill(crew->pids[i], SIGKILL);
    }
    for (uint32_t i = 0; i < crew->count; i++) {
        while (crew->pids[i] && waitpid(crew->pids[i], NULL, 0) < 0 && errno == EINTR)
            continue;
    }
}

static bool may_go_on(int64_t deadline_ns)
{
    if (clock_now_ns() > deadline_ns) {
        bench_complain("the workers have stalled");
        return false;
    }
    return !bench_interruption();
}

/* Opens the gate to a phase once all have come to it. Wakes seldom, to disturb them little. */
static bool crew_admit(struct crew *crew, struct bench_arena *arena, const struct bench_job *job,
                       enum bench_phase phase)
{
    int64_t deadline_ns = clock_now_ns() + job->duration_ns + BENCH_TIMEOUT_NS +
                          (int64_t)job->operations * OPERATION_TIMEOUT_NS;
    uint32_t arrivals;

    while ((arrivals = atomic_load(&arena->arrivals)) < crew->count * phase) {
        if (crew_collect(crew) < 0 || !may_go_on(deadline_ns))
            return false;
        bench_sleep_on(&arena->arrivals, arrivals, 500);
    }
    if (phase == PHASE_MEASURING)
        arena->deadline_ns = clock_now_ns() + job->duration_ns;
    bench_announce(&arena->gate, phase);
    return true;
}

/* Sleeps through the measured part of a job with a rate, to see how busy that keeps the machine. */
static bool crew_watch(struct bench_arena *arena)
{
    if (arena->job.rate > 0 && !arena->job.operations)
        arena->figures[FIGURE_BUSY] =
            1 - idle_share(bench_settled_ns(&arena->job, arena->deadline_ns), arena->deadline_ns);
    return !bench_interruption();
}

static bool crew_finish(struct crew *crew)
{
    int64_t deadline_ns = clock_now_ns() + BENCH_TIMEOUT_NS;
    int left;

    while ((left = crew_collect(crew)) > 0 && may_go_on(deadline_ns))
        bench_sleep_us(1000);
    return left == 0;
}

/* Interpolates within a bin. The last bin in use ends at the longest wait. */
static double wait_quantile(const struct bench_tally *tallies, uint32_t count, double fraction,
                            double longest_ns)
{
    double bins[BENCH_BINS] = {0}, rank = 0;

    for (uint32_t i = 0; i < count; i++) {
        for (unsigned bin = 0; bin < BENCH_BINS; bin++) {
            bins[bin] += tallies[i].waits[bin];
            rank += tallies[i].waits[bin] * fraction;
        }
    }
    for (unsigned bin = 0; bin < BENCH_BINS; bin++) {
        double least = (double)bench_bin_floor_ns(bin);
        double most = (double)bench_bin_floor_ns(bin + 1);

        if (bins[bin] > 0 && rank <= bins[bin])
            return least + ((most < longest_ns ? most : longest_ns) - least) * rank / bins[bin];
        rank -= bins[bin];
    }
    return NAN;
}

static void derive_figures(const struct bench_arena *arena, uint32_t count, double *figures)
{
    int64_t began_ns = INT64_MAX, ended_ns = 0, longest_ns = 0;
    double operations = 0, least = INFINITY;

    memcpy(figures, arena->figures, sizeof arena->figures);
    for (const struct bench_tally *tally = arena->tallies; tally < arena->tallies + count;
         tally++) {
        operations += (double)tally->operations;
        least = (double)tally->operations < least ? (double)tally->operations : least;
        began_ns = tally->began_ns < began_ns ? tally->began_ns : began_ns;
        ended_ns = tally->ended_ns > ended_ns ? tally->ended_ns : ended_ns;
        longest_ns = tally->longest_ns > longest_ns ? tally->longest_ns : longest_ns;
    }
    if (operations > 0 && ended_ns > began_ns) {
        figures[FIGURE_COST] = (double)(ended_ns - began_ns) * count / operations;
        figures[FIGURE_RATE] = operations * SECOND_NS / (double)(ended_ns - began_ns);
        figures[FIGURE_SLOWEST] = least * count / operations;
    }
    if (longest_ns > 0) {
        figures[FIGURE_LONGEST] = (double)longest_ns;
        figures[FIGURE_P50] = wait_quantile(arena->tallies, count, 0.5, (double)longest_ns);
        figures[FIGURE_P99] = wait_quantile(arena->tallies, count, 0.99, (double)longest_ns);
    }
}

/* Nobody met a conflicting holder, and no write to a guard was lost. */
static bool exclusion_held(const struct bench_arena *arena, uint32_t count)
{
    uint64_t overlaps = 0, expected = 0, found = 0;

    for (uint32_t i = 0; i < count; i++) {
        overlaps += arena->tallies[i].overlaps;
        expected += 2 * arena->tallies[i].writes;
    }
    for (size_t i = 0; i < BENCH_GUARDS; i++)
        found += atomic_load(&arena->guards[i].version);
    return overlaps == 0 && found == expected;
}

enum bench_outcome runner_run(struct runner *runner, const struct bench_peer *peer,
                              const struct bench_job *job, double figures[FIGURE_COUNT])
{
    struct bench_arena *arena = runner->arena;
    struct crew crew = {.count = 0};

    memset(arena, 0,
           offsetof(struct bench_arena, tallies) + job->processes * sizeof(struct bench_tally));
    arena->job = *job;
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        arena->figures[i] = NAN;

    if (!share_arena(runner, &peer->site) || (peer->prepare != NULL && !peer->prepare(peer, job)))
        return OUTCOME_FAILED;
    if (!crew_start(&crew, runner, peer, job) || !crew_admit(&crew, arena, job, PHASE_MEASURING) ||
        !crew_watch(arena) || !crew_admit(&crew, arena, job, PHASE_LEAVING) ||
        !crew_finish(&crew)) {
        crew_kill(&crew);
        /* Loops inside a server are not ours to kill: let them run out at once. */
        arena->deadline_ns = 0;
        bench_announce(&arena->gate, PHASE_LEAVING);
        bench_announce(&arena->turn, INT32_MAX);
        return OUTCOME_FAILED;
    }
    if (peer->settle != NULL && !peer->settle(peer))
        return OUTCOME_FAILED;
    derive_figures(arena, job->processes, figures);
    return exclusion_held(arena, job->processes) ? OUTCOME_OK : OUTCOME_OVERLAP;
}
