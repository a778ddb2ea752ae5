/* Session slots. Only one thread of the daemon at a time may call slot_admit and slot_free. */
#ifndef SHM_CORE_SLOT_H
#define SHM_CORE_SLOT_H

#include "shm/core/futex.h"
#include "shm/core/table.h"

struct identity {
    uint64_t session;
    enum slot_state state;
    int32_t pid;
    uint32_t uid;
    int64_t connected_s;
    char label[LABEL_SIZE]; /* any bytes, then a NUL */
};

/* A session id that has never been used. Lock its liveness byte before slot_admit. */
uint64_t slot_next_session(const struct table *table);

/*
 * Gives out the lowest free slot from first on, or returns 0. If first is below FIRST_CLIENT_SLOT,
 * it is for a thread of the daemon, and only those slots are tried.
 */
uint32_t slot_admit(const struct table *table, const struct identity *identity, uint32_t first);

/* Frees a slot that owns nothing, adding its counters to header.departed. For reap.c. */
void slot_free(const struct table *table, uint32_t index);

/* Reads who has a slot. False if it is free, or there is no such slot. */
bool slot_identify(const struct table *table, uint32_t slot, struct identity *out);

/*
 * Changes the label of the caller's own session, which is cut to fit. Whenever the caller is
 * stopped or killed, slot_identify gives the old label or the new one. Release 0.1 may read a
 * mixture.
 */
void slot_set_label(struct slot *slot, const char *label);

/* Reads the label that a session has set for itself. False, with no change, if it has set none. */
bool slot_changed_label(const struct table *table, uint32_t slot, uint64_t session,
                        char label[LABEL_SIZE]);

/* Names a liveness description, by the session for which it was opened and that one's slot. */
static inline uint64_t sibling_group_of(uint64_t session, uint32_t slot)
{
    return session << 16 | slot;
}

static inline uint32_t sibling_group_slot(uint64_t group)
{
    return group & UINT16_MAX;
}

/* The group of the description that locks the byte of a slot's session. */
uint64_t slot_sibling_group(const struct table *table, uint32_t index);

/* Says that a new session's library is of release 0.2 or later, and fills in what goes with that.
 */
void slot_note_new_library(struct slot *slot, uint64_t sibling_group);

static inline bool slot_has_new_library(const struct slot *slot)
{
    return ACQUIRE(slot->new_library) == GET(slot->session); /* pairs with slot_note_new_library */
}

/* The slot of a client's session, or 0. */
uint32_t slot_find(const struct table *table, uint64_t session);

/* Adds to a counter that has one writer. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
    SET(*counter, GET(*counter) + amount);
}

/* Adds each of one set of counters to a sum that only the caller writes. */
void counters_add(struct counters *sum, const struct counters *counters);

#endif
