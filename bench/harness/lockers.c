/* The parts of the built-in peers that are not timed. */
#include "bench/harness/lockers.h"

#include "bench/harness/peer.h"
#include "process/private_daemon.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Workers inherit the mapping. */
static struct padded_mutex *mutexes;

void holdfast_fail(const hf_session *s)
{
    bench_fail("%s", hf_errmsg(s));
}

void *holdfast_open(const struct bench_worker *worker)
{
    hf_session *s = NULL;

    holdfast_check(NULL, hf_connect(worker->address, "bench", &s));
    return s;
}

enum bench_start holdfast_start(struct bench_peer *peer)
{
    if (peer->site.directory[0] == '\0' && !site_create(&peer->site, NULL))
        return START_FAILED;
    snprintf(peer->address, sizeof peer->address, "%s" PRIVATE_DAEMON_SOCKET, peer->site.directory);
    return site_serve_holdfast(&peer->site, peer->setting, peer->address) ? START_OK : START_FAILED;
}

enum bench_start mutex_start(struct bench_peer *peer)
{
    pthread_mutexattr_t attributes;

    mutexes = mmap(NULL, BENCH_GUARDS * sizeof *mutexes, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mutexes == MAP_FAILED) {
        bench_complain("cannot map memory for %s: %s", peer->name, strerror(errno));
        return START_FAILED;
    }
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    for (size_t i = 0; i < BENCH_GUARDS; i++)
        pthread_mutex_init(&mutexes[i].mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return START_OK;
}

void *mutex_open(const struct bench_worker *worker)
{
    (void)worker;
    return mutexes;
}

void mutex_close(void *client)
{
    (void)client;
}

enum bench_start directory_start(struct bench_peer *peer)
{
    if (!site_create(&peer->site, NULL))
        return START_FAILED;
    snprintf(peer->address, sizeof peer->address, "%s", peer->site.directory);
    return START_OK;
}

void *flock_open(const struct bench_worker *worker)
{
    int *fds = malloc((worker->job.keys + 1) * sizeof *fds);
    char path[PATH_MAX];

    if (fds == NULL)
        bench_fail("out of memory");
    for (uint32_t i = 0; i < worker->job.keys; i++) {
        snprintf(path, sizeof path, "%s/%u", worker->address, i);
        fds[i] = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fds[i] < 0)
            bench_fail("cannot open a file to lock: %s", strerror(errno));
    }
    fds[worker->job.keys] = -1;
    return fds;
}

void flock_close(void *client)
{
    for (int *fd = client; *fd >= 0; fd++)
        close(*fd);
    free(client);
}
