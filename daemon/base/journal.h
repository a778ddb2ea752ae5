/*
 * Entries for the journal. sd_journal_sendv blocks for as long as journald does not read, so a
 * thread of its own makes that call, and the reaping of dead sessions never waits for it.
 */
#ifndef DAEMON_BASE_JOURNAL_H
#define DAEMON_BASE_JOURNAL_H

#include <stdbool.h>

enum {
    JOURNAL_BACKLOG_MAX = 256, /* entries; further ones are lost, and counted */
    JOURNAL_DRAIN_S = 1,
};

/*
 * Starts the thread if standard error is the journal, and says whether it runs. It gives fallback
 * the message of each entry that the journal refuses. Call it before any other thread exists.
 */
bool journal_start(void (*fallback)(const char *message));

/* Copies an entry: count texts of the form NAME=value, of which the first is MESSAGE. */
void journal_send(const char *const *fields, int count);

/* Waits until all has been sent, for JOURNAL_DRAIN_S at most. */
void journal_drain(void);

#endif
