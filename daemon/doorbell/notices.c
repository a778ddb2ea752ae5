#include "daemon/doorbell/notices.h"

#include "common/mode.h"
#include "daemon/base/host_wait.h"
#include "daemon/contention/collector.h"
#include "daemon/deadlock/any_wait.h"
#include "daemon/deadlock/text.h"
#include "shm/core/annex.h"
#include "shm/core/futex.h"
#include "shm/lock/extension.h"
#include "shm/lock/nest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCKERS_NAMED = 4, /* of the holders, and again of the waiters */
    BLOCKERS_TEXT_SIZE = (BLOCKERS_NAMED + 1) * (PARTY_TEXT_SIZE + 64),
    DETAIL_SIZE = 40,
};

struct notices {
    const struct agent *agent;
    uint64_t notes_before;
    uint64_t logged_notes[UPGRADE_NOTES]; /* by serial modulo their number */
    struct logged_wait {
        struct deadlock_party waiter;
        uint64_t serial; /* 0 once it has ended */
        int64_t seen_ms; /* how long it had lasted at the last check */
        bool is_in_log;
    } * logged_waits; /* by slot */
    struct bucket_copy copy;
    struct semaphore_bucket semaphores;
    struct deadlock deadlock;
    struct log_limit wait_limit, end_limit, latch_limit;
    uint32_t logged_below; /* the slots of the waits that are in the log, and went on at the last
                              check */
};

struct notices *notices_new(const struct agent *agent)
{
    struct notices *notices = calloc(1, sizeof *notices);

    if (notices == NULL)
        return NULL;
    notices->agent = agent;
    notices->notes_before = atomic_load(&agent->table->header->upgrade_count);
    notices->logged_waits = calloc(agent->table->slot_count, sizeof *notices->logged_waits);
    if (notices->logged_waits != NULL)
        return notices;
    free(notices);
    return NULL;
}

void notices_free(struct notices *notices)
{
    if (notices == NULL)
        return;
    bucket_copy_deinit(&notices->copy);
    semaphore_bucket_deinit(&notices->semaphores);
    free(notices->logged_waits);
    free(notices);
}

static struct deadlock_party party_of_note(const struct upgrade_party *noted)
{
    struct deadlock_party party = {.session = noted->session, .pid = noted->pid};

    memcpy(party.label, noted->label, sizeof party.label - 1);
    return party;
}

/* False if the note does not describe a conflict. */
static bool step_of_note(const struct upgrade_facts *facts, unsigned waiter,
                         struct deadlock_step *step)
{
    const struct upgrade_party *asks = &facts->parties[waiter];
    const struct upgrade_party *holds = &facts->parties[1 - waiter];
    struct key key = {facts->key_lo, facts->key_hi};
    size_t length = key_name_length(key);

    if (asks->wanted > MODE_LAST || conflict_among(asks->wanted, holds->held) == 0)
        return false;
    *step = (struct deadlock_step){
        .waiter = party_of_note(asks),
        .holder = party_of_note(holds),
        .key = key,
        .wanted = asks->wanted,
        .held = mode_highest(conflict_among(asks->wanted, holds->held)),
        .name_length = length < sizeof step->name ? length : sizeof step->name,
    };
    memcpy(step->name, facts->name, step->name_length);
    return true;
}

/* A note that is still being written is skipped: its writer asks again when it is done. */
void notices_log_upgrades(struct notices *notices)
{
    const struct table *table = notices->agent->table;
    uint64_t count = atomic_load(&table->header->upgrade_count);
    struct deadlock *deadlock = &notices->deadlock;
    struct upgrade_facts facts;

    for (uint64_t age = count < UPGRADE_NOTES ? count : UPGRADE_NOTES; age > 0; age--) {
        uint64_t serial = count - age + 1;
        uint64_t *logged = &notices->logged_notes[serial % UPGRADE_NOTES];

        if (serial <= notices->notes_before || *logged == serial ||
            !upgrade_note_read(table, serial, &facts))
            continue;
        *logged = serial;
        deadlock->length = deadlock->step_count = 2;
        if (step_of_note(&facts, 0, &deadlock->steps[0]) &&
            step_of_note(&facts, 1, &deadlock->steps[1]))
            deadlock_announce(deadlock);
    }
}

/* The holders that block a request, or the waiters: the first few, and how many there are. */
struct blockers {
    const char *opening;
    size_t count;
    char text[BLOCKERS_TEXT_SIZE];
};

static void add_blocker(struct blockers *blockers, const struct table *table, uint32_t slot,
                        const char *detail)
{
    if (++blockers->count > BLOCKERS_NAMED)
        return;

    struct deadlock_party party = party_in_slot(table, slot);
    size_t used = strlen(blockers->text);
    char name[PARTY_TEXT_SIZE];

    snprintf(blockers->text + used, sizeof blockers->text - used, "%s%s %s",
             blockers->count == 1 ? blockers->opening : ", ", party_text(&party, name), detail);
}

