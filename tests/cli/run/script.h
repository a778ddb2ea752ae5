/* Shell scripts under holdfast run and, for comparison, under the real flock(1). */
#ifndef TESTS_CLI_RUN_SCRIPT_H
#define TESTS_CLI_RUN_SCRIPT_H

#include "tests/cli/tool.h"

enum locker {
    FLOCK,
    RUN_NAME,
    RUN_FILE,
    LOCKER_COUNT,
};

/* Goes on for as long as the file "busy" exists, so it cannot outlive the test's directory. */
#define BUSY "while [ -e busy ]; do sleep .01; done"

/* A script's step in a process of its own, which prints its pid. */
#define STEP "sh -c 'echo $$; " BUSY "'"

/*
 * Starts a daemon, enters the test's directory, makes "busy" and sets $LOCK to the locker's
 * command. Orphans become this process's children.
 */
struct daemon *stage(enum locker locker);

/* Runs a line of shell. script_start gives it a process group, whose id is its pid. */
#define SHELL(line) RUN("sh", "-c", line)
struct program *script_start(const char *line);

/* Runs "$LOCK OPTIONS k sh -c SCRIPT" in that way. The result's pid is the wrapper's. */
struct program *locked_start(const char *options, const char *script);

/* Waits until the program has printed the text. */
void await_output(const struct program *program, const char *part);

/* Waits for its first line, which is a pid. */
pid_t await_pid(const struct program *program);

/* Whether the locker can have "k" now. */
bool is_free(void);

/* Ends BUSY. */
void finish_steps(void);

#endif
