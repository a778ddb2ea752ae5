#include "daemon/manager/reaper.h"

#include "daemon/base/descriptor.h"
#include "daemon/manager/departure.h"
#include "daemon/manager/poll_plan.h"
#include "daemon/manager/siblings.h"
#include "shm/core/futex.h"

#include <errno.h>
#include <stdlib.h>

/* A killed process drops its liveness lock within some 25 us of its connection's end. */
#define FIRST_PAUSE_NS INT64_C(20000)
#define BLOCKED_PAUSE_NS (100 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS SECOND_NS

enum {
    /* Asking about this many sessions takes under a millisecond, unless thousands are connected. */
    SETTLED_POLLS_MAX = 256,
    /* So many small sessions of a dead process are reaped in about a millisecond. */
    SIBLINGS_AT_ONCE = 128,
};

/*
 * A session is checked when a hint comes, and then again after growing pauses, since a hint may
 * come early. After that it is quiet. A quiet session without a connection is polled, in case no
 * hint comes. The first of a group of siblings stands for them all in this: see siblings.h.
 */
struct watch {
    struct departure departure;
    int64_t due_ns;
    int64_t pause_ns;     /* before the next check */
    uint32_t place;       /* 1 + its index in reaper.active, or 0 if it is quiet */
    bool is_keep_closing; /* a keep descriptor has been closed, so its lock may be about to go */
    bool is_polled;
};

struct reaper {
    const struct agent *agent;
    const struct table *table;
    struct registry *registry;
    struct reap_workspace workspace;
    struct siblings *siblings;
    uint32_t *active; /* the slots that are not quiet */
    uint32_t active_count;
    struct poll_plan plan;
    uint32_t polled_count;
    uint32_t slot_end; /* no slot from here on has been watched */
    struct watch watches[];
};

struct reaper *reaper_new(const struct agent *agent, struct registry *registry, int epoll_fd)
{
    uint32_t count = agent->table->slot_count;
    struct reaper *reaper = calloc(1, sizeof *reaper + count * sizeof(struct watch));
    uint32_t *active = calloc(count, sizeof *active);
    struct mark_store *mark_store = mark_store_new(agent);
    struct siblings *siblings = siblings_new(agent->table, epoll_fd);

    if (reaper == NULL || active == NULL || mark_store == NULL || siblings == NULL) {
        free(reaper);
        free(active);
        mark_store_free(mark_store);
        siblings_free(siblings);
        return NULL;
    }
    reaper->agent = agent;
    reaper->table = agent->table;
    reaper->registry = registry;
    reaper->siblings = siblings;
    reaper->active = active;
    reaper->workspace = (struct reap_workspace){.agent = agent, .mark_store = mark_store};
    return reaper;
}

void reaper_free(struct reaper *reaper)
{
    if (reaper == NULL)
        return;
    siblings_free(reaper->siblings);
    mark_store_free(reaper->workspace.mark_store);
    free(reaper->active);
    free(reaper);
}

/* Makes a check due now, and the next one after pause_ns. */
static void schedule(struct reaper *reaper, uint32_t slot, int64_t pause_ns)
{
    struct watch *watch = &reaper->watches[slot];

    watch->due_ns = 0;
    watch->pause_ns = pause_ns;
    if (watch->place == 0) {
        reaper->active[reaper->active_count++] = slot;
        watch->place = reaper->active_count;
    }
}

static void set_polled(struct reaper *reaper, struct watch *watch, bool is_polled)
{
    reaper->polled_count += (uint32_t)is_polled - watch->is_polled;
    watch->is_polled = is_polled;
}

/* Moves the last active slot into the gap, so walks of those go backwards. */
static void make_quiet(struct reaper *reaper, struct watch *watch)
{
    uint32_t last = reaper->active[--reaper->active_count];

    reaper->active[watch->place - 1] = last;
    reaper->watches[last].place = watch->place;
    watch->place = 0;
}

