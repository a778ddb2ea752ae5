#include "client/lock/noting.h"

#include "shm/core/annex.h"
#include "shm/lock/wait.h"
#include "shm/lock/wait_note.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* The notes of a wait that goes on come at twice the time of the last, within these bounds. */
#define LEAST_INTERVAL_NS (250 * MILLISECOND_NS)
#define LONGEST_INTERVAL_NS (5 * SECOND_NS)

/* The blocker is read now, because it may have gone by the time of the first note. */
void noting_begin(hf_session *s, uint32_t blocker_slot)
{
    s->noting.noted_ns = 0;
    if (blocker_slot == 0 || !slot_identify(&s->table, blocker_slot, &s->noting.blocker))
        s->noting.blocker = (struct identity){0};
}

static void describe_object(const hf_session *s, struct wait_note *note)
{
    const struct slot *slot = s->agent.slot;
    uint32_t index = s->noting.petitioner != 0 ? s->noting.petitioner : GET(slot->wait_record);
    const struct record *record = table_record(&s->table, index);

    if (index == 0 || record == NULL) {
        note->object = WAIT_FOR_EXTENSION;
        note->key_lo = GET(slot->extension) - 1;
        return;
    }
    note->object = s->noting.petitioner != 0 || GET(slot->wait_bucket) < s->table.bucket_count
                       ? WAIT_FOR_LOCK
                       : WAIT_FOR_SEMAPHORE;
    note->key_lo = GET(record->key_lo);
    note->key_hi = GET(record->key_hi);
    name_read(&s->table, GET(record->name), note->name, wait_note_name_length(wait_note_key(note)));
}

static void post(hf_session *s, enum wait_outcome outcome, int64_t waited_ns)
{
    int64_t long_ns = GET(s->table.header->tunables.long_wait_ms) * MILLISECOND_NS;
    struct wait_note note = {.session = s->id,
                             .waited_ns = waited_ns,
                             .noted_ns = s->noting.noted_ns,
                             .blocker_session = s->noting.blocker.session,
                             .blocker_pid = s->noting.blocker.pid,
                             .time_s = (uint32_t)time(NULL),
                             .slot = (uint16_t)s->agent.index,
                             .outcome = (uint8_t)outcome,
                             .serial = (uint32_t)GET(s->agent.slot->wait_serial)};
    int saved = errno;

    memcpy(note.blocker_label, s->noting.blocker.label, LABEL_SIZE);
    describe_object(s, &note);
    /* The daemon logs the end of a long wait. */
    if (wait_note_post(&s->table, &note,
                       outcome != WAIT_GOES_ON && long_ns != 0 && waited_ns >= long_ns))
        s->noting.noted_ns = waited_ns;
    errno = saved;
}

void noting_continue(hf_session *s, int64_t now_ns)
{
    int64_t waited_ns = now_ns - GET(s->agent.slot->wait_since_ns);
    int64_t interval_ns = earlier(s->noting.noted_ns, LONGEST_INTERVAL_NS);

    if (waited_ns - s->noting.noted_ns >=
        (interval_ns > LEAST_INTERVAL_NS ? interval_ns : LEAST_INTERVAL_NS))
        post(s, WAIT_GOES_ON, waited_ns);
}

void noting_prepare(hf_session *s, int64_t now_ns)
{
    const volatile struct wait_note_ring *ring = s->table.annexes[ANNEX_WAIT_NOTES].base;
    int saved = errno;

    if (now_ns - GET(s->agent.slot->wait_since_ns) >= SHORTEST_NOTED_WAIT_NS &&
        annex_open(&s->table, ANNEX_WAIT_NOTES) == 0)
        (void)ring->notes[GET(ring->posted) % WAIT_NOTES].key_lo;
    errno = saved;
}

void noting_end_wait(hf_session *s, enum lock_result result)
{
    int64_t now_ns = clock_now_ns();
    int64_t waited_ns = now_ns - GET(s->agent.slot->wait_since_ns);

    if (waited_ns >= SHORTEST_NOTED_WAIT_NS)
        post(s,
             result == LOCK_GRANTED    ? WAIT_GRANTED
             : result == LOCK_TIMEOUT  ? WAIT_TIMED_OUT
             : result == LOCK_DEADLOCK ? WAIT_DEADLOCKED
                                       : WAIT_CANCELED,
             waited_ns);
    wait_end(&s->agent, now_ns);
}
