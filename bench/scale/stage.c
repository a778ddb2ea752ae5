#include "bench/scale/stage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    STACK_BYTES = 256 * 1024,
    CHILD_LIFE_S = 600,
    SPARE_CHILDREN = 2, /* beyond N */
};

void *stage_array(size_t count, size_t element_size)
{
    void *array = calloc(count, element_size);

    if (array == NULL)
        bench_fail("out of memory");
    return array;
}

void stage_start(struct stage *stage, const char *setting, uint32_t value)
{
    snprintf(stage->setting, sizeof stage->setting, "%s=%u", setting, value);
    stage->daemon.setting = stage->setting;
    stage->children = stage_array((size_t)stage->size + SPARE_CHILDREN, sizeof *stage->children);
    if (holdfast_start(&stage->daemon) != START_OK)
        _exit(EXIT_FAILURE);
}

/* One that has ended by itself has failed, and then the figures mean nothing. */
static void kill_and_wait(pid_t *pid)
{
    int status = 0;

    if (*pid > 0 && (kill(*pid, SIGKILL) < 0 || waitpid(*pid, &status, 0) < 0 ||
                     !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL))
        bench_fail("the daemon, or a process that was to stand by, has ended early");
    *pid = 0;
}

void stage_restart(struct stage *stage)
{
    kill_and_wait(&stage->daemon.site.server);
    unlink(stage->daemon.address);
    if (holdfast_start(&stage->daemon) != START_OK)
        _exit(EXIT_FAILURE);
}

void stage_kill(struct stage *stage, uint32_t child)
{
    kill_and_wait(&stage->children[child]);
}

void stage_end(struct stage *stage)
{
    kill_and_wait(&stage->daemon.site.server);
    for (uint32_t i = 0; i < stage->child_count; i++)
        stage_kill(stage, i);
    free(stage->children);
    site_destroy(&stage->daemon.site);
}

hf_session *stage_connect(const struct stage *stage)
{
    hf_session *s = NULL;

    holdfast_check(NULL, hf_connect(stage->daemon.address, "bench", &s));
    return s;
}

void stage_lock(hf_session *s, hf_key key, hf_mode mode, unsigned flags)
{
    holdfast_check(s, hf_lock(s, key, mode, flags, HF_FOREVER));
}

uint32_t stage_spawn(struct stage *stage, void (*prepare)(const struct stage *stage))
{
    int ready[2];
    char byte;

    if (pipe2(ready, O_CLOEXEC) < 0)
        bench_fail("cannot make a pipe: %s", strerror(errno));

    pid_t child = bench_fork(SIGKILL);

    if (child == 0) {
        prepare(stage);
        close(ready[1]);
        sleep(CHILD_LIFE_S);
        _exit(EXIT_FAILURE);
    }
    close(ready[1]);
    if (child < 0 || read(ready[0], &byte, 1) != 0)
        bench_fail("cannot start a process to stand by");
    close(ready[0]);
    stage->children[stage->child_count] = child;
    return stage->child_count++;
}

pthread_t stage_thread(void *(*run)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    errno = pthread_create(&thread, &attributes, run, argument);
    if (errno != 0)
        bench_fail("cannot start a thread: %s; see ulimit -u", strerror(errno));
    pthread_attr_destroy(&attributes);
    return thread;
}

void stage_pause(const struct stage *stage, int64_t times)
{
    int64_t pause_ns = stage->worker->job.duration_ns * times;

    nanosleep(&(struct timespec){pause_ns / SECOND_NS, pause_ns % SECOND_NS}, NULL);
}

int64_t stage_daemon_cpu_ns(const struct stage *stage)
{
    clockid_t clock;

    if (clock_getcpuclockid(stage->daemon.site.server, &clock) != 0)
        bench_fail("cannot read the daemon's processor time");
    return clock_read_ns(clock);
}

struct meter stage_repeat(const struct stage *stage, void (*operation)(void *argument),
                          void *argument)
{
    operation(argument);

    struct meter meter =
        meter_until(stage->worker, 1, clock_now_ns() + stage->worker->job.duration_ns);

    while (meter_next(&meter))
        for (uint64_t n = meter.batch; n > 0; n--)
            operation(argument);
    return meter;
}
