/* The benchmark of cluster keys. docs/performance.md has its method. */
#include "bench/cluster/gateway.h"
#include "bench/cluster/rows.h"
#include "bench/cluster/workloads.h"
#include "bench/harness/failure.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct workload {
    const char *name;
    workload_run *run;
    unsigned hosts;
} workloads[] = {
    {"cached", measure_cached, 2},
    {"first", measure_first, 2},
    {"contention", measure_contention, 2},
    {"deadlock", measure_deadlock, 2},
    {"capacity", measure_capacity, 2},
    {"handoffs-2", measure_handoffs, 2},
    {"handoffs-32", measure_handoffs, RIG_HOSTS_MAX},
    {"idle-2", measure_idle, 2},
    {"idle-32", measure_idle, RIG_HOSTS_MAX},
};

enum {
    WORKLOADS = sizeof workloads / sizeof *workloads
};

static int usage(const char *unknown)
{
    bench_complain("there is no workload \"%s\"", unknown);
    fputs(
        "Usage: holdfast-cluster-bench [--quick] [PATTERN]...\n"
        "It runs etcd, holdfastd and holdfast-etcd from PATH. --quick only tries the workloads:\n",
        stderr);
    for (size_t i = 0; i < WORKLOADS; i++)
        fprintf(stderr, "  %s\n", workloads[i].name);
    return 2;
}

static void print_heading(const struct rig *rig)
{
    struct gateway *gateway = gateway_open(rig->url);

    printf("%ld processors for all of it; etcd %s.\n\n", sysconf(_SC_NPROCESSORS_ONLN),
           text_at(gateway_call(gateway, "maintenance/status", "{}"), "/version"));
    gateway_close(gateway);
    row_header();
}

static bool run_in_child(const struct workload *workload, const struct rig *rig, double effort,
                         bool is_first)
{
    pid_t child = bench_fork(SIGKILL);
    int status = -1;

    if (child == 0) {
        if (is_first)
            print_heading(rig);
        workload->run(rig, effort);
        _exit(0);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        kill(child, SIGKILL);
    return status == 0;
}

/* Marks the workloads that match. False if none does. */
static bool choose(const char *pattern, bool chosen[WORKLOADS])
{
    bool is_known = false;

    for (size_t i = 0; i < WORKLOADS; i++) {
        if (fnmatch(pattern, workloads[i].name, 0) == 0)
            chosen[i] = is_known = true;
    }
    return is_known;
}

int main(int argc, char **argv)
{
    static struct rig rig;
    bool is_quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    bool chosen[WORKLOADS] = {false}, is_well = true, is_first = true;

    if (argc == 1 + is_quick)
        choose("*", chosen);
    for (int i = 1 + is_quick; i < argc; i++) {
        if (!choose(argv[i], chosen))
            return usage(argv[i]);
    }
    bench_defer_signals();
    for (size_t i = 0; i < WORKLOADS && is_well && !bench_interruption(); i++) {
        if (!chosen[i])
            continue;
        is_well = rig_start(&rig, workloads[i].hosts) &&
                  run_in_child(&workloads[i], &rig, is_quick ? 0.01 : 1, is_first);
        is_first = false;
        rig_stop(&rig);
    }
    bench_resume_signals();
    return !is_well;
}