static void forget(struct reaper *reaper, uint32_t slot)
{
    struct watch *watch = &reaper->watches[slot];

    make_quiet(reaper, watch);
    set_polled(reaper, watch, false);
    registry_remove(reaper->registry, slot);
    *watch = (struct watch){0};
}

/* For a hint that may have come early. */
static void suspect(void *reaper, uint32_t slot)
{
    schedule(reaper, slot, FIRST_PAUSE_NS);
}

/* For a hint that is sure, or that is very likely about another session. */
static void check_once(void *arg, uint32_t slot)
{
    struct reaper *reaper = arg;

    if (reaper->watches[slot].place == 0)
        schedule(reaper, slot, LONGEST_PAUSE_NS);
    reaper->watches[slot].due_ns = 0;
}

bool reaper_watch(struct reaper *reaper, uint32_t slot, const struct identity *who)
{
    reaper->watches[slot] = (struct watch){
        .departure = {.slot = slot, .session = who->session, .stage = STAGE_RUNNING}};
    siblings_add(reaper->siblings, slot, slot_sibling_group(reaper->table, slot), who->pid);
    if (reaper->slot_end <= slot)
        reaper->slot_end = slot + 1;
    return !siblings_are_connected(reaper->siblings, slot);
}

void reaper_connect(struct reaper *reaper, uint32_t slot, int socket)
{
    siblings_connect(reaper->siblings, slot, socket);
    if (!siblings_are_connected(reaper->siblings, slot))
        check_once(reaper, siblings_first(reaper->siblings, slot));
    /* Those that left while there was no connection could not say so. */
    siblings_find_left(reaper->siblings, slot, check_once, reaper);
}

void reaper_suspect(struct reaper *reaper, uint32_t slot)
{
    suspect(reaper, slot);
}

int reaper_adopt(struct reaper *reaper)
{
    struct identity who;

    for (uint32_t slot = FIRST_DAEMON_SLOT; slot < reaper->table->slot_count; slot++) {
        if (slot == reaper->agent->index || !slot_identify(reaper->table, slot, &who))
            continue;
        if (slot >= FIRST_CLIENT_SLOT && registry_add(reaper->registry, slot, &who) < 0)
            return -ENOMEM;
        reaper_watch(reaper, slot, &who);
        if (siblings_first(reaper->siblings, slot) == slot || who.state != SLOT_LIVE)
            check_once(reaper, slot);
        reaper->watches[slot].departure.may_keep = true;
        /* The kernel may not yet have closed all of a killed daemon's descriptors. */
        if (slot < FIRST_CLIENT_SLOT)
            schedule(reaper, slot, FIRST_PAUSE_NS);
    }
    return 0;
}

void reaper_expect_keep(struct reaper *reaper, uint32_t slot)
{
    reaper->watches[slot].departure.may_keep = true;
}

bool reaper_sees_alive(const struct reaper *reaper, uint32_t slot)
{
    return reaper->watches[slot].departure.stage == STAGE_RUNNING;
}

void reaper_hint(struct reaper *reaper, uint64_t tag)
{
    uint32_t first = siblings_take_event(reaper->siblings, tag, check_once, reaper);

    if (first != 0)
        suspect(reaper, first);
}

/* The hint may be about an earlier session of the slot, so a connected group gets one check. */
static void link_closed(void *arg, uint32_t first)
{
    struct reaper *reaper = arg;

    if (siblings_are_connected(reaper->siblings, first))
        check_once(reaper, first);
    else
        suspect(reaper, first);
}

void reaper_hint_link(struct reaper *reaper, uint32_t slot, enum liveness_byte byte)
{
    struct watch *watch;

    if (slot >= reaper->table->slot_count)
        return;
    watch = &reaper->watches[slot];
    if (byte == LIVENESS_KEEPS) {
        watch->is_keep_closing = watch->departure.may_keep;
        if (watch->departure.may_keep &&
            (watch->departure.stage == STAGE_ENDED || watch->departure.stage == STAGE_KEPT))
            schedule(reaper, slot, FIRST_PAUSE_NS);
    } else {
        siblings_find_linked(reaper->siblings, slot, link_closed, reaper);
    }
}

