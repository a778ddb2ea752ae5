/* Child processes that do not outlive their parent. */
#ifndef PROCESS_SPAWN_H
#define PROCESS_SPAWN_H

#include <sys/types.h>

/*
 * As fork. The child gets death_signal when the thread that forked it ends. It blocks no signal,
 * and has no handler for those that end a program from outside.
 */
pid_t spawn_fork(int death_signal);

/* For such a child that has changed its user, which makes the kernel forget the death signal. */
void spawn_follow_parent(pid_t parent, int death_signal);

/*
 * In such a child: runs argv, looked up in PATH, with its output going to output_fd. It gets a
 * process group of its own, so that a terminal's interrupt reaches only the parent, which can then
 * stop things in order. If the program cannot be run, that is its output, and its status is 127.
 */
_Noreturn void spawn_exec(const char *const *argv, int output_fd);

#endif
