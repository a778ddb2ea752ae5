/*
 * Who can still run. Each session has an OFD lock on a byte of its own in the liveness file,
 * through an open file description that only its process has. The kernel drops the lock when the
 * last descriptor and mapping go. The sessions of one process may share a description.
 * Bytes are numbered by session id, so a lock that outlives its session is in nobody's way.
 */
#ifndef SHM_CORE_LIVENESS_H
#define SHM_CORE_LIVENESS_H

#include "shm/core/table.h"

#define LIVENESS_MAGIC UINT64_C(0x6576696c74736166) /* "fastlive" */

/* The start of the liveness file, which every session maps. The same in every layout. */
struct liveness_page {
    uint64_t magic;
    uint64_t table_id;
    uint32_t layout_version;
    _Atomic uint32_t retired; /* enum retirement; the daemon sets it when it retires the table */
    uint64_t spare;
};

enum liveness_byte {
    LIVENESS_RUNS = 0,  /* the session can run: governs latches and waits */
    LIVENESS_KEEPS = 1, /* a descriptor from hf_keep_fd is open: governs only holds */
};

/*
 * Locks a session's byte through fd, a fresh description that is open for reading, and gives the
 * description an offset by which it can be told from others. 0 or a negative errno.
 */
int liveness_lock(int fd, uint64_t session, enum liveness_byte byte);

/* Locks and unlocks the LIVENESS_RUNS byte of one of several sessions that share a description. */
int liveness_lock_further(int fd, uint64_t session);
void liveness_unlock(int fd, uint64_t session);

/* 1 if any description locks the byte, even fd's own; 0 if none does; or a negative errno. */
int liveness_is_locked(int fd, uint64_t session, enum liveness_byte byte);

/* The same, for any byte of any session. It needs no table, and works for every layout. */
int liveness_any_locked(int fd);

/* Makes an agent of a slot. liveness_fd stays the caller's. 0 or a negative errno. */
int agent_init(struct agent *agent, const struct table *table, uint32_t slot, int liveness_fd);

/* True only if another session has surely stopped for good. Keeps errno. */
bool liveness_is_dead(const struct agent *agent, uint64_t session);

#endif
