/*
 * The file by which a host notices that etcd has gone back while it was not looking. Its one line
 * is a value as in format.h, with the greatest sum of offset and revision that the host has seen:
 *
 *   v=1 highest=12345
 */
#ifndef CLUSTER_KEEPER_STATE_FILE_H
#define CLUSTER_KEEPER_STATE_FILE_H

#include "daemon/base/problem.h"

#define STATE_FILE_NAME "revision"

struct state_file;

/* Reads the file, or gives 0 if there is none, and checks that it can be written. */
struct state_file *state_file_open(const char *directory, int64_t *highest,
                                   struct problem *problem);

/*
 * Starts to replace the file, on a thread, so that a slow disk delays no heartbeat. False, having
 * done nothing, if the last write began less than a second ago or has not ended.
 */
bool state_file_save(struct state_file *file, int64_t highest, int64_t now_ns);

/* Replaces the file, and returns once that is on the disk. */
void state_file_flush(struct state_file *file, int64_t highest);

/* NULL is fine. */
void state_file_close(struct state_file *file);

#endif
