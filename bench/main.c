/* The full benchmark: holdfast beside every peer that is installed. See docs/performance.md. */
#include "bench/peers/peers.h"
#include "bench/report.h"
#include "bench/scale/scale.h"
#include "bench/table.h"
#include "bench/units.h"
#include "bench/workloads.h"

#include <fnmatch.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_OVERLAP = 1,
    EXIT_TROUBLE = 2,
};

static const char usage[] =
    "Usage: holdfast-bench [OPTION]... [WORKLOAD]...\n"
    "Run the workloads (shell patterns; all by default) on the peers, and print a table.\n"
    "\n"
    "  -p, --peers A,B        only these peers (all that are installed, except \"unlocked\")\n"
    "  -t, --time SECONDS     for one job, times its workload's length (0.1)\n"
    "  -r, --rounds N         take the median of N rounds (7)\n"
    "  -n, --operations N     instead of a time, N operations in each process\n"
    "  -R, --rate N           requests a second in server-100 (what keeps the machine\n"
    "                         85% busy with the mutex)\n"
    "  -s, --set NAME=VALUE   one setting for holdfast's daemon\n"
    "  -o, --output DIR       also write the tables and the plots' data there\n"
    "  -v, --verbose          print each job's figures as it ends\n"
    "  -l, --list             list the workloads and their peers\n"
    "\n"
    "Exits with 1 if conflicting locks were held at once, and with 2 on other trouble.\n";

static struct bench_peer *const peers[] = {
    &holdfast_peer, &no_fast_path_peer, &postgres_peer, &berkeley_peer, &flock_peer, &advisory_peer,
    &redis_peer,    &mutex_peer,        &unlocked_peer, &scale_peer,    &posix_peer, &system_v_peer,
};

enum {
    PEER_COUNT = sizeof peers / sizeof peers[0]
};

static _Noreturn void refuse(const char *problem, const char *text)
{
    bench_complain("%s \"%s\"; see --help and --list", problem, text);
    exit(EXIT_TROUBLE);
}

static double parse_between(const char *text, double least, double most)
{
    char *end, problem[96];
    double value = strtod(text, &end);

    snprintf(problem, sizeof problem, "expected a number from %g to %g, not", least, most);
    if (*end || !(value >= least && value <= most))
        refuse(problem, text);
    return value;
}

static void list_workloads(void)
{
    for (const struct workload *w = workloads; w < workloads + workload_count; w++)
        printf("%-22s %s\n", w->name, w->peers);
}

static void check_peers(const char *names)
{
    size_t unknown = 1;

    for (const char *c = names; *c; c++)
        unknown += *c == ',';
    for (size_t i = 0; i < PEER_COUNT; i++)
        unknown -= list_has(names, peers[i]->name);
    if (unknown)
        refuse("there is an unknown or repeated peer in", names);
}

static enum bench_start not_chosen(struct bench_peer *peer)
{
    (void)peer;
    return START_ABSENT;
}

static void choose_peers(const char *names)
{
    if (names != NULL)
        check_peers(names);
    for (size_t i = 0; i < PEER_COUNT; i++) {
        if (names != NULL ? !list_has(names, peers[i]->name) : peers[i] == &unlocked_peer)
            peers[i]->start = not_chosen;
    }
}

static bool matches_any(const char *name, char **patterns)
{
    for (; *patterns != NULL; patterns++) {
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    }
    return false;
}

static size_t choose_workloads(struct workload *chosen, char **patterns)
{
    size_t count = 0;

    for (size_t i = 0; i < workload_count; i++) {
        if (*patterns == NULL || matches_any(workloads[i].name, patterns))
            chosen[count++] = workloads[i];
    }
    for (; *patterns != NULL; patterns++) {
        size_t i = 0;

        while (i < count && fnmatch(*patterns, chosen[i].name, 0) != 0)
            i++;
        if (i == count)
            refuse("no workload matches", *patterns);
    }
    return count;
}

static void show_round(const struct workload *workload, const struct bench_peer *peer,
                       uint32_t round, const double *figures)
{
    static uint32_t rounds_begun;

    (void)workload, (void)peer, (void)figures;
    if (round >= rounds_begun)
        fprintf(stderr, "round %u\n", rounds_begun = round + 1);
}

