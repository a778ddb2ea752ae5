/* The stages that one session goes through, from running to the freeing of its slot. */
#ifndef DAEMON_MANAGER_DEPARTURE_H
#define DAEMON_MANAGER_DEPARTURE_H

#include "daemon/base/registry.h"
#include "shm/recovery/reap.h"

enum stage {
    STAGE_NONE,
    STAGE_RUNNING,
    STAGE_ENDED,   /* it cannot run; reap_waits is next */
    STAGE_KEPT,    /* its holds may be kept by a descriptor */
    STAGE_RELEASE, /* reap_holds is next */
};

/* Fill in the first three, and leave the rest zero. */
struct departure {
    uint32_t slot;
    uint64_t session;
    enum stage stage;
    bool may_keep; /* it may have been given a descriptor that keeps its holds */
    bool has_left; /* it disconnected, so nothing keeps its holds */

    enum reap_result result; /* of its last slice; REAP_DONE if it has had none */
    bool lacks_room;         /* its last sweep of all its chunks ended in REAP_NO_ROOM */
    uint64_t work;           /* of all its slices */
    struct reap_progress progress;
};

/* Takes a session as far as one slice goes. Says whether its slot is free. */
bool departure_advance(struct departure *departure, struct reap_workspace *workspace,
                       const struct registry *registry);

/* Whether nothing can be done until the kernel drops one of the session's liveness locks. */
static inline bool departure_awaits_kernel(const struct departure *departure)
{
    return departure->stage == STAGE_RUNNING || departure->stage == STAGE_KEPT;
}

#endif
