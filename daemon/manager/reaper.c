#include "daemon/manager/reaper.h"

#include "daemon/base/descriptor.h"
#include "daemon/manager/departure.h"
#include "daemon/manager/poll_plan.h"
#include "shm/core/futex.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* A killed process drops its liveness lock within some 25 us of its connection's end. */
#define FIRST_PAUSE_NS INT64_C(20000)
#define BLOCKED_PAUSE_NS (100 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS SECOND_NS

enum {
    /* Asking about this many sessions takes under a millisecond, unless thousands are connected. */
    SETTLED_POLLS_MAX = 256,
};

enum source {
    SOURCE_SOCKET,
    SOURCE_PIDFD,
    SOURCE_COUNT,
};

/*
 * A session is looked at when a hint comes, and then again after growing pauses, since a hint may
 * come early. After that it is quiet. A quiet session without a connection is polled, in case no
 * hint comes.
 */
struct watch {
    struct departure departure;
    int64_t due_ns;
    int64_t pause_ns; /* before the next look */
    uint32_t place;   /* 1 + its index in reaper.active, or 0 if it is quiet */
    int fds[SOURCE_COUNT];
    bool fired[SOURCE_COUNT];
    bool is_keep_closing; /* a keep descriptor has been closed, so its lock may be about to go */
    bool is_polled;
};

struct reaper {
    const struct agent *agent;
    const struct table *table;
    struct registry *registry;
    struct reap_workspace workspace;
    int epoll_fd;
    int pidfd_limit;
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
    struct rlimit limit = {0};

    if (reaper == NULL || active == NULL || mark_store == NULL) {
        free(reaper);
        free(active);
        mark_store_free(mark_store);
        return NULL;
    }
    getrlimit(RLIMIT_NOFILE, &limit);
    reaper->agent = agent;
    reaper->table = agent->table;
    reaper->registry = registry;
    reaper->epoll_fd = epoll_fd;
    reaper->pidfd_limit = limit.rlim_cur > INT32_MAX ? INT32_MAX : (int)(limit.rlim_cur / 4);
    reaper->active = active;
    reaper->workspace = (struct reap_workspace){.agent = agent, .mark_store = mark_store};
    return reaper;
}

static void close_sources(struct watch *watch, bool only_fired)
{
    for (int source = 0; source < SOURCE_COUNT; source++) {
        if (!only_fired || watch->fired[source])
            descriptor_close(&watch->fds[source]);
    }
}

void reaper_free(struct reaper *reaper)
{
    if (reaper == NULL)
        return;
    for (uint32_t slot = 0; slot < reaper->table->slot_count; slot++) {
        if (reaper->watches[slot].departure.stage != STAGE_NONE)
            close_sources(&reaper->watches[slot], false);
    }
    mark_store_free(reaper->workspace.mark_store);
    free(reaper->active);
    free(reaper);
}

/* Makes a look due now, and the next one after pause_ns. */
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
    close_sources(watch, false);
    *watch = (struct watch){0};
}

