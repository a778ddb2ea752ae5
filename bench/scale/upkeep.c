/* The daemon's other work: reaping, admitting, watching sessions, marks and listings. */
#include "bench/harness/median.h"
#include "bench/scale/workloads.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

enum {
    SPARE_SESSIONS = 64,
    DEFAULT_MAX_LOCKS = 4000000,
    CONNECTS = 15,
    IDLE_LENGTH = 10, /* times the job's duration */
    OWN_SPACE = 1,    /* of the keys that are timed; the others' are in space 0 */
};

static double time_connect(const struct stage *stage)
{
    int64_t began_ns = clock_now_ns();
    hf_session *s = stage_connect(stage);
    int64_t ended_ns = clock_now_ns();

    hf_disconnect(s);
    return (double)(ended_ns - began_ns);
}

static void *note_connect(void *argument)
{
    struct stage *stage = argument;

    stage->figures[FIGURE_CONNECT] = time_connect(stage);
    return NULL;
}

/* Robust names are the most work to reap, since each leaves a mark with a copy of the name. */
static void hold_robust_names(const struct stage *stage)
{
    hf_session *s = stage_connect(stage);
    char name[32];

    for (uint32_t i = 0; i < stage->size; i++) {
        snprintf(name, sizeof name, "job/%u", i);
        stage_lock(s, hf_name(name), HF_EXCLUSIVE, HF_ROBUST);
    }
}

static void hold_one(const struct stage *stage)
{
    stage_lock(stage_connect(stage), hf_id_in(OWN_SPACE, 0), HF_EXCLUSIVE, 0);
}

void scale_reap(struct stage *stage)
{
    stage_start(stage, "max_locks", DEFAULT_MAX_LOCKS);

    uint32_t big = stage_spawn(stage, hold_robust_names);
    uint32_t small = stage_spawn(stage, hold_one);
    hf_session *s = stage_connect(stage);

    stage_kill(stage, big);
    bench_sleep_us(1000);

    pthread_t connecting = stage_thread(note_connect, stage);
    int64_t began_ns = clock_now_ns();

    kill(stage->children[small], SIGKILL);
    stage_lock(s, hf_id_in(OWN_SPACE, 0), HF_EXCLUSIVE, 0);
    stage->figures[FIGURE_TIME] = (double)(clock_now_ns() - began_ns);
    pthread_join(connecting, NULL);
}

static void open_sessions(const struct stage *stage)
{
    for (uint32_t i = 0; i < stage->size; i++)
        stage_lock(stage_connect(stage), hf_id(i), HF_EXCLUSIVE, 0);
}

/* The daemon gets as long to settle as it is then watched for. */
static void measure_beside_sessions(struct stage *stage)
{
    double times[CONNECTS];

    time_connect(stage);
    stage_pause(stage, IDLE_LENGTH);

    int64_t began_ns = clock_now_ns();
    int64_t cpu_ns = stage_daemon_cpu_ns(stage);

    stage_pause(stage, IDLE_LENGTH);
    stage->figures[FIGURE_DAEMON_CPU] = (double)(stage_daemon_cpu_ns(stage) - cpu_ns) * SECOND_NS /
                                        (double)(clock_now_ns() - began_ns);
    for (size_t i = 0; i < CONNECTS; i++)
        times[i] = time_connect(stage);
    stage->figures[FIGURE_CONNECT] = median(times, CONNECTS);
}

void scale_plain_sessions(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    stage_spawn(stage, open_sessions);
    measure_beside_sessions(stage);
}

/* The sessions' process runs another program, which inherits only their hf_keep_fd descriptors. */
static void leave_kept_sessions(const struct stage *stage)
{
    for (uint32_t i = 0; i < stage->size; i++) {
        hf_session *s = stage_connect(stage);
        int fd = -1;

        stage_lock(s, hf_id(i), HF_EXCLUSIVE, 0);
        holdfast_check(s, hf_keep_fd(s, &fd));
        fcntl(fd, F_SETFD, 0);
    }
    execlp("sleep", "sleep", "600", NULL);
    bench_fail("cannot run sleep(1)");
}

void scale_kept_sessions(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    stage_spawn(stage, leave_kept_sessions);
    measure_beside_sessions(stage);
}

void scale_adopted_sessions(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    stage_spawn(stage, open_sessions);
    stage_restart(stage);
    measure_beside_sessions(stage);
}

static void set_and_clear_mark(void *s)
{
    holdfast_check(s, hf_mark_abandoned(s, hf_id_in(OWN_SPACE, 0)));
    holdfast_check(s, hf_mark_consistent(s, hf_id_in(OWN_SPACE, 0)));
}

void scale_marks(struct stage *stage)
{
    char name[32];

    stage_start(stage, "max_locks", DEFAULT_MAX_LOCKS);
    stage_kill(stage, stage_spawn(stage, hold_robust_names));

    hf_session *s = stage_connect(stage);

    /* Once the last of the names can be had, the reaper has left all its marks. */
    snprintf(name, sizeof name, "job/%u", stage->size - 1);
    if (hf_lock(s, hf_name(name), HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER) != HF_ABANDONED)
        bench_fail("a dead robust holder left no mark");
    stage_lock(s, hf_id_in(OWN_SPACE, 0), HF_EXCLUSIVE, 0);
    stage_pause(stage, 2);

    int64_t cpu_ns = stage_daemon_cpu_ns(stage);
    struct meter meter = stage_repeat(stage, set_and_clear_mark, s);

    stage->figures[FIGURE_TIME] = meter_cost(&meter);
    stage->figures[FIGURE_DAEMON_CPU] =
        (double)(stage_daemon_cpu_ns(stage) - cpu_ns) / (double)(meter.done + 1);
}

/* The tool's output goes to a file in memory. */
static double time_tool(const struct stage *stage, const char *command)
{
    static const char tool[] = BENCH_BUILD_DIR "/.libs/holdfast";
    struct site output = {0};

    setenv("LD_LIBRARY_PATH", BENCH_BUILD_DIR "/.libs", true);
    setenv("HOLDFAST_SOCKET", stage->daemon.address, true);

    int64_t began_ns = clock_now_ns();

    if (!site_create(&output, NULL) ||
        !site_run(&output, (const char *[]){tool, command, "--json", NULL}))
        bench_fail("holdfast %s failed", command);

    int64_t ended_ns = clock_now_ns();

    site_destroy(&output);
    return (double)(ended_ns - began_ns);
}

void scale_listings(struct stage *stage)
{
    stage_start(stage, "max_locks", DEFAULT_MAX_LOCKS);
    stage_spawn(stage, hold_robust_names);
    stage->figures[FIGURE_TIME] = time_tool(stage, "locks");
    stage->figures[FIGURE_VERIFY] = time_tool(stage, "verify");
}
