/*
 * Gives back stray pages: those of the deadlock reports and the two id windows that hold nothing.
 * A process that touches all of its mapping leaves them, as a 0.1 client does under mlockall. All
 * of this runs in the daemon.
 */
#ifndef SHM_RECOVERY_STRAY_H
#define SHM_RECOVERY_STRAY_H

#include "shm/core/table.h"

/* Zero to begin with, for each table. */
struct strays {
    uint32_t next_report; /* the slot at which the search goes on */
    bool cannot_unback;   /* the file system makes no holes */
};

/*
 * Gives back at most 16 MiB of each region. fd is the table's file. Returns true if there may be
 * more: call again after a few milliseconds, in which the clients that waited for an id get theirs.
 * With nothing to give back it costs a few lseek calls, and disturbs nobody.
 */
bool strays_give_back(struct strays *strays, const struct table *table, int fd);

#endif
