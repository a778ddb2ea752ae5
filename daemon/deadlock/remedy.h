/* What a scan does to the table: it makes victims, and moves waiters. */
#ifndef DAEMON_DEADLOCK_REMEDY_H
#define DAEMON_DEADLOCK_REMEDY_H

#include "daemon/deadlock/capture.h"
#include "daemon/deadlock/outcome.h"
#include "daemon/deadlock/recent.h"

enum {
    /*
     * A scan ends once it has broken cycles of this many steps for each waiter, so that the thread
     * can handle notices or stop. Only long cycles that share most of their waiters come to that.
     */
    STEPS_PER_WAITER = 16
};

/* Ends a wait with HF_DEADLOCK and announces the deadlock. False if it could not end the wait. */
bool remedy_break(struct capture *capture, const struct wait *victim, struct deadlock *deadlock,
                  const char *report);

/* A planned move, in terms of the table. */
struct remedy_move {
    const struct wait *wait, *ahead_of;
    uint32_t queue;
};

/* Makes a plan's moves, which look_up translates. Sets *resolved if any succeeds. */
enum scan_result
remedy_reorder(struct capture *capture, const struct waitgraph_move *moves, uint32_t count,
               struct remedy_move (*look_up)(const void *arg, const struct waitgraph_move *move),
               const void *arg, bool *resolved);

#endif
