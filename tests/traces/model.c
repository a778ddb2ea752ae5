#include "tests/traces/model.h"

#include <limits.h>
#include <string.h>

static bool modes_conflict(int a, int b)
{
    static const char *const table[MODEL_MODES] = {
        ".......x", "......xx", "....xxxx", "...xxxxx",
        "..xx.xxx", "..xxxxxx", ".xxxxxxx", "xxxxxxxx",
    };

    return table[a][b] == 'x';
}

bool model_holds(const struct model *model, int session, int key, int mode)
{
    for (int level = 0; level <= MODEL_DEPTH; level++)
        if (model->sessions[session].counts[level][key][mode] > 0)
            return true;
    return false;
}

unsigned model_permits(const struct model *model, int session, int key)
{
    unsigned permits = 0;

    for (int level = 0; level <= MODEL_DEPTH; level++)
        permits |= model->sessions[session].permits[level][key];
    return permits;
}

static unsigned permits_below(int limit)
{
    return (1U << limit) - 1;
}

/* The session's place in the queue, or the queue's length. */
static int place_of(const struct model *model, int session)
{
    int place = 0;

    while (place < model->queue_length && model->queue[place].session != session)
        place++;
    return place;
}

bool model_waits(const struct model *model, int session)
{
    return place_of(model, session) < model->queue_length;
}

/* Whether a session is another or descends from it, by detached links too if so asked. */
static bool descends(const struct model *model, int session, int other, bool even_detached)
{
    while (session != other && model->sessions[session].is_nested &&
           (even_detached || !model->sessions[session].is_detached))
        session = model->sessions[session].parent;
    return session == other;
}

static bool holder_blocks(const struct model *model, int holder, struct model_request request)
{
    if (request.limit != 0)
        return model_permits(model, holder, request.key) & permits_below(request.limit);
    for (int mode = 0; mode < MODEL_MODES; mode++)
        if (modes_conflict(mode, request.mode) && model_holds(model, holder, request.key, mode))
            return !descends(model, request.session, holder, false);
    return false;
}

static bool share_a_queue(struct model_request a, struct model_request b)
{
    return a.key == b.key && (a.limit != 0) == (b.limit != 0);
}

static bool are_rivals(struct model_request a, struct model_request b)
{
    return share_a_queue(a, b) && (a.limit != 0 || modes_conflict(a.mode, b.mode));
}

bool model_waits_for(const struct model *model, int session, int other)
{
    int place = place_of(model, session), other_place = place_of(model, other);

    return place < model->queue_length && other != session &&
           (holder_blocks(model, other, model->queue[place]) ||
            (other_place < place && are_rivals(model->queue[other_place], model->queue[place])));
}

/* The place of the first waiter for a request's lock that its session or an ancestor blocks. */
static int first_blocked(const struct model *model, struct model_request request,
                         bool even_detached, bool even_own)
{
    for (int place = 0; place < model->queue_length && request.limit == 0; place++)
        for (int holder = 0; holder < MODEL_SESSIONS; holder++)
            if (share_a_queue(model->queue[place], request) &&
                (even_own || holder != request.session) &&
                descends(model, request.session, holder, even_detached) &&
                holder_blocks(model, holder, model->queue[place]))
                return place;
    return model->queue_length;
}

/*
 * What a request could take if only a set of sessions held anything, and only the waiters before a
 * place were ahead of it: a set of permits, or 1 for a lock. 0 if it must wait.
 */
static unsigned available(const struct model *model, struct model_request request, unsigned holders,
                          int place)
{
    unsigned left = request.limit != 0 ? permits_below(request.limit) : 1;

    for (int holder = 0; holder < MODEL_SESSIONS; holder++)
        if (holders & 1U << holder && holder_blocks(model, holder, request))
            left &= request.limit != 0 ? ~model_permits(model, holder, request.key) : 0;
    for (int i = 0; i < place; i++)
        if (are_rivals(model->queue[i], request))
            left &= request.limit != 0 ? ~permits_below(model->queue[i].limit) : 0;
    while (request.limit != 0 && __builtin_popcount(left) > request.count)
        left &= ~(1U << (31 - __builtin_clz(left)));
    return __builtin_popcount(left) >= request.count ? left : 0;
}

static void dequeue(struct model *model, int place, enum model_result result)
{
    model->sessions[model->queue[place].session].result = result;
    for (model->queue_length--; place < model->queue_length; place++)
        model->queue[place] = model->queue[place + 1];
}

static void give(struct model *model, struct model_request request, unsigned permits)
{
    struct model_session *session = &model->sessions[request.session];

    session->result = MODEL_GRANTED;
    session->granted = request.limit != 0 ? permits : 0;
    if (request.limit != 0)
        session->permits[request.level][request.key] |= permits;
    else
        session->counts[request.level][request.key][request.mode]++;
}

/*
 * Grants the first request that waits for nobody, and so on. Unless strict, one that no holder
 * blocks does not wait behind the first waiter that an ancestor blocks.
 */
static void grant(struct model *model, bool is_strict)
{
    for (int place = 0; place < model->queue_length; place++) {
        struct model_request request = model->queue[place];
        int blocked = is_strict ? place : first_blocked(model, request, true, false);
        unsigned taken = available(model, request, ~0U, blocked < place ? blocked : place);

        if (taken != 0) {
            model->late_grants += request.began != 0 && available(model, request, ~0U, place) == 0;
            give(model, request, taken);
            dequeue(model, place, MODEL_GRANTED);
            place = -1;
        }
    }
}