static const char *blockers_text(struct blockers *blockers)
{
    size_t used = strlen(blockers->text);

    if (blockers->count > BLOCKERS_NAMED)
        snprintf(blockers->text + used, sizeof blockers->text - used, " and %zu more",
                 blockers->count - BLOCKERS_NAMED);
    return blockers->text;
}

static void find_lock_blockers(struct notices *notices, const struct wait *wait,
                               struct blockers *holders, struct blockers *waiters)
{
    const struct record_copy *request = request_in_bucket(notices->agent, wait, &notices->copy);
    char detail[DETAIL_SIZE];

    for (size_t i = 0; request != NULL && i < notices->copy.count; i++) {
        const struct record_copy *other = &notices->copy.records[i];
        bool waits = other->state == RECORD_WAITING;

        if (other->group != request->group ||
            !conflict_blocks(record_copy_contender(other), record_copy_contender(request)))
            continue;
        snprintf(detail, sizeof detail, "%s %s", waits ? "for" : "in", mode_name(other->mode));
        add_blocker(waits ? waiters : holders, notices->agent->table, other->slot, detail);
    }
}

/* A session's consecutive permits make one entry. The waiter's own are named too. */
static void find_semaphore_blockers(struct notices *notices, const struct wait *wait,
                                    struct blockers *holders, struct blockers *waiters)
{
    const struct table *table = notices->agent->table;
    const struct semaphore_member *request;
    char detail[DETAIL_SIZE];

    semaphore_peek(notices->agent, wait->bucket, &notices->semaphores);

    const struct semaphore_copy *semaphore =
        request_in_semaphores(&notices->semaphores, wait, &request);

    if (semaphore == NULL)
        return;

    const struct semaphore_member *member = &notices->semaphores.members[semaphore->first];
    const struct semaphore_member *first_waiter = member + semaphore->holder_count;

    for (; member < first_waiter && member->permit < request->limit; member++) {
        uint32_t first = member->permit;

        while (member + 1 < first_waiter && member[1].slot == member->slot &&
               member[1].permit == member->permit + 1)
            member++;
        if (member->permit == first)
            snprintf(detail, sizeof detail, "with number %" PRIu32, first);
        else
            snprintf(detail, sizeof detail, "with numbers %" PRIu32 " to %" PRIu32, first,
                     member->permit);
        add_blocker(holders, table, member->slot, detail);
    }
    for (member = first_waiter; member < request; member++) {
        snprintf(detail, sizeof detail, "for %" PRIu32, member->count);
        if (conflict_counts(RECORD_WAITING, member->is_skipped))
            add_blocker(waiters, table, member->slot, detail);
    }
}

static void log_wait(struct notices *notices, const struct wait *wait, uint64_t waited_ms)
{
    const struct table *table = notices->agent->table;
    struct blockers holders = {.opening = "; held by "};
    struct blockers waiters = {.opening = "; queued behind "};
    struct deadlock_step step;
    struct ancestor parent;
    char waiter[PARTY_TEXT_SIZE];
    char tie[64] = "";
    char want[STEP_WANT_TEXT_SIZE];
    char text[LOG_TEXT_MAX];

    if (wait_is_for_semaphore(table, wait))
        find_semaphore_blockers(notices, wait, &holders, &waiters);
    else
        find_lock_blockers(notices, wait, &holders, &waiters);
    step_of_wait(&step, table, wait);
    if (nest_parent(table, wait->slot, &parent))
        snprintf(tie, sizeof tie, ", %s session %" PRIu64 ",",
                 parent.is_detached ? "detached from" : "nested in", parent.session);
    if (!any_wait_continues(table, wait))
        return;
    snprintf(text, sizeof text, "%s%s has waited %" PRIu64 " ms for %s%s%s",
             party_text(&step.waiter, waiter), tie, waited_ms, step_want_text(&step, want),
             blockers_text(&holders), blockers_text(&waiters));
    step_log(&notices->wait_limit, "long-wait", &step, text);
}

static void log_extension_wait(struct notices *notices, const struct wait *wait, uint64_t waited_ms)
{
    const struct table *table = notices->agent->table;
    char waiter_name[PARTY_TEXT_SIZE];
    char holder_name[PARTY_TEXT_SIZE];
    struct deadlock_party waiter = party_in_slot(table, wait->slot);
    struct deadlock_party holder = party_in_slot(table, extension_owner(table, wait->extension));
    struct log_fields fields = {.event = "long-wait", .session = waiter.session, .pid = waiter.pid};

    log_event(&notices->wait_limit, LOG_WARNING, &fields,
              "%s has waited %" PRIu64 " ms for an extension lock; held by %s",
              party_text(&waiter, waiter_name), waited_ms,
              holder.session != 0 ? party_text(&holder, holder_name) : "nobody");
}

