#include "shm/lock/wait_note.h"

#include "shm/core/annex.h"
#include "shm/core/doorbell.h"

#include <string.h>

enum {
    WAKE_FROM = WAIT_NOTES / 4, /* uncollected notes */
    WAKE_EVERY = 64,            /* notes from then on, in case one that should wake is stopped */
};

_Static_assert(sizeof(struct wait_note_ring) <= WAIT_NOTES_ANNEX_SIZE, "the ring fits its annex");

static size_t note_size(const struct wait_note *note)
{
    return offsetof(struct wait_note, name) + wait_note_name_length(wait_note_key(note));
}

static uint64_t checksum(const struct wait_note *note, uint64_t number)
{
    return hash_bytes(note, note_size(note), number);
}

bool wait_note_post(const struct table *table, struct wait_note *note, bool is_urgent)
{
    struct wait_note_ring *ring = table->annexes[ANNEX_WAIT_NOTES].base;
    uint64_t number;

    if (annex_open(table, ANNEX_WAIT_NOTES) < 0 ||
        (note->outcome == WAIT_GOES_ON &&
         GET(ring->posted) - GET(ring->collected) >= WAIT_NOTES / 2))
        return false;
    note->pid = GET(table->slots[note->slot].pid);
    number = atomic_fetch_add_explicit(&ring->posted, 1, memory_order_relaxed);
    /* A fault on reading maps the neighbouring pages too, and one on writing does not. */
    (void)*(volatile const uint64_t *)&ring->notes[number % WAIT_NOTES].key_lo;
    memcpy(&ring->notes[number % WAIT_NOTES], note, note_size(note));
    RELEASE(ring->checksums[number % WAIT_NOTES], checksum(note, number)); /* for wait_note_read */
    if (is_urgent || (number % WAKE_EVERY == 0 && number - GET(ring->collected) >= WAKE_FROM))
        doorbell_ask(table, NOTICE_WAIT_NOTES);
    return true;
}

struct wait_note_ring *wait_note_ring(const struct table *table)
{
    /* Pairs with annex_open. */
    return ACQUIRE(table->header->annexes_used) & 1U << ANNEX_WAIT_NOTES
               ? table->annexes[ANNEX_WAIT_NOTES].base
               : NULL;
}

bool wait_note_read(const struct wait_note_ring *ring, uint64_t number, struct wait_note *out)
{
    uint64_t expected = ACQUIRE(ring->checksums[number % WAIT_NOTES]); /* from wait_note_post */

    *out = ring->notes[number % WAIT_NOTES];
    atomic_signal_fence(memory_order_seq_cst); /* check the copy, and never the ring again */
    if (checksum(out, number) != expected)
        return false;
    out->blocker_label[LABEL_SIZE - 1] = '\0';
    return out->object <= WAIT_FOR_SEMAPHORE && out->outcome <= WAIT_DEADLOCKED &&
           out->noted_ns >= 0 && out->waited_ns >= out->noted_ns;
}
