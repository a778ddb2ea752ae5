/*
 * Cleaning up after a session that has left or died. One thread of the daemon does it. Each call
 * may be repeated, or cut short by the daemon's own death, and none waits long for a latch.
 *
 *   its LIVENESS_RUNS byte is free, or the slot is SLOT_LEFT:   reap_waits until REAP_DONE
 *   then its LIVENESS_KEEPS byte is free, or it is SLOT_LEFT:   reap_holds until REAP_DONE
 */
#ifndef SHM_RECOVERY_REAP_H
#define SHM_RECOVERY_REAP_H

#include "shm/recovery/mark_store.h"

enum {
    STUCK_LATCHES = 64
};

enum reap_result {
    REAP_DONE,
    REAP_LATCHED,    /* a live process is in the way; all else was done. Try again later */
    REAP_NO_ROOM,    /* an abandoned key cannot be marked, so it stays held. Try again later */
    REAP_UNFINISHED, /* the slice is over. Call again soon */
};

/* What the thread that reaps keeps for all slots. It fills in the first two. */
struct reap_workspace {
    const struct agent *agent;
    struct mark_store *mark_store;
    uint64_t stuck[STUCK_LATCHES]; /* latches that were waited for in vain, hashed by owner */
};

/*
 * How far the reaping of one slot has come. Start with all zero, and again once reap_waits is done.
 * It only saves work: the table alone says what is left to do.
 */
struct reap_progress {
    uint32_t cursor; /* the last chunk that this pass has finished */
    struct chunk_run run;
    enum reap_result worst; /* of this pass */
    bool has_collected, awaits_collection;
    bool holds_nothing; /* only chunks of names are left */
    uint32_t stuck_bucket;
    uint64_t stuck_signature;
};

/* Marks the slot dead, repairs what it was changing and withdraws its request. Holds stay. */
enum reap_result reap_waits(struct reap_workspace *workspace, uint32_t index,
                            struct reap_progress *progress);

/*
 * For a slot whose holds are not kept, while reap_waits is held up by one bucket: does what
 * reap_holds can do in all the others, and leaves the slot in use. Never returns REAP_DONE.
 */
enum reap_result reap_holds_early(struct reap_workspace *workspace, uint32_t index,
                                  struct reap_progress *progress, struct slice *slice);

/* Finishes its transaction id, releases all that it holds, and frees the slot. */
enum reap_result reap_holds(struct reap_workspace *workspace, uint32_t index,
                            struct reap_progress *progress, struct slice *slice);

/* Whether the latch that last held up the reaping has had the same owner inside ever since. */
bool reap_is_stuck(const struct table *table, const struct reap_progress *progress);

/*
 * Frees a dead daemon's slot if that takes no agent, and says whether it did. A starting daemon
 * does this before it takes slots of its own, so that repeated kills cannot use them up.
 */
bool reap_idle_daemon_slot(const struct table *table, uint32_t index);

#endif
