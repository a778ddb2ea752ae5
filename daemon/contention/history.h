/*
 * Sums of waits by key, for each of the last minutes and hours. A period has room for a fixed
 * number of keys, so the memory is bounded however many there are. When keys compete for a place,
 * the one with the least waiting gives way, and its waits are counted as dropped. It knows nothing
 * of the table or of threads.
 */
#ifndef DAEMON_CONTENTION_HISTORY_H
#define DAEMON_CONTENTION_HISTORY_H

#include "shm/lock/wait_note.h"

enum {
    HISTORY_MINUTES = 60,
    HISTORY_HOURS = 48,
    PERIOD_KEYS = 512,
};

struct contended_key {
    struct key key;
    enum wait_object object;
    uint64_t waits, timeouts;
    int64_t wait_ns, longest_ns;
    /* Of the longest wait: when it began, on the wall clock, and who was in its way then. */
    int64_t longest_began_s;
    uint64_t blocker_session;
    int32_t blocker_pid;
    char blocker_label[LABEL_SIZE];
    unsigned char name[WAIT_NOTE_NAME_BYTES];
};

/* Start with all zero. Each is a ring, with one place more for the period that has only begun. */
struct history {
    struct period *minutes[1 + HISTORY_MINUTES];
    struct period *hours[1 + HISTORY_HOURS];
};

/* False if memory ran out, so that the wait is missing. */
bool history_add(struct history *history, const struct wait_note *note);

/* Counts waits of which nothing is known. */
void history_add_dropped(struct history *history, int64_t time_s, uint64_t waits);

struct contention {
    struct contended_key *keys; /* the caller frees them */
    size_t count;
    uint64_t dropped_waits;
};

/*
 * Copies the periods that overlap the span before now_s: minutes for up to HISTORY_MINUTES, and
 * hours beyond. False without memory.
 */
bool history_copy(const struct history *history, int64_t now_s, int64_t span_s,
                  struct contention *out);

/* Leaves one sum for each key of a copy, the longest total wait first. */
void contention_rank(struct contention *contention);

/* Frees it, and leaves it empty. */
void history_clear(struct history *history);

#endif