void model_ask(struct model *model, struct model_request request)
{
    int place = first_blocked(model, request, false, true);

    if (request.limit == 0 && model_holds(model, request.session, request.key, request.mode)) {
        give(model, request, 0);
        return;
    }
    for (int i = model->queue_length++; i > place; i--)
        model->queue[i] = model->queue[i - 1];
    model->queue[place] = request;
    grant(model, false);
    if (model_waits(model, request.session))
        model->queue[place_of(model, request.session)].began = ++model->request_count;
}

void model_withdraw(struct model *model, int session, enum model_result result)
{
    dequeue(model, place_of(model, session), result);
    grant(model, false);
}

bool model_unlock(struct model *model, struct model_request request)
{
    int *count = &model->sessions[request.session].counts[request.level][request.key][request.mode];

    if (*count == 0)
        return false;
    --*count;
    grant(model, false);
    return true;
}

bool model_release_permit(struct model *model, struct model_request request, int permit)
{
    unsigned *permits = &model->sessions[request.session].permits[request.level][request.key];

    if (!(*permits & 1U << permit))
        return false;
    *permits &= ~(1U << permit);
    grant(model, false);
    return true;
}

void model_release_level(struct model *model, int session, int level)
{
    struct model_session *owner = &model->sessions[session];

    memset(owner->counts[level], 0, sizeof owner->counts[level]);
    memset(owner->permits[level], 0, sizeof owner->permits[level]);
    grant(model, false);
}

void model_end_transaction(struct model *model, int session, bool commit)
{
    struct model_session *owner = &model->sessions[session];
    int level = owner->depth--;

    for (int key = 0; commit && level > 1 && key < MODEL_KEYS; key++) {
        owner->permits[level - 1][key] |= owner->permits[level][key];
        for (int mode = 0; mode < MODEL_MODES; mode++)
            owner->counts[level - 1][key][mode] += owner->counts[level][key][mode];
    }
    model_release_level(model, session, level);
}

void model_disconnect(struct model *model, int session)
{
    const struct model_session ended = model->sessions[session];

    model->sessions[session] = (struct model_session){0};
    for (struct model_session *child = model->sessions; child < model->sessions + MODEL_SESSIONS;
         child++) {
        if (child->is_nested && child->parent == session) {
            child->is_nested = ended.is_nested;
            child->parent = ended.parent;
            child->is_detached |= ended.is_detached;
        }
    }
    grant(model, false);
}

/* The set of sessions that have a request at one of a set of places, or wait for one that has. */
static unsigned kept_waiting(const struct model *model, unsigned places)
{
    unsigned sessions = 0;

    for (int place = 0; place < model->queue_length; place++)
        for (int session = 0; session < MODEL_SESSIONS; session++)
            if (places & 1U << place &&
                descends(model, model->queue[place].session, session, false))
                sessions |= 1U << session;
    return sessions;
}

/* Whether some of the requests that had begun by then could not be granted in any order. */
static bool is_deadlocked(const struct model *model, int began)
{
    unsigned places = 0;

    for (int place = 0; place < model->queue_length; place++)
        places |= (unsigned)(model->queue[place].began <= began) << place;
    for (int round = 0; round < model->queue_length; round++)
        for (int place = 0; place < model->queue_length; place++)
            if (available(model, model->queue[place], kept_waiting(model, places), 0) != 0)
                places &= ~(1U << place);
    return places != 0;
}

int model_victim(const struct model *model)
{
    struct model_request oldest = {.session = MODEL_NOBODY, .began = INT_MAX};

    for (int place = 0; place < model->queue_length; place++)
        if (model->queue[place].began < oldest.began &&
            is_deadlocked(model, model->queue[place].began))
            oldest = model->queue[place];
    return oldest.session;
}

/* Which permits a session takes depends on timing, and matters if it then waits for a child. */
static bool a_parent_leads_a_semaphore(const struct model *model)
{
    for (int place = 0; place < model->queue_length; place++) {
        struct model_request request = model->queue[place];

        if (request.limit == 0 || !(kept_waiting(model, ~(1U << place)) & 1U << request.session))
            continue;
        for (int later = place + 1; later < model->queue_length; later++)
            if (share_a_queue(model->queue[later], request))
                return true;
    }
    return false;
}

/* Lets each session release all it has as soon as neither it nor a descendant waits. */
static struct model drained(struct model model)
{
    for (int round = 0; round <= MODEL_SESSIONS; round++) {
        for (int session = 0; session < MODEL_SESSIONS; session++) {
            if (kept_waiting(&model, ~0U) & 1U << session)
                continue;
            memset(model.sessions[session].counts, 0, sizeof model.sessions[session].counts);
            memset(model.sessions[session].permits, 0, sizeof model.sessions[session].permits);
            grant(&model, true);
        }
    }
    return model;
}

enum model_order model_order(const struct model *model)
{
    struct model end = drained(*model);

    if (a_parent_leads_a_semaphore(model) || model_victim(&end) != MODEL_NOBODY)
        return MODEL_UNCERTAIN;
    return end.queue_length == 0 ? MODEL_IN_ORDER : MODEL_REORDERS;
}
