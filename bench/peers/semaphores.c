/* POSIX and System V semaphores. There is one for each key, with BENCH_PERMITS permits. */
#include "bench/loops/permits.h"
#include "bench/peers/peers.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sem.h>

/* Workers inherit both. */
static sem_t *posix_semaphores;
static int system_v_set = -1;

static enum bench_start cannot_start(const struct bench_peer *peer)
{
    bench_complain("cannot make %ss: %s", peer->title, strerror(errno));
    return START_FAILED;
}

static enum bench_start posix_start(struct bench_peer *peer)
{
    posix_semaphores = mmap(NULL, CYCLE_KEYS * sizeof *posix_semaphores, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (posix_semaphores == MAP_FAILED)
        return cannot_start(peer);
    for (size_t i = 0; i < CYCLE_KEYS; i++)
        sem_init(&posix_semaphores[i], true, BENCH_PERMITS);
    return START_OK;
}

static void posix_take(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client, (void)mode;
    if (sem_wait(&posix_semaphores[key.words[0]]) < 0)
        bench_fail("sem_wait: %s", strerror(errno));
}

static void posix_give(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client, (void)mode;
    if (sem_post(&posix_semaphores[key.words[0]]) < 0)
        bench_fail("sem_post: %s", strerror(errno));
}

static LOOP_HOST void posix_work(const struct bench_worker *worker)
{
    static const struct locker locker = {
        .key = plain_key, .lock = posix_take, .unlock = posix_give};

    loop_permits(&locker, NULL, worker);
}

static enum bench_start system_v_start(struct bench_peer *peer)
{
    system_v_set = semget(IPC_PRIVATE, CYCLE_KEYS, 0600);
    if (system_v_set < 0)
        return cannot_start(peer);
    for (int i = 0; i < CYCLE_KEYS; i++) {
        if (semctl(system_v_set, i, SETVAL, BENCH_PERMITS) < 0)
            return cannot_start(peer);
    }
    return START_OK;
}

static void system_v_stop(void)
{
    if (system_v_set >= 0)
        semctl(system_v_set, 0, IPC_RMID);
}

/* With SEM_UNDO, a dead holder's permits come back, as holdfast's do. */
static void system_v_add(struct lock_key key, short change)
{
    struct sembuf operation = {(unsigned short)key.words[0], change, SEM_UNDO};

    if (semop(system_v_set, &operation, 1) < 0)
        bench_fail("semop: %s", strerror(errno));
}

static void system_v_take(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client, (void)mode;
    system_v_add(key, -1);
}

static void system_v_give(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client, (void)mode;
    system_v_add(key, 1);
}

static LOOP_HOST void system_v_work(const struct bench_worker *worker)
{
    static const struct locker locker = {
        .key = plain_key, .lock = system_v_take, .unlock = system_v_give};

    loop_permits(&locker, NULL, worker);
}

struct bench_peer posix_peer = {"posix", "POSIX semaphore", .start = posix_start,
                                .work = posix_work};
struct bench_peer system_v_peer = {"system-v", "System V semaphore", .start = system_v_start,
                                   .work = system_v_work, .stop = system_v_stop};
