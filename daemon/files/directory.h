/* One of the daemon's two directories. */
#ifndef DAEMON_FILES_DIRECTORY_H
#define DAEMON_FILES_DIRECTORY_H

#include "daemon/base/problem.h"
#include "daemon/files/exclusion.h"

#include <sys/types.h>

struct directory {
    const char *path;
    const char *option; /* the one that names it, for messages */
    mode_t mode;        /* if it has to be made */
    int fd;             /* -1 at first */
    struct exclusion exclusion;
};

enum claim_result {
    CLAIM_DONE,
    CLAIM_FAILED,
    CLAIM_TAKEN, /* by another daemon */
};

/*
 * Makes, opens and locks what is now at the path, unless that is what it has already. The other
 * directory may be the same one.
 */
enum claim_result directory_claim(struct directory *directory, const struct directory *other,
                                  struct problem *problem);

void directory_release(struct directory *directory);

/* Opens one of its files for reading and writing. A descriptor, or a negative errno. */
int directory_open(const struct directory *directory, const char *name);

/* Makes an empty file, under a temporary name until directory_commit. As directory_open. */
int directory_draft(const struct directory *directory, const char *name);
int directory_commit(const struct directory *directory, const char *name); /* 0 or -errno */
void directory_discard(const struct directory *directory, const char *name);

/* Whether the path of a file still leads to fd or, if that is -1, to anything. */
bool directory_has(const struct directory *directory, const char *name, int fd);

/* Describes the failure of an action, such as "open", on a file. Returns false. */
bool directory_problem(const struct directory *directory, const char *action, const char *name,
                       int error, struct problem *problem);

#endif
