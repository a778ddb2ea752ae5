#include "daemon/deadlock/text.h"

#include "common/mode.h"
#include "shm/core/slot.h"
#include "shm/semaphore/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    STEP_TEXT_SIZE = 2 * PARTY_TEXT_SIZE + STEP_WANT_TEXT_SIZE + 128,
    ENDING_SIZE = 320, /* for the words between and after the steps */
};

struct deadlock_party party_in_slot(const struct table *table, uint32_t slot)
{
    struct deadlock_party party = {0};
    struct identity identity;

    if (slot_identify(table, slot, &identity)) {
        party.session = identity.session;
        party.pid = identity.pid;
        memcpy(party.label, identity.label, sizeof party.label);
    }
    return party;
}

const struct record_copy *request_in_bucket(const struct agent *agent, const struct wait *wait,
                                            struct bucket_copy *copy)
{
    bucket_peek(agent, wait->bucket, copy);
    for (size_t i = 0; i < copy->count; i++)
        if (copy->records[i].index == wait->record && copy->records[i].state == RECORD_WAITING)
            return &copy->records[i];
    return NULL;
}

const struct semaphore_copy *request_in_semaphores(const struct semaphore_bucket *copy,
                                                   const struct wait *wait,
                                                   const struct semaphore_member **request)
{
    for (size_t i = 0; i < copy->count; i++) {
        const struct semaphore_copy *semaphore = &copy->semaphores[i];

        for (size_t place = 0; place < semaphore->waiter_count; place++) {
            *request = &copy->members[semaphore->first + semaphore->holder_count + place];
            if ((*request)->index == wait->record)
                return semaphore;
        }
    }
    return NULL;
}

void step_of_wait(struct deadlock_step *step, const struct table *table, const struct wait *wait)
{
    struct semaphore_wanted wanted;
    struct record_copy request;

    *step = (struct deadlock_step){.waiter = party_in_slot(table, wait->slot)};
    if (!wait_is_for_semaphore(table, wait) && record_peek(table, wait->record, &request)) {
        step->key = request.key;
        step->wanted = request.mode;
        if (key_kind(request.key) == KEY_NAME)
            step->name_length = record_peek_name(table, &request, step->name, sizeof step->name);
    } else if (semaphore_peek_request(table, wait->record, &wanted)) {
        size_t length = key_name_length(wanted.key);

        step->key = wanted.key;
        step->limit = wanted.limit;
        step->count = wanted.count;
        step->name_length = length < sizeof step->name ? length : sizeof step->name;
        memcpy(step->name, wanted.name, step->name_length);
    }
}

static char *label_text(const struct deadlock_party *party, char out[TEXT_ESCAPED_SIZE(LABEL_SIZE)])
{
    return text_escape(out, TEXT_ESCAPED_SIZE(LABEL_SIZE), party->label,
                       strnlen(party->label, LABEL_SIZE));
}

char *party_text(const struct deadlock_party *party, char out[PARTY_TEXT_SIZE])
{
    char label[TEXT_ESCAPED_SIZE(LABEL_SIZE)];

    snprintf(out, PARTY_TEXT_SIZE, "session %" PRIu64 " (pid %" PRId32 ", \"%s\")", party->session,
             party->pid, label_text(party, label));
    return out;
}

/* The key without its kind or quotes. */
static char *bare_key_text(const struct deadlock_step *step,
                           char out[TEXT_ESCAPED_SIZE(DEADLOCK_NAME_BYTES)])
{
    if (key_kind(step->key) != KEY_NAME)
        return key_format(step->key, out);
    return text_escape(out, TEXT_ESCAPED_SIZE(DEADLOCK_NAME_BYTES), step->name, step->name_length);
}

char *step_key_text(const struct deadlock_step *step, char out[STEP_KEY_TEXT_SIZE])
{
    char key[TEXT_ESCAPED_SIZE(DEADLOCK_NAME_BYTES)];
    const char *quote = key_kind(step->key) == KEY_NAME ? "\"" : "";

    snprintf(out, STEP_KEY_TEXT_SIZE, "%s %s%s%s%s", key_kind_name(step->key), quote,
             bare_key_text(step, key), quote,
             step->name_length < key_name_length(step->key) ? "..." : "");
    return out;
}

