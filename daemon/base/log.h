/*
 * The daemon's log: structured entries when stderr is the journal, plain lines on stderr elsewhere.
 * Any thread may log. Pass users' bytes through text_escape first.
 */
#ifndef DAEMON_BASE_LOG_H
#define DAEMON_BASE_LOG_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <syslog.h> /* LOG_ERR, LOG_WARNING, LOG_NOTICE and LOG_INFO */

enum {
    LOG_TEXT_MAX = 8192, /* a longer message is cut */
    LOG_BURST = 10,      /* messages that one limit lets through ... */
    LOG_INTERVAL_S = 10, /* ... in this time */
};

/* The rate limit of one kind of message. Start with all zero, as a static does. */
struct log_limit {
    _Atomic int64_t since_s;
    _Atomic uint32_t count;
    _Atomic uint32_t dropped;
};

/* The journal's HOLDFAST_* fields. Those that are zero or NULL are left out. */
struct log_fields {
    const char *event; /* a constant word, such as "deadlock" or "long-wait" */
    uint64_t session;
    int32_t pid;
    const char *label;
    const char *key;
    const char *mode;
};

/* For a program other than holdfastd, before log_init. The name is a constant. */
void log_set_program(const char *name);

/* Chooses the destination. Messages less urgent than least_priority are dropped. */
void log_init(int least_priority);

/* Gives the last messages a moment to get out. */
void log_deinit(void);

void log_message(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* limit and fields may be NULL. The first message after dropped ones says how many there were. */
void log_event(struct log_limit *limit, int priority, const struct log_fields *fields,
               const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Whether the limit would drop a message now, which then counts as dropped. Saves composing it. */
bool log_skips(struct log_limit *limit);

/* For event_set_log_callback. */
void log_for_libevent(int severity, const char *text);

#endif
