#include "tests/daemon/deadlock/mixed_reference.h"

#include "common/mode.h"
#include "tests/daemon/deadlock/reference.h"

static void add_holds(struct mixed_sample *sample, bool is_semaphore, uint64_t *state)
{
    uint32_t strongest = 1 + random_below(state, MODE_LAST);

    for (uint32_t permit = 0; permit < MIXED_PERMITS; permit++) {
        struct mixed_hold hold = {.session = random_below(state, sample->session_count),
                                  .queue = sample->queue_count};

        if (random_below(state, is_semaphore ? 3 : 5) >= 2)
            continue;
        if (is_semaphore) {
            hold.permit = permit;
            hold.count = random_below(state, 4) == 0 ? 2 : 1;
            permit += hold.count - 1;
        } else {
            hold.mode = 1 + random_below(state, strongest);
        }
        sample->holds[sample->hold_count++] = hold;
    }
}

static void add_request(struct mixed_sample *sample, uint32_t session, uint32_t limit,
                        uint64_t *state)
{
    uint32_t index = sample->request_count++;
    struct mixed_request *request = &sample->requests[index];
    struct mixed_request *other = &sample->requests[random_below(state, index + 1)];

    *request = (struct mixed_request){
        .session = session,
        .queue = sample->queue_count,
        .limit = limit,
        .count = limit != 0 ? 1 + random_below(state, 1 + random_below(state, limit)) : 0,
        .mode = limit == 0 ? 1 + random_below(state, MODE_LAST) : 0,
        .gone = random_below(state, 20) == 0,
    };
    request->order = other->order;
    other->order = index + 1;
    sample->sessions[session].request = index;
}

static void add_queue(struct mixed_sample *sample, uint64_t seed, uint64_t *state)
{
    struct mixed_queue *queue = &sample->queues[sample->queue_count];
    uint32_t limit = random_below(state, 2) != 0 ? 1 + random_below(state, MIXED_PERMITS) : 0;

    queue->first_request = sample->request_count;
    queue->first_hold = sample->hold_count;
    queue->exempts_ancestors = limit == 0 && random_below(state, 8) != 0;
    add_holds(sample, limit != 0, state);
    for (uint32_t tries = 1 + random_below(state, 5); tries > 0; tries--) {
        uint32_t session = random_below(state, sample->session_count);

        if (sample->sessions[session].request != WAITGRAPH_NONE)
            continue;
        if (limit != 0 && random_below(state, 4) == 0)
            limit = 1 + random_below(state, MIXED_PERMITS);
        add_request(sample, session, limit, state);
        sample->requests[sample->request_count - 1].is_skipped =
            seed % 8 == 0 && random_below(state, 4) == 0;
    }
    queue->end_request = sample->request_count;
    queue->end_hold = sample->hold_count;
    sample->queue_count++;
}

void mixed_sample_generate(struct mixed_sample *sample, uint64_t seed)
{
    uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15);

    *sample = (struct mixed_sample){.session_count = 1 + random_below(&state, MIXED_SESSIONS)};
    for (uint32_t i = 0; i < sample->session_count; i++) {
        bool is_nested = i > 0 && seed % 3 != 0 && random_below(&state, 3) == 0;

        sample->sessions[i].parent = is_nested ? random_below(&state, i) : WAITGRAPH_NONE;
        sample->sessions[i].request = WAITGRAPH_NONE;
    }
    for (uint32_t count = 1 + random_below(&state, MIXED_QUEUES); count > 0; count--)
        add_queue(sample, seed, &state);
}

struct mixed_graph mixed_sample_graph(struct mixed_sample *sample)
{
    return (struct mixed_graph){sample->sessions,   sample->requests,      sample->holds,
                                sample->queues,     sample->session_count, sample->request_count,
                                sample->hold_count, sample->queue_count};
}

bool mixed_sample_works_for(const struct mixed_sample *sample, uint32_t session, uint32_t other)
{
    while (session != other && session != WAITGRAPH_NONE)
        session = sample->sessions[session].parent;
    return session == other;
}

static bool lock_blocks(const struct mixed_sample *sample, uint32_t holder, unsigned mode,
                        const struct mixed_request *request)
{
    return modes_conflict(mode, request->mode) && holder != request->session &&
           !(sample->queues[request->queue].exempts_ancestors &&
             mixed_sample_works_for(sample, request->session, holder));
}

bool mixed_sample_blocks(const struct mixed_sample *sample, uint32_t hold, uint32_t request)
{
    const struct mixed_hold *held = &sample->holds[hold];
    const struct mixed_request *wanted = &sample->requests[request];

    return held->queue == wanted->queue &&
           (wanted->limit != 0 ? held->permit < wanted->limit
                               : lock_blocks(sample, held->session, held->mode, wanted));
}

/* Whether a session or a descendant has one of a set of requests. */
static bool is_kept_waiting(const struct mixed_sample *sample, uint32_t session, unsigned requests)
{
    for (uint32_t i = 0; i < sample->request_count; i++)
        if (requests & 1U << i &&
            mixed_sample_works_for(sample, sample->requests[i].session, session))
            return true;
    return false;
}

