/* A peer is something whose locks are measured. holdfast is one too. */
#ifndef BENCH_HARNESS_PEER_H
#define BENCH_HARNESS_PEER_H

#include "bench/harness/job.h"
#include "bench/harness/site.h"

enum bench_start {
    START_OK,
    START_ABSENT, /* not installed; the run goes on without it */
    START_FAILED,
};

struct bench_peer {
    const char *name; /* one word */
    const char *title;
    const char *setting; /* for holdfast's daemon, or NULL */
    /* Sets up the site and the address, or says why it cannot. */
    enum bench_start (*start)(struct bench_peer *peer);
    /* If not NULL, runs before the workers of each job. False after saying what failed. */
    bool (*prepare)(const struct bench_peer *peer, const struct bench_job *job);
    /* Runs in a process of its own. */
    void (*work)(const struct bench_worker *worker);
    /* If not NULL, waits after each job until the peer's server is idle. False as for prepare. */
    bool (*settle)(const struct bench_peer *peer);
    /* If not NULL, undoes what start made outside the site, also if start failed or never ran. */
    void (*stop)(void);

    bool running;
    struct site site;
    char address[TEMPORARY_PATH_SIZE + 32];
    char version[64];
};

/* Starts a private daemon, in the same directory if the peer has had one before. */
enum bench_start holdfast_start(struct bench_peer *peer);
enum bench_start mutex_start(struct bench_peer *peer);

/* For a peer that needs only an empty directory, which is its address. */
enum bench_start directory_start(struct bench_peer *peer);

#endif
