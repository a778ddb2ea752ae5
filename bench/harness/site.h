/* A temporary directory, with at most one server that lives in it. */
#ifndef BENCH_HARNESS_SITE_H
#define BENCH_HARNESS_SITE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    SITE_PATH_SIZE = 88 /* leaves room for a socket's name in a sockaddr_un */
};

/* All zero until it is created. */
struct site {
    char directory[SITE_PATH_SIZE];
    uid_t uid; /* if not 0, its programs run as this user and group */
    gid_t gid;
    pid_t server;
};

/* Prints a line on stderr, after the program's name. */
void bench_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* From now on, signals that would end the process make bench_interruption return their number. */
void bench_defer_signals(void);
int bench_interruption(void);

/* Undoes that, and dies of the signal if one came. */
void bench_resume_signals(void);

/* A child that gets death_signal when its parent dies, and handles no signals. As fork returns. */
pid_t bench_fork(int death_signal);

/* Each returns false after saying what failed. */

/* Makes the directory in $TMPDIR, else in parent or, for NULL, in memory. */
bool site_create(struct site *site, const char *parent);

/* Runs a program to its end. Its output is shown only if it fails. */
bool site_run(struct site *site, const char *const *argv);

/* Starts a server that SIGINT stops, and waits until answers(address). */
bool site_serve(struct site *site, const char *const *argv, bool (*answers)(const char *address),
                const char *address);

/* Stops the server, if there is one. */
void site_stop(struct site *site);

/* That, and removes the directory, if there is one. */
void site_destroy(struct site *site);

#endif
