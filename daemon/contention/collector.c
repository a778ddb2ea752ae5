#include "daemon/contention/collector.h"

#include "common/clock.h"
#include "daemon/deadlock/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static uint64_t table_id;
static struct history history;
/* Every note below this has been taken, or counted as dropped. */
static uint64_t oldest;
/* 1 + the number of the note that was last taken from each place. Writers finish in any order. */
static uint64_t taken[WAIT_NOTES];
/* The latest long waits whose end a note has told of. */
static struct {
    uint64_t session;
    uint32_t serial;
} ends[WAIT_NOTES];
static uint64_t end_count;

static void log_end(const struct table *table, const struct wait_note *note)
{
    static const char *const outcomes[] = {[WAIT_GRANTED] = "was granted",
                                           [WAIT_TIMED_OUT] = "timed out",
                                           [WAIT_CANCELED] = "was canceled",
                                           [WAIT_DEADLOCKED] = "was a deadlock's victim"};
    static struct log_limit limit;
    struct deadlock_step step = {.waiter = party_in_slot(table, note->slot),
                                 .key = wait_note_key(note)};
    char waiter[PARTY_TEXT_SIZE];
    char key[STEP_KEY_TEXT_SIZE] = "an extension lock";
    struct log_fields fields = {
        .event = "long-wait-end", .session = note->session, .pid = note->pid};

    /* The label of a session that has left already is not known. */
    if (step.waiter.session == note->session)
        party_text(&step.waiter, waiter);
    else
        snprintf(waiter, sizeof waiter, "session %" PRIu64 " (pid %" PRId32 ")", note->session,
                 note->pid);
    step.name_length = (uint16_t)wait_note_name_length(step.key);
    memcpy(step.name, note->name, step.name_length);
    if (note->object != WAIT_FOR_EXTENSION)
        step_key_text(&step, key);
    log_event(&limit, LOG_NOTICE, &fields, "%s %s after waiting %" PRId64 " ms for %s%s", waiter,
              outcomes[note->outcome], note->waited_ns / MILLISECOND_NS,
              note->object == WAIT_FOR_SEMAPHORE ? "the semaphore " : "", key);
}

static void take(const struct table *table, struct wait_note *note, int64_t now_s)
{
    int64_t long_ns = GET(table->header->tunables.long_wait_ms) * MILLISECOND_NS;

    if (note->outcome != WAIT_GOES_ON && long_ns != 0 && note->waited_ns >= long_ns) {
        ends[end_count % WAIT_NOTES].session = note->session;
        ends[end_count++ % WAIT_NOTES].serial = note->serial;
        log_end(table, note);
    }
    if (note->time_s > now_s)
        note->time_s = (uint32_t)now_s;
    if (!history_add(&history, note))
        history_add_dropped(&history, now_s, 1);
}

static bool is_taken(uint64_t number)
{
    return taken[number % WAIT_NOTES] == number + 1;
}

/* Counts the notes that were overwritten before they could be taken. */
static void skip_overwritten(uint64_t posted, int64_t now_s)
{
    uint64_t dropped;

    if (posted - oldest <= WAIT_NOTES)
        return;
    /* Only a damaged ring counts backwards. */
    dropped = posted > oldest ? posted - oldest - WAIT_NOTES : 0;
    for (uint64_t i = 0, overwritten = dropped; i < overwritten && i < WAIT_NOTES; i++)
        dropped -= is_taken(oldest + i);
    if (dropped > 0)
        history_add_dropped(&history, now_s, dropped);
    oldest = posted > WAIT_NOTES ? posted - WAIT_NOTES : 0;
}

static void collect_locked(const struct table *table, int64_t now_s)
{
    struct wait_note_ring *ring = wait_note_ring(table);
    struct wait_note note;
    uint64_t posted;

    if (table_id != table->id) {
        table_id = table->id;
        history_clear(&history);
        memset(taken, 0, sizeof taken);
        memset(ends, 0, sizeof ends);
        oldest = ring != NULL ? GET(ring->collected) : 0;
    }
    if (ring == NULL)
        return;
    posted = GET(ring->posted);
    skip_overwritten(posted, now_s);
    for (uint64_t number = oldest; number < posted; number++) {
        if (!is_taken(number) && wait_note_read(ring, number, &note)) {
            taken[number % WAIT_NOTES] = number + 1;
            take(table, &note, now_s);
        }
    }
    while (oldest < posted && is_taken(oldest))
        oldest++;
    SET(ring->collected, posted);
}

void contention_collect(const struct table *table)
{
    pthread_mutex_lock(&mutex);
    collect_locked(table, time(NULL));
    pthread_mutex_unlock(&mutex);
}

bool contention_has_logged_end(const struct table *table, uint64_t session, uint64_t serial)
{
    bool found = false;

    pthread_mutex_lock(&mutex);
    collect_locked(table, time(NULL));
    for (size_t i = 0; i < WAIT_NOTES && !found; i++)
        found = ends[i].session == session && ends[i].serial == (uint32_t)serial;
    pthread_mutex_unlock(&mutex);
    return found;
}

bool contention_read(const struct table *table, int64_t span_s, struct contention *out)
{
    int64_t now_s = time(NULL);
    bool is_read;

    pthread_mutex_lock(&mutex);
    collect_locked(table, now_s);
    is_read = history_copy(&history, now_s, span_s, out);
    pthread_mutex_unlock(&mutex);
    /* Sorting takes milliseconds, for which the doorbell's listener must not wait. */
    if (is_read)
        contention_rank(out);
    return is_read;
}
