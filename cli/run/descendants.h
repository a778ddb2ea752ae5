/*
 * The processes that a command has started, directly or not. This process adopts their orphans, so
 * neither a new session nor a double fork takes one out of its tree, which is read from /proc.
 */
#ifndef CLI_RUN_DESCENDANTS_H
#define CLI_RUN_DESCENDANTS_H

#include <stddef.h>
#include <sys/types.h>

struct process_list {
    struct process *items;
    size_t count, capacity;
};

struct descendants {
    /* Children from before the command, such as a shell leaves behind when it calls exec. */
    struct process_list strangers;
};

/* Call it before the command starts. Returns an exit code, and has said what went wrong. */
int descendants_init(struct descendants *descendants);
void descendants_deinit(struct descendants *descendants);

/*
 * Sends a signal to each of them, parents first, except to the child spared_pid (or 0). Returns how
 * many there are, with those that could not be signaled and those that nobody has reaped yet. One
 * that is born meanwhile may be missed, but 0 is exact. Signal 0 only counts.
 */
size_t descendants_signal(const struct descendants *descendants, pid_t spared_pid, int number);

#endif
