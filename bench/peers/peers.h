/* The peers of the full benchmark. One whose library configure did not find reports its absence. */
#ifndef BENCH_PEERS_PEERS_H
#define BENCH_PEERS_PEERS_H

#include "bench/harness/peer.h"

extern struct bench_peer holdfast_peer, no_fast_path_peer;
extern struct bench_peer postgres_peer, advisory_peer;
extern struct bench_peer berkeley_peer;
extern struct bench_peer redis_peer;
extern struct bench_peer flock_peer, mutex_peer;
extern struct bench_peer posix_peer, system_v_peer;

/* Takes no locks, to show that the check of mutual exclusion can fail. */
extern struct bench_peer unlocked_peer;

/* Says that a peer is left out, and what would bring it in. Returns START_ABSENT. */
enum bench_start peer_absent(const struct bench_peer *peer, const char *remedy);

/* The first line that a program prints for one argument. False if it cannot be run, or fails. */
bool program_says(const char *program, const char *argument, char *line, size_t size);

/* LOOP_COMMAND: runs argv again and again. */
void loop_command(const struct bench_worker *worker, const char *const *argv);

#endif
