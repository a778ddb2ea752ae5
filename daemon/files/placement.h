/*
 * Warns, in the log and in holdfast status, when the runtime directory is a bad place for the
 * table: on a disk, low on space, or due to be removed at logout.
 */
#ifndef DAEMON_FILES_PLACEMENT_H
#define DAEMON_FILES_PLACEMENT_H

enum {
    PLACEMENT_INTERVAL_S = 30, /* between checks, while no query prompts one */
};

/*
 * Makes the first check. Both paths must last. linger_file is NULL unless a logout removes the
 * directory while that file is missing.
 */
void placement_init(const char *runtime_dir, const char *linger_file);

/* Raises and withdraws the warnings. Any thread may call it, after placement_init. */
void placement_check(void);

#endif
