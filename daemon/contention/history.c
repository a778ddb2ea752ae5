#include "daemon/contention/history.h"

#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    MINUTE_S = 60,
    HOUR_S = 3600,
    WAYS = 8, /* places among which a key may have one */
};

/*
 * A key that takes another's place inherits its weight, as in the Space-Saving algorithm. So a key
 * with many short waits can still displace one that had a single longer wait.
 */
struct place {
    uint64_t hash;
    int64_t weight_ns;
    uint32_t key; /* 1 + its index in period.keys, or 0 */
};

struct period {
    int64_t number; /* its start on the wall clock, divided by its length */
    uint64_t dropped_waits;
    uint32_t key_count;
    struct place places[PERIOD_KEYS];
    struct contended_key keys[PERIOD_KEYS]; /* used in order, so a quiet period takes few pages */
};

/* The period of a ring that has this number, in the place of any other. NULL without memory. */
static struct period *period_at(struct period **ring, size_t size, int64_t number)
{
    struct period **period = &ring[(uint64_t)number % size];

    if (*period != NULL && (*period)->number == number)
        return *period;
    if (*period == NULL)
        *period = malloc(sizeof **period);
    if (*period != NULL) {
        memset(*period, 0, offsetof(struct period, keys));
        (*period)->number = number;
    }
    return *period;
}

static struct period *minute_at(struct history *history, int64_t time_s)
{
    return period_at(history->minutes, 1 + HISTORY_MINUTES, time_s / MINUTE_S);
}

static struct period *hour_at(struct history *history, int64_t time_s)
{
    return period_at(history->hours, 1 + HISTORY_HOURS, time_s / HOUR_S);
}

static int by_key(const void *left, const void *right)
{
    const struct contended_key *a = left;
    const struct contended_key *b = right;

    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    if (a->key.hi != b->key.hi)
        return a->key.hi < b->key.hi ? -1 : 1;
    return (a->key.lo > b->key.lo) - (a->key.lo < b->key.lo);
}

static int by_wait(const void *left, const void *right)
{
    const struct contended_key *a = left;
    const struct contended_key *b = right;

    return a->wait_ns != b->wait_ns ? (a->wait_ns > b->wait_ns ? -1 : 1) : by_key(a, b);
}

static int64_t saturating_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static void merge(struct contended_key *sum, const struct contended_key *more)
{
    uint64_t waits = sum->waits + more->waits;
    uint64_t timeouts = sum->timeouts + more->timeouts;
    int64_t wait_ns = saturating_sum(sum->wait_ns, more->wait_ns);

    if (more->longest_ns > sum->longest_ns)
        *sum = *more;
    sum->waits = waits;
    sum->timeouts = timeouts;
    sum->wait_ns = wait_ns;
}

static void period_add(struct period *period, const struct contended_key *wait)
{
    uint64_t hash = key_hash(wait->object, wait->key);
    struct place *set = &period->places[(hash >> 32) % (PERIOD_KEYS / WAYS) * WAYS];
    struct place *lightest = set;

    for (struct place *place = set; place < set + WAYS; place++) {
        if (place->key != 0 && place->hash == hash &&
            by_key(&period->keys[place->key - 1], wait) == 0) {
            merge(&period->keys[place->key - 1], wait);
            place->weight_ns = saturating_sum(place->weight_ns, wait->wait_ns);
            return;
        }
        if (place->weight_ns < lightest->weight_ns)
            lightest = place;
    }
    if (lightest->key == 0)
        lightest->key = ++period->key_count;
    else
        period->dropped_waits += period->keys[lightest->key - 1].waits;
    period->keys[lightest->key - 1] = *wait;
    lightest->hash = hash;
    lightest->weight_ns = saturating_sum(lightest->weight_ns, wait->wait_ns);
}

bool history_add(struct history *history, const struct wait_note *note)
{
    struct period *minute = minute_at(history, note->time_s);
    struct period *hour = hour_at(history, note->time_s);
    struct contended_key wait = {.key = wait_note_key(note),
                                 .object = note->object,
                                 .waits = note->noted_ns == 0,
                                 .timeouts = note->outcome == WAIT_TIMED_OUT,
                                 .wait_ns = note->waited_ns - note->noted_ns,
                                 .longest_ns = note->waited_ns,
                                 .longest_began_s = note->time_s - note->waited_ns / SECOND_NS,
                                 .blocker_session = note->blocker_session,
                                 .blocker_pid = note->blocker_pid};

    if (minute == NULL || hour == NULL)
        return false;
    memcpy(wait.blocker_label, note->blocker_label, LABEL_SIZE);
    memcpy(wait.name, note->name, wait_note_name_length(wait.key));
    period_add(minute, &wait);
    period_add(hour, &wait);
    return true;
}

void history_add_dropped(struct history *history, int64_t time_s, uint64_t waits)
{
    struct period *minute = minute_at(history, time_s);
    struct period *hour = hour_at(history, time_s);

    if (minute != NULL)
        minute->dropped_waits += waits;
    if (hour != NULL)
        hour->dropped_waits += waits;
}

void contention_rank(struct contention *contention)
{
    struct contended_key *keys = contention->keys;
    size_t count = 0;

    qsort(keys, contention->count, sizeof *keys, by_key);
    for (size_t i = 0; i < contention->count; i++) {
        if (count > 0 && by_key(&keys[count - 1], &keys[i]) == 0)
            merge(&keys[count - 1], &keys[i]);
        else
            keys[count++] = keys[i];
    }
    /* A wait that began before the span has only its later notes in it. */
    for (size_t i = 0; i < count; i++)
        keys[i].waits += keys[i].waits == 0;
    qsort(keys, count, sizeof *keys, by_wait);
    contention->count = count;
}

bool history_copy(const struct history *history, int64_t now_s, int64_t span_s,
                  struct contention *out)
{
    bool is_in_minutes = span_s <= (int64_t)HISTORY_MINUTES * MINUTE_S;
    struct period *const *ring = is_in_minutes ? history->minutes : history->hours;
    size_t size = 1 + (is_in_minutes ? HISTORY_MINUTES : HISTORY_HOURS);
    int64_t first = (now_s - span_s) / (is_in_minutes ? MINUTE_S : HOUR_S);
    size_t capacity = 1;

    for (size_t i = 0; i < size; i++)
        if (ring[i] != NULL && ring[i]->number >= first)
            capacity += ring[i]->key_count;
    *out = (struct contention){.keys = calloc(capacity, sizeof *out->keys)};
    if (out->keys == NULL)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (ring[i] == NULL || ring[i]->number < first)
            continue;
        memcpy(out->keys + out->count, ring[i]->keys, ring[i]->key_count * sizeof *out->keys);
        out->count += ring[i]->key_count;
        out->dropped_waits += ring[i]->dropped_waits;
    }
    return true;
}

void history_clear(struct history *history)
{
    for (size_t i = 0; i <= HISTORY_MINUTES; i++)
        free(history->minutes[i]);
    for (size_t i = 0; i <= HISTORY_HOURS; i++)
        free(history->hours[i]);
    *history = (struct history){0};
}