char *step_want_text(const struct deadlock_step *step, char out[STEP_WANT_TEXT_SIZE])
{
    char key[STEP_KEY_TEXT_SIZE];

    step_key_text(step, key);
    if (step->limit == 0)
        snprintf(out, STEP_WANT_TEXT_SIZE, "%s on %s", mode_name(step->wanted), key);
    else if (step->limit == 1)
        snprintf(out, STEP_WANT_TEXT_SIZE, "the only permit of %s", key);
    else
        snprintf(out, STEP_WANT_TEXT_SIZE, "%" PRIu32 " of the %" PRIu32 " permits of %s",
                 step->count, step->limit, key);
    return out;
}

/* A holder that is not the next waiter is named in full, since no other step names it. */
static size_t step_text(const struct deadlock_step *step, char out[STEP_TEXT_SIZE])
{
    char waiter[PARTY_TEXT_SIZE];
    char holder[PARTY_TEXT_SIZE];
    char want[STEP_WANT_TEXT_SIZE];
    char nested[64] = "";

    party_text(&step->waiter, waiter);
    step_want_text(step, want);
    if (step->nested.session != 0) {
        party_text(&step->holder, holder);
        snprintf(nested, sizeof nested, " while it waits for its nested session %" PRIu64,
                 step->nested.session);
    } else {
        snprintf(holder, sizeof holder, "session %" PRIu64, step->holder.session);
    }
    if (step->limit != 0)
        return (size_t)snprintf(out, STEP_TEXT_SIZE,
                                "%s waits for %s, of which %s holds number %" PRIu32 "%s", waiter,
                                want, holder, step->permit, nested);
    return (size_t)snprintf(out, STEP_TEXT_SIZE, "%s waits for %s, which %s holds in %s%s", waiter,
                            want, holder, mode_name(step->held), nested);
}

/* What the victim must do, which depends on the hold that the cycle's last waiter waits for. */
static void advice_text(const struct deadlock_step *last, char *out, size_t size)
{
    const char *holds = last->limit != 0 ? "permits" : "locks";

    if (last->nested.session != 0)
        snprintf(out, size,
                 "must not retry until its ancestor, session %" PRIu64 ", has released its %s",
                 last->holder.session, holds);
    else
        snprintf(out, size, "must release its %s before it retries", holds);
}

void deadlock_text(const struct deadlock *deadlock, char out[REPORT_SIZE])
{
    const struct deadlock_step *last_step = &deadlock->steps[deadlock->step_count - 1];
    char step[STEP_TEXT_SIZE];
    char last[STEP_TEXT_SIZE];
    char advice[ENDING_SIZE / 2];
    size_t room = REPORT_SIZE - ENDING_SIZE - step_text(last_step, last);
    size_t used = (size_t)snprintf(out, room, "deadlock of %" PRIu32 " %s: ", deadlock->length,
                                   deadlock->length == 1 ? "waiting session" : "sessions");
    uint32_t told = 1;

    for (; told < deadlock->step_count; told++) {
        if (used + step_text(&deadlock->steps[told - 1], step) > room)
            break;
        used += (size_t)snprintf(out + used, REPORT_SIZE - used, "%s; ", step);
    }
    if (told < deadlock->length)
        used += (size_t)snprintf(out + used, REPORT_SIZE - used, "%" PRIu32 " more wait in turn; ",
                                 deadlock->length - told);
    advice_text(last_step, advice, sizeof advice);
    snprintf(out + used, REPORT_SIZE - used, "%s. Session %" PRIu64 " is the victim, and %s", last,
             deadlock->steps[0].waiter.session, advice);
}

void step_log(struct log_limit *limit, const char *event, const struct deadlock_step *step,
              const char *text)
{
    char label[TEXT_ESCAPED_SIZE(LABEL_SIZE)];
    char key[TEXT_ESCAPED_SIZE(DEADLOCK_NAME_BYTES)];
    struct log_fields fields = {
        .event = event,
        .session = step->waiter.session,
        .pid = step->waiter.pid,
        .label = label_text(&step->waiter, label),
        .key = bare_key_text(step, key),
        .mode = step->limit != 0 ? "permit" : mode_name(step->wanted),
    };

    log_event(limit, LOG_WARNING, &fields, "%s", text);
}

void deadlock_announce(struct deadlock *deadlock)
{
    static struct log_limit limit;
    char text[REPORT_SIZE];

    deadlock_log_add(deadlock);
    if (log_skips(&limit))
        return;
    deadlock_text(deadlock, text);
    step_log(&limit, "deadlock", &deadlock->steps[0], text);
}