static unsigned set_below(uint32_t limit)
{
    return (1U << limit) - 1;
}

/* The set of permits below a request's limit that a set of holds leaves. For a lock, 1 or none. */
static unsigned left_by(const struct mixed_sample *sample, uint32_t request, unsigned holds)
{
    uint32_t limit = sample->requests[request].limit;
    unsigned left = limit != 0 ? set_below(limit) : 1;

    for (uint32_t i = 0; i < sample->hold_count; i++)
        if (holds & 1U << i && mixed_sample_blocks(sample, i, request))
            left &=
                limit != 0 ? ~(set_below(sample->holds[i].count) << sample->holds[i].permit) : 0;
    return left;
}

static bool is_enough(const struct mixed_request *request, unsigned left)
{
    return left != 0 && (uint32_t)__builtin_popcount(left) >= request->count;
}

static unsigned requests_present(const struct mixed_sample *sample)
{
    unsigned present = 0;

    for (uint32_t i = 0; i < sample->request_count; i++)
        present |= (unsigned)!sample->requests[i].gone << i;
    return present;
}

unsigned mixed_sample_deadlocked(const struct mixed_sample *sample, unsigned requests,
                                 unsigned holds)
{
    unsigned before;

    requests &= requests_present(sample);
    do {
        before = requests;
        for (uint32_t i = 0; i < sample->hold_count; i++)
            if (!is_kept_waiting(sample, sample->holds[i].session, requests))
                holds &= ~(1U << i);
        for (uint32_t i = 0; i < sample->request_count; i++)
            if (is_enough(&sample->requests[i], left_by(sample, i, holds)))
                requests &= ~(1U << i);
    } while (requests != before);
    return requests;
}

/* A sample as it is played out. The first three are sets. */
struct play {
    const struct mixed_sample *sample;
    unsigned holds, waiting, finished;
    unsigned taken[MIXED_SESSIONS]; /* by request: its permits, or 1 for a lock, while it holds */
};

/* What happens between a skipped waiter and those behind it is left open: none blocks another. */
static void try_grant(struct play *play, uint32_t index)
{
    const struct mixed_sample *sample = play->sample;
    const struct mixed_request *request = &sample->requests[index];
    const struct mixed_queue *queue = &sample->queues[request->queue];
    unsigned left = left_by(sample, index, play->holds);

    for (uint32_t i = queue->first_request; i < (request->is_skipped ? index : queue->end_request);
         i++) {
        const struct mixed_request *other = &sample->requests[i];
        bool is_ahead = i < index && play->waiting & 1U << i && !other->is_skipped;

        if (request->limit != 0)
            left &= ~(play->taken[i] | (is_ahead ? set_below(other->limit) : 0));
        else if (is_ahead ? modes_conflict(other->mode, request->mode)
                          : play->taken[i] != 0 &&
                                lock_blocks(sample, other->session, other->mode, request))
            left = 0;
    }
    if (!is_enough(request, left))
        return;
    while (request->limit != 0 && (uint32_t)__builtin_popcount(left) > request->count)
        left &= ~(1U << (31 - __builtin_clz(left)));
    play->taken[index] = request->is_skipped ? 0 : left;
    play->waiting &= ~(1U << index);
}

/* False if no session can finish. */
static bool finish_one(struct play *play, uint64_t *state)
{
    const struct mixed_sample *sample = play->sample;
    uint32_t start = random_below(state, sample->session_count);

    for (uint32_t tries = 0; tries < sample->session_count; tries++) {
        uint32_t session = (start + tries) % sample->session_count;

        if (play->finished & 1U << session || is_kept_waiting(sample, session, play->waiting))
            continue;
        play->finished |= 1U << session;
        for (uint32_t i = 0; i < sample->hold_count; i++)
            if (sample->holds[i].session == session)
                play->holds &= ~(1U << i);
        if (sample->sessions[session].request != WAITGRAPH_NONE)
            play->taken[sample->sessions[session].request] = 0;
        return true;
    }
    return false;
}

bool mixed_sample_drains(const struct mixed_sample *sample, uint64_t seed)
{
    struct play play = {.sample = sample, .holds = ~0U, .waiting = requests_present(sample)};

    do {
        for (uint32_t i = 0; i < sample->request_count; i++)
            if (play.waiting & 1U << i)
                try_grant(&play, i);
    } while (finish_one(&play, &seed));
    return play.waiting == 0;
}

void mixed_sample_move(struct mixed_sample *sample, uint32_t session, uint32_t ahead_of)
{
    uint32_t to = sample->sessions[ahead_of].request;
    struct mixed_request moved = sample->requests[sample->sessions[session].request];

    for (uint32_t i = sample->sessions[session].request; i > to; i--) {
        sample->requests[i] = sample->requests[i - 1];
        sample->sessions[sample->requests[i].session].request = i;
    }
    sample->requests[to] = moved;
    sample->sessions[session].request = to;
}