static void log_host_wait(struct notices *notices, uint32_t slot, uint64_t waited_ms)
{
    const struct table *table = notices->agent->table;
    struct deadlock_step step = {.waiter = party_in_slot(table, slot)};
    char host[TEXT_ESCAPED_SIZE(HOST_NAME_SIZE)];
    char cause[sizeof host + 64] = "this host has yet to be granted it";
    char waiter[PARTY_TEXT_SIZE];
    char want[STEP_WANT_TEXT_SIZE];
    char text[LOG_TEXT_MAX];
    struct host_wait wait;
    size_t length;

    if (!host_wait_read(table, slot, &wait))
        return;
    length = key_name_length(wait.key);
    step.key = wait.key;
    step.wanted = wait.mode;
    step.name_length = length < sizeof step.name ? length : sizeof step.name;
    memcpy(step.name, wait.name, step.name_length);
    if (wait.blocking_host[0] != '\0')
        snprintf(cause, sizeof cause, "host \"%s\" is in the way",
                 text_escape(host, sizeof host, wait.blocking_host, strlen(wait.blocking_host)));
    snprintf(text, sizeof text, "%s has waited %" PRIu64 " ms for %s; %s, see 'holdfast cluster'",
             party_text(&step.waiter, waiter), waited_ms, step_want_text(&step, want), cause);
    step_log(&notices->wait_limit, "long-wait", &step, text);
}

/* A session that was killed leaves no note of its wait's end, and nor does release 0.1. */
static void log_silent_end(struct notices *notices, struct logged_wait *logged)
{
    const struct table *table = notices->agent->table;
    char name[PARTY_TEXT_SIZE];
    struct log_fields fields = {
        .event = "long-wait-end", .session = logged->waiter.session, .pid = logged->waiter.pid};
    uint64_t serial = logged->serial;

    logged->serial = 0;
    if (logged->is_in_log && !contention_has_logged_end(table, logged->waiter.session, serial))
        log_event(&notices->end_limit, LOG_NOTICE, &fields,
                  "%s no longer waits, after at least %" PRId64 " ms",
                  party_text(&logged->waiter, name), logged->seen_ms);
}

bool notices_log_long_waits(struct notices *notices, int64_t least_ns)
{
    const struct table *table = notices->agent->table;
    uint32_t end = table_slots_used(table);
    int64_t now_ns = clock_now_ns();
    struct wait wait;

    if (end < notices->logged_below)
        end = notices->logged_below;
    notices->logged_below = 0;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < end; slot++) {
        struct logged_wait *logged = &notices->logged_waits[slot];
        bool is_long = wait_read(table, slot, &wait) && wait.since_ns <= now_ns - least_ns;

        if (logged->serial != 0 &&
            !(is_long && logged->waiter.session == wait.session && logged->serial == wait.serial))
            log_silent_end(notices, logged);
        if (!is_long)
            continue;

        uint64_t waited_ms = ((uint64_t)now_ns - (uint64_t)wait.since_ns) / MILLISECOND_NS;

        if (logged->serial == 0) {
            *logged = (struct logged_wait){party_in_slot(table, slot), wait.serial,
                                           .is_in_log = !log_skips(&notices->wait_limit)};
            if (logged->is_in_log && wait.record != 0)
                log_wait(notices, &wait, waited_ms);
            else if (logged->is_in_log && wait_is_for_host(&wait))
                log_host_wait(notices, slot, waited_ms);
            else if (logged->is_in_log)
                log_extension_wait(notices, &wait, waited_ms);
        }
        logged->seen_ms = (int64_t)waited_ms;
        if (logged->is_in_log)
            notices->logged_below = slot + 1;
    }
    return notices->logged_below != 0;
}

void notices_log_slow_latch(struct notices *notices)
{
    const struct table *table = notices->agent->table;
    uint32_t bucket = GET(table->header->slow_latch);
    char name[PARTY_TEXT_SIZE];

    if (bucket >= table_buckets_used(table))
        return;

    struct deadlock_party owner =
        party_in_slot(table, GET(*table_bucket(table, bucket)) & BUCKET_OWNER);
    struct log_fields fields = {.event = "slow-latch", .session = owner.session, .pid = owner.pid};

    if (owner.session != 0)
        log_event(&notices->latch_limit, LOG_WARNING, &fields,
                  "%s has kept the latch of bucket %" PRIu32
                  " for over a second, which delays that "
                  "bucket's keys; if the process is stopped, let it continue or kill it",
                  party_text(&owner, name), bucket);
}
