#include "bench/cluster/crew.h"

#include "bench/harness/job.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    CREW_WORKING = 1,
    CREW_DONE = 2,
};

struct crew *crew_new(const struct rig *rig, unsigned size, crew_worker *worker)
{
    struct crew *crew =
        mmap(NULL, sizeof *crew, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (crew == MAP_FAILED)
        bench_fail("cannot map memory: %s", strerror(errno));
    crew->rig = rig;
    for (unsigned index = 0; index < size; index++) {
        pid_t child = bench_fork(SIGKILL);

        if (child < 0)
            bench_fail("a worker could not be started");
        if (child == 0) {
            worker(crew, index);
            _exit(0);
        }
    }
    for (uint32_t seen; (seen = atomic_load(&crew->arrivals)) < size;) {
        if (waitpid(-1, NULL, WNOHANG) > 0)
            bench_fail("a worker failed");
        bench_sleep_on(&crew->arrivals, seen, 100);
    }
    return crew;
}

double crew_run(struct crew *crew, int64_t duration_ns)
{
    int64_t began_ns = clock_now_ns();
    int status;

    bench_announce(&crew->phase, CREW_WORKING);
    usleep((useconds_t)(duration_ns / 1000));
    atomic_store(&crew->phase, CREW_DONE);
    while (wait(&status) > 0) {
        if (status != 0)
            bench_fail("a worker failed");
    }
    return (double)(clock_now_ns() - began_ns) / SECOND_NS;
}

uint64_t crew_operations(const struct crew *crew)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < CREW_MAX; i++)
        sum += crew->tallies[i].operations;
    return sum;
}

void crew_free(struct crew *crew)
{
    munmap(crew, sizeof *crew);
}

void crew_ready(struct crew *crew)
{
    atomic_fetch_add(&crew->arrivals, 1);
    bench_wake(&crew->arrivals);
    bench_await(&crew->phase, CREW_WORKING);
}

bool crew_goes_on(struct crew *crew)
{
    return atomic_load_explicit(&crew->phase, memory_order_relaxed) == CREW_WORKING;
}
