/* Reads a file that a user has named, which may be a pipe. */
#ifndef DAEMON_BASE_SMALL_FILE_H
#define DAEMON_BASE_SMALL_FILE_H

#include <sys/types.h>

/* Reads up to room bytes. Returns how many, or a negative errno. */
ssize_t small_file_read(const char *path, char *text, size_t room);

#endif
