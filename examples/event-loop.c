/*
 * Waits for any number of locks inside one libevent loop, which goes on ticking meanwhile.
 *
 *   event-loop NAME...
 *
 * Each name is a task with a session of its own, and one poller serves them all. A task gives up
 * after a minute, or on SIGINT.
 */
#include <err.h>
#include <event2/event.h>
#include <holdfast.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

struct task {
    const char *name;
    hf_session *session; /* NULL once the task is done */
};

struct loop {
    struct event_base *base;
    hf_poller *poller;
    struct task *tasks;
    int count, unfinished, failures;
};

/* A real task would do its work here. Disconnecting releases the lock, and leaves the poller. */
static void task_end(struct loop *loop, struct task *task, hf_status status)
{
    if (status == HF_OK)
        printf("locked %s\n", task->name);
    else
        warnx("%s", hf_errmsg(task->session));
    loop->failures += status != HF_OK;
    loop->unfinished--;
    hf_disconnect(task->session);
    task->session = NULL;
}

static void task_start(struct loop *loop, struct task *task, const char *name)
{
    hf_status status;

    task->name = name;
    if (hf_connect(NULL, name, &task->session) != HF_OK ||
        hf_poller_add(loop->poller, task->session, task) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(NULL));
    loop->unfinished++;

    /* A free lock is granted at once, and the poller then has nothing to report. */
    status = hf_lock(task->session, hf_name(name), HF_EXCLUSIVE, HF_ASYNC, 60000);
    if (status != HF_PENDING)
        task_end(loop, task, status);
}

/* If more are ready than fit, the descriptor stays readable. */
static void on_ready(evutil_socket_t fd, short what, void *arg)
{
    struct loop *loop = arg;
    void *ready[64];
    size_t count = hf_poller_ready(loop->poller, ready, sizeof ready / sizeof *ready);

    (void)fd, (void)what;
    for (size_t i = 0; i < count; i++) {
        struct task *task = ready[i];

        task_end(loop, task, hf_finish(task->session));
    }
}

/* A request may be granted all the same. Only hf_finish says which came first. */
static void on_interrupt(evutil_socket_t number, short what, void *arg)
{
    const struct loop *loop = arg;

    (void)number, (void)what;
    for (int i = 0; i < loop->count; i++)
        if (loop->tasks[i].session != NULL)
            hf_cancel(loop->tasks[i].session);
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
    const struct loop *loop = arg;

    (void)fd, (void)what;
    printf("waiting for %d\n", loop->unfinished);
}

static void run_loop(struct loop *loop)
{
    static const struct timeval tick = {.tv_usec = 250000};
    struct event *events[] = {
        event_new(loop->base, hf_poller_fd(loop->poller), EV_READ | EV_PERSIST, on_ready, loop),
        evsignal_new(loop->base, SIGINT, on_interrupt, loop),
        event_new(loop->base, -1, EV_PERSIST, on_tick, loop),
    };

    for (int i = 0; i < 3; i++) {
        if (events[i] == NULL || event_add(events[i], i == 2 ? &tick : NULL) < 0)
            errx(EXIT_FAILURE, "cannot add an event");
    }
    while (loop->unfinished > 0)
        if (event_base_loop(loop->base, EVLOOP_ONCE) < 0)
            errx(EXIT_FAILURE, "the event loop failed");
    for (int i = 0; i < 3; i++)
        event_free(events[i]);
}

int main(int argc, char **argv)
{
    struct loop loop = {.count = argc - 1};

    if (loop.count < 1)
        errx(EX_USAGE, "usage: event-loop NAME...");
    setvbuf(stdout, NULL, _IOLBF, 0);
    loop.base = event_base_new();
    loop.tasks = calloc((size_t)loop.count, sizeof *loop.tasks);
    if (loop.base == NULL || loop.tasks == NULL)
        errx(EXIT_FAILURE, "cannot make an event loop");
    if (hf_poller_create(&loop.poller) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(NULL));

    for (int i = 0; i < loop.count; i++)
        task_start(&loop, &loop.tasks[i], argv[i + 1]);
    run_loop(&loop);

    hf_poller_destroy(loop.poller);
    event_base_free(loop.base);
    free(loop.tasks);
    return loop.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
