/* Ends a command, and all that it has started, before its cluster key lapses. */
#ifndef CLI_RUN_WATCHDOG_H
#define CLI_RUN_WATCHDOG_H

#include "cli/run/cluster.h"
#include "cli/run/descendants.h"

#include <time.h>

/* Times are on CLOCK_BOOTTIME, which goes on while the machine is suspended. */
struct watchdog {
    hf_session *session;
    hf_key key;
    struct margins margins;
    struct descendants descendants;
    timer_t timer;
    hf_status status;      /* of hf_fence, when the watchdog fired */
    int64_t lapse_ns;      /* as last seen before that */
    bool has_fired;        /* for good, even if the host gets in touch again */
    bool has_warned;       /* by SIGTERM */
    int64_t first_kill_ns; /* 0 before any SIGKILL */
    size_t survivors;      /* of the latest SIGKILL */
};

/* Call it before the command starts. Returns an exit code, and has said what went wrong. */
int watchdog_init(struct watchdog *watchdog, const struct job *job, hf_session *session,
                  struct margins margins);
void watchdog_deinit(struct watchdog *watchdog);

/*
 * Sends the signals that are due, to all descendants but the child spared_pid. Call it again when
 * SIGCHLD comes, which its timer sends too. It prints nothing, since a write may block for ever.
 */
void watchdog_check(struct watchdog *watchdog, pid_t spared_pid);

/* Whether the hold still stands. */
bool watchdog_vouches(const struct watchdog *watchdog);

/* Whether some processes have outlived SIGKILL for so long that it is no use to wait for them. */
bool watchdog_has_failed(const struct watchdog *watchdog);

/* Says why it fired, and what it did. */
void watchdog_report(const struct watchdog *watchdog);

#endif
