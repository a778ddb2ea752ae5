/* What sessions cost a process that has one for each of its tasks. */
#include "bench/harness/median.h"
#include "bench/harness/memory.h"
#include "bench/scale/workloads.h"

#include <glob.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    SPARE_SESSIONS = 64,
    DESCRIPTORS_MAX = 64,
    TRIALS = 41,
    REPORTS_AT_ONCE = 256,
    REPORT_TIMEOUT_MS = 60000,
};

static double count_paths(const char *pattern)
{
    glob_t found = {0};

    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        bench_fail("cannot list %s; is /proc mounted?", pattern);

    double count = (double)found.gl_pathc;

    globfree(&found);
    return count;
}

static void finish_all(hf_poller *poller, uint32_t count)
{
    struct pollfd ready = {.fd = hf_poller_fd(poller), .events = POLLIN};
    void *sessions[REPORTS_AT_ONCE];

    while (count > 0) {
        if (poll(&ready, 1, REPORT_TIMEOUT_MS) != 1)
            bench_fail("the poller never reported %u of its sessions", count);
        for (size_t i = hf_poller_ready(poller, sessions, REPORTS_AT_ONCE); i-- > 0; count--)
            holdfast_check(sessions[i], hf_finish(sessions[i]));
    }
}

/* Each session waits for a key of its own. The figures are the whole process's. */
void scale_waiting_sessions(struct stage *stage)
{
    hf_poller *poller = NULL;

    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS_MAX, DESCRIPTORS_MAX}) < 0)
        bench_fail("cannot lower the limit on descriptors: %s", strerror(errno));

    hf_session *holder = stage_connect(stage);

    for (uint32_t i = 0; i < stage->size; i++)
        stage_lock(holder, hf_id(i), HF_EXCLUSIVE, 0);

    double bytes_before = private_bytes();

    holdfast_check(NULL, hf_poller_create(&poller));
    for (uint32_t i = 0; i < stage->size; i++) {
        hf_session *s = stage_connect(stage);

        holdfast_check(s, hf_poller_add(poller, s, s));
        if (hf_lock(s, hf_id(i), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER) != HF_PENDING)
            bench_fail("a request did not wait: %s", hf_errmsg(s));
    }
    stage_pause(stage, 2);
    stage->figures[FIGURE_PRIVATE_EACH] = (private_bytes() - bytes_before) / stage->size;
    stage->figures[FIGURE_THREADS] = count_paths("/proc/self/task/*");
    stage->figures[FIGURE_DESCRIPTORS] = count_paths("/proc/self/fd/*") - 1; /* less glob's own */

    int64_t began_ns = clock_now_ns();

    holdfast_check(holder, hf_unlock_all(holder));
    finish_all(poller, stage->size);
    stage->figures[FIGURE_TIME] = (double)(clock_now_ns() - began_ns);
}

static void open_sessions(const struct stage *stage)
{
    for (uint32_t i = 0; i < stage->size; i++)
        stage_connect(stage);
}

static double median_time(const struct stage *stage, double (*trial)(const struct stage *stage))
{
    double times[TRIALS];

    for (size_t i = 0; i < TRIALS; i++)
        times[i] = trial(stage);
    return median(times, TRIALS);
}

static double time_open_and_close(const struct stage *stage)
{
    int64_t began_ns = clock_now_ns();

    hf_disconnect(stage_connect(stage));
    return (double)(clock_now_ns() - began_ns);
}

/* The N sessions are another process's, so that this one can have a first. */
void scale_opening(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    stage_spawn(stage, open_sessions);
    stage->figures[FIGURE_TIME] = median_time(stage, time_open_and_close);
    stage_connect(stage);
    stage->figures[FIGURE_FURTHER] = median_time(stage, time_open_and_close);
}

/* Until the child, which does nothing, has been waited for: its fork handlers count too. */
static double time_fork(const struct stage *stage)
{
    int64_t began_ns = clock_now_ns();
    pid_t child = fork();

    (void)stage;
    if (child == 0)
        _exit(EXIT_SUCCESS);
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        bench_fail("cannot fork: %s", strerror(errno));
    return (double)(clock_now_ns() - began_ns);
}

void scale_fork(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    open_sessions(stage);
    stage->figures[FIGURE_TIME] = median_time(stage, time_fork);
}
