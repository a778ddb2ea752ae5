#include "cluster/deadlock/search.h"

#include "cluster/deadlock/describe.h"

enum {
    /* Bounds a search in which many deadlocks share a long path. The next search goes on. */
    STEPS_PER_REQUEST = 64
};

struct round {
    const struct search *before;
    struct search after;
    const struct search_input *input;
    const struct search_actions *actions;
    struct merged merged;
    uint64_t steps;
    bool is_involved; /* a wait of this host is in a deadlock */
    bool has_dead;    /* and that of a session that has died */
    bool failed;
};

static int compare_suspicions(const void *left, const void *right)
{
    uint64_t a = ((const struct suspicion *)left)->fingerprint;
    uint64_t b = ((const struct suspicion *)right)->fingerprint;

    return (a > b) - (a < b);
}

static const struct request_origin *origin_of(const struct round *round, uint32_t request)
{
    return &round->merged.request_origins.at[request];
}

static uint64_t hash_request(const struct request_origin *origin, uint64_t seed)
{
    uint64_t facts[4] = {origin->incarnation, (uint64_t)origin->revision};

    if (origin->request != NULL) {
        facts[2] = origin->report->sessions.at[origin->request->session].party.session;
        facts[3] = origin->request->serial;
    }
    return hash_bytes(facts, sizeof facts, seed);
}

/* The same for the same waits and holds, wherever they stand in the graph. */
static uint64_t fingerprint(const struct round *round, const struct mixed_knot *knot)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < knot->step_count; i++) {
        struct mixed_step step = knot->steps[i];
        const struct hold_origin *origin = &round->merged.hold_origins.at[step.hold];
        uint64_t facts[4] = {0};

        if (origin->hold != NULL) {
            facts[0] = origin->report->sessions.at[origin->hold->session].party.session;
            facts[1] = origin->hold->mode;
            facts[2] = origin->hold->permit;
            facts[3] = origin->hold->count;
        }
        sum += hash_request(
            origin_of(round, step.request),
            hash_request(origin_of(round, step.next), hash_bytes(facts, sizeof facts, 0)));
    }
    return sum;
}

static bool is_answered(const struct round *round, const struct mixed_knot *knot, int64_t question)
{
    const struct search_input *input = round->input;

    for (uint32_t i = 0; i < knot->request_count; i++) {
        const struct report *report = origin_of(round, knot->requests[i])->report;

        if (report != input->own &&
            (report == NULL ? input->stored_question
                            : report_answer_to(report, input->own->incarnation)) < question)
            return false;
    }
    return true;
}

static void consider_victim(struct round *round, const struct mixed_knot *knot)
{
    const struct search *before = round->before;
    struct suspicion suspicion = {fingerprint(round, knot), round->input->now_ns};
    const struct suspicion *earlier_one = NULL;
    char text[PETITION_TEXT_SIZE];

    if (before->suspicions.count > 0)
        earlier_one = bsearch(&suspicion, before->suspicions.at, before->suspicions.count,
                              sizeof suspicion, compare_suspicions);
    if (earlier_one != NULL && is_answered(round, knot, earlier_one->question)) {
        describe_cycle(&round->merged, knot, round->input->source, text);
        round->actions->fail(origin_of(round, knot->requests[0]), text, round->actions->argument);
        return;
    }
    if (earlier_one != NULL)
        suspicion = *earlier_one;
    ARRAY_ADD(round->after.suspicions, &round->failed, suspicion);
    if (suspicion.question > round->input->own->question)
        round->input->own->question = suspicion.question;
}

static uint32_t resolve(const struct mixed_knot *knot, void *argument)
{
    struct round *round = argument;
    const struct request_origin *victim = origin_of(round, knot->requests[0]);

    /* With no petition in it, it is all on one host, whose holdfastd resolves it. */
    if (!origin_is_petition(victim))
        return knot->requests[0];
    round->steps += knot->step_count;
    for (uint32_t i = 0; i < knot->request_count; i++) {
        const struct request_origin *origin = origin_of(round, knot->requests[i]);

        if (origin->report != round->input->own)
            continue;
        round->is_involved = true;
        if (!round->actions->is_alive(origin, round->actions->argument)) {
            round->has_dead = true;
            return knot->requests[i];
        }
    }
    if (victim->report == round->input->own)
        consider_victim(round, knot);
    return round->steps <= (uint64_t)STEPS_PER_REQUEST * round->merged.requests.count
               ? knot->requests[0]
               : WAITGRAPH_NONE;
}

/* A wait of the dead must not be confirmed, so the answers wait until it has been reaped. */
static void answer_questions(const struct round *round)
{
    const struct search_input *input = round->input;

    for (uint32_t i = 0; i < input->report_count && round->is_involved && !round->has_dead; i++) {
        struct report_answer answer = {input->reports[i]->incarnation, input->reports[i]->question};

        if (input->reports[i] != input->own && answer.question != 0)
            ARRAY_ADD(input->own->answers, &input->own->failed, answer);
    }
}

/* A move makes nobody fail, so it needs no second round. Each host makes those in its own queues.
 */
static void reorder(const struct round *round, struct mixed_space *space)
{
    const struct waitgraph_move *moves;
    uint32_t count = mixed_plan(space, &moves);
    const struct report_queue *failed_queue = NULL;

    for (uint32_t i = 0; i < count; i++) {
        const struct request_origin *waiter = origin_of(round, moves[i].waiter);

        if (waiter->report == round->input->own && waiter->queue != failed_queue &&
            !round->actions->move(waiter, origin_of(round, moves[i].ahead_of),
                                  round->actions->argument))
            failed_queue = waiter->queue;
    }
}

bool search_run(struct search *search, const struct search_input *input,
                const struct search_actions *actions)
{
    struct mixed_space *space = search->space != NULL ? search->space : mixed_space_new();
    struct round round = {
        .before = search, .after.space = space, .input = input, .actions = actions};

    merge_reports(&round.merged, input->reports, input->report_count, input->source);
    round.failed =
        space == NULL || round.merged.failed || !mixed_reduce(space, &round.merged.graph);
    if (!round.failed && mixed_is_deadlocked(space)) {
        mixed_find_victims(space, resolve, &round);
        answer_questions(&round);
        /* Deadlocks that are about to end must not keep the other cycles from being reordered. */
        round.failed |= !mixed_reduce(space, &round.merged.graph);
    }
    if (!round.failed && !mixed_is_deadlocked(space))
        reorder(&round, space);
    merged_clear(&round.merged);
    ARRAY_SORT(round.after.suspicions, compare_suspicions);
    free(search->suspicions.at);
    *search = round.after;
    return !round.failed;
}

void search_clear(struct search *search)
{
    mixed_space_free(search->space);
    free(search->suspicions.at);
    *search = (struct search){0};
}
