#include "cluster/deadlock/describe.h"

#include "common/mode.h"
#include "daemon/deadlock/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    HOST_TEXT_SIZE = TEXT_ESCAPED_SIZE(HOST_NAME_SIZE) + 16,
    CLAUSE_SIZE = 880, /* a longer one is cut, so that the first and the last always fit */
    ENDING_SIZE = 192, /* for the words between and after the clauses */
};

struct telling {
    const struct merged *merged;
    const struct mixed_knot *knot;
    const struct cluster_source *source;
};

void describe_request(const struct request_origin *origin, struct deadlock_step *out)
{
    const struct report_queue *queue = origin->queue;

    *out = (struct deadlock_step){
        .waiter = origin->report->sessions.at[origin->request->session].party,
        .key = queue->key,
        .limit = origin->request->limit,
        .count = origin->request->count,
        .wanted = origin->request->mode,
        .name_length =
            queue->name_length < DEADLOCK_NAME_BYTES ? queue->name_length : DEADLOCK_NAME_BYTES,
    };
    memcpy(out->name, queue->name, out->name_length);
}

static const struct request_origin *waiter_at(const struct telling *telling, uint32_t step)
{
    return &telling->merged->request_origins.at[telling->knot->cycle[step].request];
}

static char *host_text(const struct telling *telling, uint64_t incarnation,
                       char out[HOST_TEXT_SIZE])
{
    const char *name = telling->source->host_name(incarnation, telling->source->argument);
    char escaped[TEXT_ESCAPED_SIZE(HOST_NAME_SIZE)];

    if (name == NULL)
        snprintf(out, HOST_TEXT_SIZE, "%s",
                 incarnation == waiter_at(telling, 0)->incarnation ? "this host"
                 : incarnation == 0                                ? "another program"
                                                                   : "a host that has left");
    else
        snprintf(out, HOST_TEXT_SIZE, "host \"%s\"",
                 text_escape(escaped, sizeof escaped, name, strlen(name)));
    return out;
}

static void write_holder(FILE *out, const struct telling *telling, struct mixed_step step)
{
    const struct hold_origin *origin = &telling->merged->hold_origins.at[step.hold];
    const struct request_origin *next = &telling->merged->request_origins.at[step.next];
    const struct report_session *sessions = origin->report->sessions.at;
    const struct report_hold *hold = origin->hold;
    bool is_nested = next->request->session != hold->session;
    char holder[PARTY_TEXT_SIZE];
    char host[HOST_TEXT_SIZE];

    /* A holder that is not the next waiter is named in full, since no other clause names it. */
    if (is_nested)
        party_text(&sessions[hold->session].party, holder);
    else
        snprintf(holder, sizeof holder, "session %" PRIu64, sessions[hold->session].party.session);
    host_text(telling, origin->report->incarnation, host);
    if (hold->count != 0)
        fprintf(out, ", of which %s on %s holds number %" PRIu32, holder, host, hold->permit);
    else
        fprintf(out, ", which %s on %s %s in %s", holder, host,
                hold->kind == HOLD_AWAITED ? "is about to take" : "holds", mode_name(hold->mode));
    if (is_nested)
        fprintf(out, " while it waits for its nested session %" PRIu64,
                sessions[next->request->session].party.session);
}

/* Tells the steps from a session's up to end. Those after the first are of entries in etcd. */
static size_t clause_text(const struct telling *telling, uint32_t first, uint32_t end,
                          char text[CLAUSE_SIZE])
{
    FILE *out = fmemopen(text, CLAUSE_SIZE, "w");
    struct deadlock_step step;
    char waiter[PARTY_TEXT_SIZE];
    char want[STEP_WANT_TEXT_SIZE];
    char host[HOST_TEXT_SIZE];

    text[0] = '\0';
    if (out == NULL)
        return 0;
    describe_request(waiter_at(telling, first), &step);
    fprintf(out, "%s on %s waits for %s", party_text(&step.waiter, waiter),
            host_text(telling, waiter_at(telling, first)->incarnation, host),
            step_want_text(&step, want));
    /* The first entry is that of the waiter's own host. */
    if (end - first > 2)
        fprintf(out, " behind a request of %s",
                host_text(telling, waiter_at(telling, end - 1)->incarnation, host));
    write_holder(out, telling, telling->knot->cycle[end - 1]);
    fclose(out);
    if (strnlen(text, CLAUSE_SIZE) >= CLAUSE_SIZE - 1) {
        size_t length = CLAUSE_SIZE - sizeof "...";

        while (((unsigned char)text[length] & 0xc0) == 0x80) /* inside a character */
            length--;
        memcpy(text + length, "...", sizeof "...");
    }
    return strlen(text);
}

static uint32_t clause_end(const struct telling *telling, uint32_t first)
{
    do
        first++;
    while (first < telling->knot->cycle_length && waiter_at(telling, first)->request == NULL);
    return first;
}

static void advice_text(const struct telling *telling, char *out, size_t size)
{
    struct mixed_step last = telling->knot->cycle[telling->knot->cycle_length - 1];
    const struct hold_origin *origin = &telling->merged->hold_origins.at[last.hold];
    const char *holds = origin->hold->count != 0 ? "permits" : "locks";

    if (origin->hold->session != waiter_at(telling, 0)->request->session)
        snprintf(out, size,
                 "must not retry until its ancestor, session %" PRIu64 ", has released its %s",
                 origin->report->sessions.at[origin->hold->session].party.session, holds);
    else
        snprintf(out, size, "must release its %s before it retries", holds);
}

void describe_cycle(const struct merged *merged, const struct mixed_knot *knot,
                    const struct cluster_source *source, char out[PETITION_TEXT_SIZE])
{
    struct telling telling = {merged, knot, source};
    struct deadlock_step victim;
    char clause[CLAUSE_SIZE];
    char last[CLAUSE_SIZE];
    char advice[ENDING_SIZE / 2];
    uint32_t last_step = 0;
    uint32_t untold = 0;

    for (uint32_t i = 0; i < knot->cycle_length; i = clause_end(&telling, i), untold++)
        last_step = i;

    size_t room = PETITION_TEXT_SIZE - ENDING_SIZE -
                  clause_text(&telling, last_step, knot->cycle_length, last);
    size_t used = (size_t)snprintf(out, room, "deadlock of %" PRIu32 " %s: ", untold,
                                   untold == 1 ? "waiting session" : "sessions");

    for (uint32_t i = 0; untold > 1; i = clause_end(&telling, i), untold--) {
        if (used + clause_text(&telling, i, clause_end(&telling, i), clause) > room)
            break;
        used += (size_t)snprintf(out + used, PETITION_TEXT_SIZE - used, "%s; ", clause);
    }
    if (untold > 1)
        used += (size_t)snprintf(out + used, PETITION_TEXT_SIZE - used,
                                 "%" PRIu32 " more wait in turn; ", untold - 1);
    describe_request(waiter_at(&telling, 0), &victim);
    advice_text(&telling, advice, sizeof advice);
    snprintf(out + used, PETITION_TEXT_SIZE - used,
             "%s. Session %" PRIu64 " on this host is the victim, and %s", last,
             victim.waiter.session, advice);
}
