/*
 * The calls of libsystemd that the daemon makes. After configure --without-systemd they give the
 * answers that the real ones give where no service manager runs.
 */
#ifndef DAEMON_BASE_SYSTEMD_H
#define DAEMON_BASE_SYSTEMD_H

#ifdef HAVE_LIBSYSTEMD

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>

#define HAS_SYSTEMD true

#else

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define HAS_SYSTEMD false
#define SD_LISTEN_FDS_START 3

static inline int sd_does_nothing(int first, ...)
{
    (void)first;
    return 0;
}

#define sd_notify sd_does_nothing
#define sd_notifyf sd_does_nothing
#define sd_watchdog_enabled sd_does_nothing
#define sd_is_socket_unix sd_does_nothing
#define sd_journal_print sd_does_nothing
#define sd_journal_sendv(fields, count) sd_does_nothing(count, fields)

/* Ignoring a socket that was passed would make the daemon replace it with its own. */
static inline int sd_listen_fds(int unset_environment)
{
    const char *pid = getenv("LISTEN_PID");

    (void)unset_environment;
    return pid != NULL && strtol(pid, NULL, 10) == getpid() ? -ENOTSUP : 0;
}

#endif

#endif
