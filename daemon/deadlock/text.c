#include "daemon/deadlock/text.h"

#include "common/mode.h"
#include "shm/core/slot.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    STEP_TEXT_SIZE = 2 * PARTY_TEXT_SIZE + STEP_KEY_TEXT_SIZE + 128,
    ENDING_SIZE = 256, /* for the words between and after the steps */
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

void step_of_request(struct deadlock_step *step, const struct table *table,
                     const struct bucket_copy *copy, const struct record_copy *request)
{
    size_t length = key_name_length(request->key);

    step->waiter = party_in_slot(table, request->slot);
    step->key = request->key;
    step->wanted = request->mode;
    step->name_length = length < sizeof step->name ? length : sizeof step->name;
    if (length > 0)
        memcpy(step->name, copy->names + request->name_offset, step->name_length);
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

static size_t step_text(const struct deadlock_step *step, char out[STEP_TEXT_SIZE])
{
    char waiter[PARTY_TEXT_SIZE];
    char key[STEP_KEY_TEXT_SIZE];

    return (size_t)snprintf(out, STEP_TEXT_SIZE,
                            "%s waits for %s on %s, which session %" PRIu64 " holds in %s",
                            party_text(&step->waiter, waiter), mode_name(step->wanted),
                            step_key_text(step, key), step->holder.session, mode_name(step->held));
}

void deadlock_text(const struct deadlock *deadlock, char out[REPORT_SIZE])
{
    char step[STEP_TEXT_SIZE];
    char last[STEP_TEXT_SIZE];
    size_t room =
        REPORT_SIZE - ENDING_SIZE - step_text(&deadlock->steps[deadlock->step_count - 1], last);
    size_t used =
        (size_t)snprintf(out, room, "deadlock of %" PRIu32 " sessions: ", deadlock->length);
    uint32_t told = 1;

    for (; told < deadlock->step_count; told++) {
        if (used + step_text(&deadlock->steps[told - 1], step) > room)
            break;
        used += (size_t)snprintf(out + used, REPORT_SIZE - used, "%s; ", step);
    }
    if (told < deadlock->length)
        used += (size_t)snprintf(out + used, REPORT_SIZE - used, "%" PRIu32 " more wait in turn; ",
                                 deadlock->length - told);
    snprintf(out + used, REPORT_SIZE - used,
             "%s. Session %" PRIu64 " is the victim, and must release its locks before it retries",
             last, deadlock->steps[0].waiter.session);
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
        .mode = mode_name(step->wanted),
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