static void show_job(const struct workload *workload, const struct bench_peer *peer, uint32_t round,
                     const double *figures)
{
    static const struct {
        const char *name;
        enum unit unit;
    } shown[FIGURE_OWN] = {
        [FIGURE_COST] = {"cost", UNIT_TIME},        [FIGURE_RATE] = {"rate", UNIT_RATE},
        [FIGURE_SLOWEST] = {"slowest", UNIT_SHARE}, [FIGURE_P50] = {"p50", UNIT_TIME},
        [FIGURE_P99] = {"p99", UNIT_TIME},          [FIGURE_LONGEST] = {"longest", UNIT_TIME},
        [FIGURE_BUSY] = {"busy", UNIT_PERCENT},
    };

    fprintf(stderr, "%u %-17s %-12s", round + 1, workload->name, peer->name);
    for (int i = 0; i < FIGURE_COUNT; i++) {
        if (isnan(figures[i]) || (i == FIGURE_SLOWEST && workload->processes < 2))
            continue;
        if (i < FIGURE_OWN)
            fprintf(stderr, "  %s %s", shown[i].name, quantity_of(figures[i], shown[i].unit).text);
        else
            fprintf(stderr, "  %.1f", figures[i]);
    }
    fputc('\n', stderr);
}

/* So that the daemon of this build is the one that starts. */
static void put_build_in_path(void)
{
    const char *others = getenv("PATH");
    char *path;

    if (asprintf(&path, "%s:%s", BENCH_BUILD_DIR, others != NULL ? others : "/usr/bin:/bin") < 0 ||
        setenv("PATH", path, true))
        bench_fail("out of memory");
    free(path);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"peers", required_argument, NULL, 'p'},
        {"time", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'r'},
        {"operations", required_argument, NULL, 'n'},
        {"rate", required_argument, NULL, 'R'},
        {"set", required_argument, NULL, 's'},
        {"output", required_argument, NULL, 'o'},
        {"verbose", no_argument, NULL, 'v'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    static struct plan plan = {
        .peers = peers,
        .peer_count = PEER_COUNT,
        .rounds = 7,
        .duration_ns = SECOND_NS / 10,
        .pacer = "mutex",
        .progress = show_round,
    };
    const char *peer_names = NULL, *output = NULL;

    for (int option;
         (option = getopt_long(argc, argv, "p:t:r:n:R:s:o:vlh", options, NULL)) != -1;) {
        switch (option) {
        case 'p':
            peer_names = optarg;
            break;
        case 't':
            plan.duration_ns = (int64_t)(parse_between(optarg, 0.001, 600) * SECOND_NS);
            break;
        case 'r':
            plan.rounds = (uint32_t)parse_between(optarg, 1, PLAN_ROUNDS_MAX);
            break;
        case 'n':
            plan.operations = (uint64_t)parse_between(optarg, 1, 1e9);
            break;
        case 'R':
            plan.rate = parse_between(optarg, 100, 1e8);
            break;
        case 's':
            holdfast_peer.setting = optarg;
            break;
        case 'o':
            output = optarg;
            break;
        case 'v':
            plan.progress = show_job;
            break;
        case 'l':
            list_workloads();
            return EXIT_SUCCESS;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : EXIT_TROUBLE;
        }
    }

    struct workload *chosen = calloc(workload_count, sizeof *chosen);
    if (chosen == NULL)
        bench_fail("out of memory");
    plan.workloads = chosen;
    plan.workload_count = choose_workloads(chosen, argv + optind);
    choose_peers(peer_names);
    put_build_in_path();

    enum bench_outcome outcome = plan_run(&plan);
    if (outcome != OUTCOME_OK)
        return outcome == OUTCOME_OVERLAP ? EXIT_OVERLAP : EXIT_TROUBLE;
    table_write(stdout, &plan);
    table_write_scale(stdout, &plan);
    table_write_tasks(stdout, &plan);
    return output == NULL || report_write(output, &plan) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
