/* Temporary directories, for servers that listen on a socket there. */
#ifndef PROCESS_TEMPORARY_H
#define PROCESS_TEMPORARY_H

#include <stdbool.h>

enum {
    TEMPORARY_PATH_SIZE = 88 /* leaves room for a socket's name in a sockaddr_un */
};

/* $TMPDIR if that is an absolute path, else usual or, for NULL, a place in memory if there is one.
 */
const char *temporary_parent(const char *usual);

/* Makes parent/name.XXXXXX, for its owner alone. False with errno set, and then path is empty. */
bool temporary_create(char path[TEMPORARY_PATH_SIZE], const char *parent, const char *name);

/* Removes a file, or a directory with all that is in it. It follows no link and enters no mount. */
void tree_remove(const char *path);

#endif