void reaper_hint_close(struct reaper *reaper)
{
    if (reaper->polled_count > 0)
        poll_plan_hurry(&reaper->plan);
}

void reaper_note_cleared_marks(struct reaper *reaper)
{
    mark_store_note_clearing(reaper->workspace.mark_store);
}

static void plan_next_check(struct reaper *reaper, uint32_t slot)
{
    struct watch *watch = &reaper->watches[slot];
    int64_t longest_ns = departure_awaits_kernel(&watch->departure) || watch->departure.lacks_room
                             ? LONGEST_PAUSE_NS
                             : BLOCKED_PAUSE_NS;
    int64_t now_ns = clock_now_ns();

    set_polled(reaper, watch,
               watch->departure.stage == STAGE_KEPT ||
                   (watch->departure.stage == STAGE_RUNNING &&
                    siblings_first(reaper->siblings, slot) == slot &&
                    !siblings_are_connected(reaper->siblings, slot)));
    if (watch->departure.result == REAP_UNFINISHED) {
        watch->due_ns = now_ns;
    } else if (watch->pause_ns < longest_ns) {
        watch->due_ns = now_ns + watch->pause_ns;
        watch->pause_ns += watch->pause_ns / 2;
    } else if (departure_awaits_kernel(&watch->departure)) {
        make_quiet(reaper, watch);
    } else {
        /* On a common beat, so that many blocked sessions wake the daemon once. */
        watch->due_ns = now_ns - now_ns % longest_ns + longest_ns;
    }
}

/*
 * Takes a session that no longer runs out of its group. Returns the sibling that must be checked
 * next, or 0: after a death, and if the session stood for a group that is polled or under
 * suspicion.
 */
static uint32_t part_from_siblings(struct reaper *reaper, uint32_t slot)
{
    const struct watch *watch = &reaper->watches[slot];
    bool is_next_wanted =
        !watch->departure.has_left ||
        (siblings_first(reaper->siblings, slot) == slot &&
         (watch->pause_ns < LONGEST_PAUSE_NS || !siblings_are_connected(reaper->siblings, slot)));
    uint32_t next = siblings_remove(reaper->siblings, slot);

    return is_next_wanted ? next : 0;
}

/* The slot must be active. Returns as part_from_siblings does. */
static uint32_t check_one(struct reaper *reaper, uint32_t slot)
{
    struct watch *watch = &reaper->watches[slot];
    enum stage before = watch->departure.stage;
    bool is_free = departure_advance(&watch->departure, &reaper->workspace, reaper->registry);
    uint32_t sibling = 0;

    /* A descriptor that is still queued in the connection keeps its lock until that is closed. */
    if (watch->departure.stage == STAGE_RUNNING)
        siblings_close_spent(reaper->siblings, slot);
    else if (before == STAGE_RUNNING)
        sibling = part_from_siblings(reaper, slot);
    if (is_free) {
        forget(reaper, slot);
        return sibling;
    }
    /* A session that is kept needs no second check, unless a keep descriptor has been closed. */
    if (watch->departure.stage != before)
        watch->pause_ns = watch->departure.stage == STAGE_KEPT && !watch->is_keep_closing
                              ? LONGEST_PAUSE_NS
                              : FIRST_PAUSE_NS;
    plan_next_check(reaper, slot);
    return sibling;
}

/*
 * Checks an active session and, after a death, some of its siblings. A sibling that is active is
 * left for its turn, because the caller may be walking the active slots.
 */
static void check(struct reaper *reaper, uint32_t slot)
{
    for (unsigned count = 1; (slot = check_one(reaper, slot)) != 0; count++) {
        bool was_active = reaper->watches[slot].place != 0;

        suspect(reaper, slot);
        if (was_active || count == SIBLINGS_AT_ONCE)
            return;
    }
}