static void add_source(struct reaper *reaper, uint32_t slot, enum source source, int fd)
{
    struct epoll_event event = {
        .events = (source == SOURCE_SOCKET ? EPOLLRDHUP : EPOLLIN) | EPOLLONESHOT,
        .data.u64 = REAPER_FIRST_TAG + (uint64_t)slot * SOURCE_COUNT + source,
    };

    if (fd >= 0 && epoll_ctl(reaper->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        descriptor_close(&fd);
    reaper->watches[slot].fds[source] = fd;
}

/* A pidfd is only a second hint, so connections come first when descriptors are scarce. */
static int open_pidfd(const struct reaper *reaper, int32_t pid)
{
    int fd = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

    if (fd >= reaper->pidfd_limit)
        descriptor_close(&fd);
    return fd;
}

void reaper_watch(struct reaper *reaper, uint32_t slot, const struct identity *who, int socket)
{
    struct watch *watch = &reaper->watches[slot];

    *watch = (struct watch){
        .departure = {.slot = slot, .session = who->session, .stage = STAGE_RUNNING}};
    add_source(reaper, slot, SOURCE_SOCKET, socket);
    add_source(reaper, slot, SOURCE_PIDFD, open_pidfd(reaper, who->pid));
    if (watch->fds[SOURCE_SOCKET] < 0)
        schedule(reaper, slot, LONGEST_PAUSE_NS);
    if (reaper->slot_end <= slot)
        reaper->slot_end = slot + 1;
}

int reaper_adopt(struct reaper *reaper)
{
    struct identity who;

    for (uint32_t slot = FIRST_DAEMON_SLOT; slot < reaper->table->slot_count; slot++) {
        if (slot == reaper->agent->index || !slot_identify(reaper->table, slot, &who))
            continue;
        if (slot >= FIRST_CLIENT_SLOT && registry_add(reaper->registry, slot, &who) < 0)
            return -ENOMEM;
        reaper_watch(reaper, slot, &who, -1);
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
    uint32_t slot = (uint32_t)((tag - REAPER_FIRST_TAG) / SOURCE_COUNT);

    if (slot >= reaper->table->slot_count || reaper->watches[slot].departure.stage == STAGE_NONE)
        return;
    reaper->watches[slot].fired[(tag - REAPER_FIRST_TAG) % SOURCE_COUNT] = true;
    schedule(reaper, slot, FIRST_PAUSE_NS);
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
    } else if (watch->departure.stage == STAGE_RUNNING) {
        /* This may be about the slot's last session, so one with a connection gets one look. */
        if (watch->fds[SOURCE_SOCKET] < 0)
            schedule(reaper, slot, FIRST_PAUSE_NS);
        else if (watch->place == 0)
            schedule(reaper, slot, LONGEST_PAUSE_NS);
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

static void plan_next_look(struct reaper *reaper, struct watch *watch)
{
    int64_t longest_ns = departure_awaits_kernel(&watch->departure) || watch->departure.lacks_room
                             ? LONGEST_PAUSE_NS
                             : BLOCKED_PAUSE_NS;
    int64_t now_ns = clock_now_ns();

    set_polled(reaper, watch,
               watch->departure.stage == STAGE_KEPT ||
                   (watch->departure.stage == STAGE_RUNNING && watch->fds[SOURCE_SOCKET] < 0));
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

/* The slot must be active. */
static void look(struct reaper *reaper, uint32_t slot)
{
    struct watch *watch = &reaper->watches[slot];
    enum stage before = watch->departure.stage;

    if (departure_advance(&watch->departure, &reaper->workspace, reaper->registry)) {
        forget(reaper, slot);
        return;
    }
    /* A session that is kept needs no second look, unless a keep descriptor has been closed. */
    if (watch->departure.stage != before)
        watch->pause_ns = watch->departure.stage == STAGE_KEPT && !watch->is_keep_closing
                              ? LONGEST_PAUSE_NS
                              : FIRST_PAUSE_NS;
    /* A descriptor that is still queued in the connection keeps its lock until this. */
    close_sources(watch, watch->departure.stage == STAGE_RUNNING);
    plan_next_look(reaper, watch);
}

static void poll_slot(struct reaper *reaper, uint32_t slot)
{
    const struct watch *watch = &reaper->watches[slot];

    if (!watch->is_polled)
        return;
    if (watch->place == 0)
        schedule(reaper, slot, LONGEST_PAUSE_NS);
    look(reaper, slot);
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
        look(reaper, (uint32_t)(least - reaper->watches));
}

void reaper_run(struct reaper *reaper)
{
    int64_t start_ns = clock_now_ns();

    /* Looks that follow a hint cannot wait. Repeated ones get one slice among them. */
    for (uint32_t i = reaper->active_count; i-- > 0;) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];

        if (watch->departure.result != REAP_UNFINISHED && watch->due_ns <= start_ns &&
            (watch->due_ns == 0 || clock_now_ns() < start_ns + SLICE_NS))
            look(reaper, reaper->active[i]);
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
    for (uint32_t i = reaper->active_count; i-- > 0;) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];
        bool is_held_up =
            watch->departure.lacks_room || reap_is_stuck(reaper->table, &watch->departure.progress);

        if (watch->departure.result != REAP_UNFINISHED && (watch->due_ns == 0 || !is_held_up))
            look(reaper, reaper->active[i]);
    }
    if (poll_plan_is_hurried(&reaper->plan) && reaper->polled_count <= SETTLED_POLLS_MAX)
        for (uint32_t slot = 0; slot < reaper->slot_end; slot++)
            poll_slot(reaper, slot);
}

bool reaper_may_free_slot(const struct reaper *reaper)
{
    for (uint32_t i = 0; i < reaper->active_count; i++) {
        const struct watch *watch = &reaper->watches[reaper->active[i]];

        if (watch->departure.result == REAP_UNFINISHED && !watch->departure.lacks_room)
            return true;
    }
    return reaper->polled_count > SETTLED_POLLS_MAX && poll_plan_is_hurried(&reaper->plan);
}
