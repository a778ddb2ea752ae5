/* The calls of shm/lock/wait.h, for a wait that may be for a lock or for a semaphore. */
#ifndef DAEMON_DEADLOCK_ANY_WAIT_H
#define DAEMON_DEADLOCK_ANY_WAIT_H

#include "shm/semaphore/wait.h"

static inline bool any_wait_continues(const struct table *table, const struct wait *wait)
{
    return wait_is_for_semaphore(table, wait) ? semaphore_wait_continues(table, wait)
                                              : wait_continues(table, wait);
}

static inline enum wait_change any_wait_break(const struct agent *agent, const struct wait *wait,
                                              const char *report)
{
    return wait_is_for_semaphore(agent->table, wait) ? semaphore_wait_break(agent, wait, report)
                                                     : wait_break(agent, wait, report);
}

static inline enum wait_change any_wait_move(const struct agent *agent, const struct wait *wait,
                                             const struct wait *ahead_of)
{
    return wait_is_for_semaphore(agent->table, wait) ? semaphore_wait_move(agent, wait, ahead_of)
                                                     : wait_move(agent, wait, ahead_of);
}

#endif
