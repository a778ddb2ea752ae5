/*
 * Wait notes: how sessions tell the daemon of their waits, for `holdfast contention` and the log.
 * A session posts one when a wait of at least a millisecond ends, and now and then while a longer
 * one goes on, so that a waiter that is killed has still been seen.
 *
 * The notes are a ring in an annex. A writer draws a number and never waits for anything, so the
 * oldest note is overwritten when the daemon falls behind. It may also be killed or stopped half
 * way, even until the ring has come round. Each note therefore ends with a checksum that covers its
 * number, and the daemon takes only the notes whose checksum is right.
 */
#ifndef SHM_LOCK_WAIT_NOTE_H
#define SHM_LOCK_WAIT_NOTE_H

#include "shm/core/key.h"

enum {
    WAIT_NOTES = 1024,
    WAIT_NOTE_NAME_BYTES = 256,
};

#define SHORTEST_NOTED_WAIT_NS INT64_C(1000000)

enum wait_object {
    WAIT_FOR_LOCK = 0,
    WAIT_FOR_EXTENSION = 1, /* key_lo is the extension slot */
    WAIT_FOR_SEMAPHORE = 2,
};

enum wait_outcome {
    WAIT_GOES_ON = 0,
    WAIT_GRANTED = 1,
    WAIT_TIMED_OUT = 2,
    WAIT_CANCELED = 3,
    WAIT_DEADLOCKED = 4,
};

/* Like layout.h, this is an ABI. */
struct wait_note {
    uint64_t key_lo, key_hi;
    uint64_t session;
    int64_t waited_ns;        /* since the wait began */
    int64_t noted_ns;         /* the part of that which earlier notes have told of */
    uint64_t blocker_session; /* who was in the way when it began; 0 if that is not known */
    int32_t blocker_pid;
    uint32_t time_s; /* wall clock */
    uint16_t slot;
    uint8_t object;  /* enum wait_object */
    uint8_t outcome; /* enum wait_outcome */
    uint32_t serial; /* the low bits of slot.wait_serial */
    char blocker_label[LABEL_SIZE];
    int32_t pid; /* the waiter's, whose slot may be another's by the time that the note is read */
    uint32_t spare;
    unsigned char name[WAIT_NOTE_NAME_BYTES]; /* only as much as the name has is written */
};

struct wait_note_ring {
    _Alignas(64) _Atomic uint64_t posted; /* the number of the next note */
    _Atomic uint64_t collected;           /* what posted was when the daemon last read the ring */
    _Alignas(64) _Atomic uint64_t checksums[WAIT_NOTES];
    struct wait_note notes[WAIT_NOTES];
};

_Static_assert(sizeof(struct wait_note) == 392, "a note's size is part of the layout");

static inline struct key wait_note_key(const struct wait_note *note)
{
    return (struct key){note->key_lo, note->key_hi};
}

/* How many bytes of the key's name a note has. */
static inline size_t wait_note_name_length(struct key key)
{
    size_t length = key_name_length(key);

    return length < WAIT_NOTE_NAME_BYTES ? length : WAIT_NOTE_NAME_BYTES;
}

/*
 * Posts a note with its slot's pid, and wakes the daemon if it is urgent or the ring is filling.
 * False if the table has no ring, or if the wait goes on and the ring is full: a later note can
 * then tell of that time.
 */
bool wait_note_post(const struct table *table, struct wait_note *note, bool is_urgent);

/* For the daemon: the ring, or NULL if no session has used it yet. */
struct wait_note_ring *wait_note_ring(const struct table *table);

/* Copies the note with a number. False if it is unfinished, or has been overwritten. */
bool wait_note_read(const struct wait_note_ring *ring, uint64_t number, struct wait_note *out);

#endif
