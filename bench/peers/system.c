/* The peers that every Linux has: flock(2), a robust mutex, and no lock at all. */
#include "bench/harness/lockers.h"
#include "bench/loops/all.h"
#include "bench/peers/peers.h"

static LOOP_HOST void flock_work(const struct bench_worker *worker)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/0", worker->address);
    if (worker->job.loop == LOOP_COMMAND)
        loop_command(worker, (const char *[]){"flock", path, "true", NULL});
    else
        loop_any_client(&flock_locker, worker);
}

static LOOP_HOST void mutex_work(const struct bench_worker *worker)
{
    if (worker->job.loop == LOOP_EXTENSION)
        loop_extension(&mutex_locker, mutex_open(worker), worker);
    else
        loop_any_client(&mutex_locker, worker);
}

static void do_nothing(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client, (void)key, (void)mode;
}

static void unlocked_work(const struct bench_worker *worker)
{
    static const struct locker locker = {
        mutex_open, mutex_close, plain_key, do_nothing, do_nothing, NULL, NULL,
    };

    if (worker->job.loop == LOOP_EXTENSION)
        loop_extension(&locker, NULL, worker);
    else
        loop_any_client(&locker, worker);
}

struct bench_peer flock_peer = {"flock", "flock", .start = directory_start, .work = flock_work};
struct bench_peer mutex_peer = {"mutex", "robust mutex", .start = mutex_start, .work = mutex_work};
struct bench_peer unlocked_peer = {"unlocked", "no lock", .start = mutex_start,
                                   .work = unlocked_work};