static bool has_left_unseen(const struct reaper *reaper, uint32_t slot)
{
    return reaper->watches[slot].departure.stage == STAGE_RUNNING &&
           GET(reaper->table->slots[slot].state) == SLOT_LEFT;
}

void reaper_find_left(struct reaper *reaper)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < reaper->slot_end; slot++)
        if (has_left_unseen(reaper, slot))
            check_once(reaper, slot);
}

static void poll_slot(struct reaper *reaper, uint32_t slot)
{
    if (!reaper->watches[slot].is_polled && !has_left_unseen(reaper, slot))
        return;
    check_once(reaper, slot);
    check(reaper, slot);
}

static void poll_some(struct reaper *reaper)
{
    uint32_t slot;

    if (reaper->polled_count == 0 || !poll_plan_begin(&reaper->plan, clock_now_ns()))
        return;
    while (poll_plan_next(&reaper->plan, reaper->slot_end, clock_now_ns(), &slot))
        poll_slot(reaper, slot);
}

/*
 * Of the sessions that need more slices, the one that has had least goes next. So a session is
 * held up by a bigger one for no longer than it takes itself, and not at all by one that is ahead.
 */
static void continue_reaping(struct reaper *reaper)
{
    const struct watch *least = NULL;

    for (uint32_t i = 0; i < reaper->active_count; i++) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];

        if (watch->departure.result == REAP_UNFINISHED &&
            (least == NULL || watch->departure.work < least->departure.work))
            least = watch;
    }
    if (least != NULL)
        check(reaper, (uint32_t)(least - reaper->watches));
}

void reaper_run(struct reaper *reaper)
{
    int64_t start_ns = clock_now_ns();

    /* Checks that follow a hint cannot wait. Repeated ones get one slice among them. */
    for (uint32_t i = reaper->active_count; i-- > 0;) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];

        if (watch->departure.result != REAP_UNFINISHED && watch->due_ns <= start_ns &&
            (watch->due_ns == 0 || clock_now_ns() < start_ns + SLICE_NS))
            check(reaper, reaper->active[i]);
    }
    poll_some(reaper);
    continue_reaping(reaper);
    if (mark_store_is_collecting(reaper->workspace.mark_store)) {
        struct slice slice = slice_begin();

        mark_store_collect(reaper->workspace.mark_store, &slice);
    }
}

int64_t reaper_due_ns(const struct reaper *reaper)
{
    int64_t due_ns = NO_DEADLINE;

    if (mark_store_is_collecting(reaper->workspace.mark_store))
        return clock_now_ns();
    if (reaper->polled_count > 0)
        due_ns = reaper->plan.due_ns;
    for (uint32_t i = 0; i < reaper->active_count; i++)
        due_ns = earlier(due_ns, reaper->watches[reaper->active[i]].due_ns);
    return due_ns;
}

void reaper_settle(struct reaper *reaper)
{
    if (registry_count(reaper->registry) >= reaper->table->geometry.max_sessions)
        reaper_find_left(reaper);
    for (uint32_t i = reaper->active_count; i-- > 0;) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];
        bool is_held_up =
            watch->departure.lacks_room || reap_is_stuck(reaper->table, &watch->departure.progress);

        if (watch->departure.result != REAP_UNFINISHED && (watch->due_ns == 0 || !is_held_up))
            check(reaper, reaper->active[i]);
    }
    if (poll_plan_is_hurried(&reaper->plan) && reaper->polled_count <= SETTLED_POLLS_MAX)
        for (uint32_t slot = 0; slot < reaper->slot_end; slot++)
            poll_slot(reaper, slot);
}

bool reaper_may_free_slot(const struct reaper *reaper)
{
    for (uint32_t i = 0; i < reaper->active_count; i++) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];

        if (watch->due_ns == 0 ||
            (watch->departure.result == REAP_UNFINISHED && !watch->departure.lacks_room))
            return true;
    }
    return reaper->polled_count > SETTLED_POLLS_MAX && poll_plan_is_hurried(&reaper->plan);
}
