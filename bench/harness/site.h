/* A temporary directory, with at most one server that lives in it. */
#ifndef BENCH_HARNESS_SITE_H
#define BENCH_HARNESS_SITE_H

#include "process/temporary.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* All zero until it is created. */
struct site {
    char directory[TEMPORARY_PATH_SIZE];
    uid_t uid; /* if not 0, its programs run as this user and group */
    gid_t gid;
    pid_t server;
};

/* From now on, signals that would end the process make bench_interruption return their number. */
void bench_defer_signals(void);
int bench_interruption(void);

/* Undoes that, and dies of the signal if one came. */
void bench_resume_signals(void);

/* As spawn_fork, but it also says why it failed. */
pid_t bench_fork(int death_signal);

/* Each returns false after saying what failed. */

/* Makes the directory in $TMPDIR, else in parent or, for NULL, in memory. */
bool site_create(struct site *site, const char *parent);

/* Runs a program to its end. Its output is shown only if it fails. */
bool site_run(struct site *site, const char *const *argv);

/* Starts a server that SIGINT stops, and waits until answers(address). */
bool site_serve(struct site *site, const char *const *argv, bool (*answers)(const char *address),
                const char *address);

/* The same for a private holdfastd, with one setting or NULL. It waits until the socket exists. */
bool site_serve_holdfast(struct site *site, const char *setting, const char *socket);

/* Stops the server, if there is one. */
void site_stop(struct site *site);

/* That, and removes the directory, if there is one. */
void site_destroy(struct site *site);

#endif
