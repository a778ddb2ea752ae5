#include "daemon/manager/departure.h"

#include "common/text.h"
#include "daemon/base/log.h"
#include "shm/core/liveness.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Some 3,000 locks, or half as many robust ones, in under a millisecond. */
    FIRST_SLICE_WORK = 80000
};

static bool slot_is_left(const struct table *table, uint32_t slot)
{
    /* Pairs with the release by which a session leaves. */
    return ACQUIRE(table->slots[slot].state) == SLOT_LEFT;
}

/* An error counts as a lock: only a sure verdict ends a session. */
static bool is_locked(const struct departure *departure, const struct agent *agent,
                      enum liveness_byte byte)
{
    return liveness_is_locked(agent->liveness.fd, departure->session, byte) != 0;
}

/* A session that cannot run gets no new descriptor, so a no is final. */
static bool is_kept(struct departure *departure, const struct agent *agent)
{
    departure->may_keep =
        departure->may_keep && !departure->has_left && is_locked(departure, agent, LIVENESS_KEEPS);
    return departure->may_keep;
}

static void log_no_room(const struct registry *registry, uint32_t slot)
{
    static struct log_limit limit;
    struct identity who = {0};
    char label[TEXT_ESCAPED_SIZE(LABEL_SIZE)];

    registry_get(registry, slot, &who);
    text_escape(label, sizeof label, who.label, strlen(who.label));
    log_event(&limit, LOG_WARNING,
              &(struct log_fields){
                  .event = "no-room", .session = who.session, .pid = who.pid, .label = label},
              "session %" PRIu64 " (pid %" PRId32 ", \"%s\") died, but there is no room to mark "
              "its keys abandoned, so they stay locked; clear abandoned keys, or make room in the "
              "runtime directory",
              who.session, who.pid, label);
}

/* Gives a dead session a slice of reap_holds, or of reap_holds_early. */
static enum reap_result release(struct departure *departure, struct reap_workspace *workspace,
                                const struct registry *registry)
{
    struct slice slice = {.least_work = FIRST_SLICE_WORK};

    if (departure->result == REAP_UNFINISHED || departure->lacks_room)
        slice = slice_begin();
    departure->result =
        departure->stage == STAGE_ENDED
            ? reap_holds_early(workspace, departure->slot, &departure->progress, &slice)
            : reap_holds(workspace, departure->slot, &departure->progress, &slice);
    departure->work += slice.work;
    if (departure->result != REAP_UNFINISHED)
        departure->lacks_room = departure->result == REAP_NO_ROOM;
    if (departure->result == REAP_NO_ROOM)
        log_no_room(registry, departure->slot);
    return departure->result;
}

/* A table that disagrees about who has a slot is damaged. Nothing is reaped in a retired one. */
static bool may_reap(const struct departure *departure, const struct table *table)
{
    const struct slot *shared = &table->slots[departure->slot];

    if (GET(shared->session) != departure->session || GET(shared->state) == SLOT_FREE)
        table_retire(table, RETIRED_INCONSISTENT);
    return !table_is_retired(table);
}

bool departure_advance(struct departure *departure, struct reap_workspace *workspace,
                       const struct registry *registry)
{
    const struct agent *agent = workspace->agent;

    if (!may_reap(departure, agent->table))
        return false;
    if (departure->stage == STAGE_RUNNING) {
        if (!slot_is_left(agent->table, departure->slot) &&
            is_locked(departure, agent, LIVENESS_RUNS))
            return false;
        departure->has_left = slot_is_left(agent->table, departure->slot);
        departure->stage = STAGE_ENDED;
    }
    if (departure->stage == STAGE_ENDED) {
        if (reap_waits(workspace, departure->slot, &departure->progress) != REAP_DONE) {
            if (!is_kept(departure, agent))
                release(departure, workspace, registry);
            return false;
        }
        departure->stage = STAGE_KEPT;
        departure->progress = (struct reap_progress){0};
    }
    if (departure->stage == STAGE_KEPT) {
        if (is_kept(departure, agent))
            return false;
        departure->stage = STAGE_RELEASE;
    }
    return release(departure, workspace, registry) == REAP_DONE;
}
