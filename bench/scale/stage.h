/* What every workload at scale needs: its own daemon, sessions, and processes that stand by. */
#ifndef BENCH_SCALE_STAGE_H
#define BENCH_SCALE_STAGE_H

#include "bench/harness/lockers.h"
#include "bench/scale/scale.h"

struct stage {
    const struct bench_worker *worker;
    uint32_t size;   /* N */
    double *figures; /* by enum bench_figure */
    struct bench_peer daemon;
    char setting[48];
    pid_t *children; /* 0 for one that has been killed */
    uint32_t child_count;
};

/* Every function here ends the worker if it fails. */

/* Starts the daemon with one setting changed. */
void stage_start(struct stage *stage, const char *setting, uint32_t value);
void stage_restart(struct stage *stage);

/* Kills the daemon and the children, so that they do not disturb the next job. */
void stage_end(struct stage *stage);

hf_session *stage_connect(const struct stage *stage);
void stage_lock(hf_session *s, hf_key key, hf_mode mode, unsigned flags);

/* Forks a child that calls prepare and then sleeps. Returns its number once prepare has returned,
 * or has run another program. */
uint32_t stage_spawn(struct stage *stage, void (*prepare)(const struct stage *stage));
void stage_kill(struct stage *stage, uint32_t child);

pthread_t stage_thread(void *(*run)(void *argument), void *argument);
void *stage_array(size_t count, size_t element_size);

/* Sleeps for a multiple of the job's duration. */
void stage_pause(const struct stage *stage, int64_t times);

int64_t stage_daemon_cpu_ns(const struct stage *stage);

/* Repeats an operation for the job's duration, after once to warm up. */
struct meter stage_repeat(const struct stage *stage, void (*operation)(void *argument),
                          void *argument);

#endif
