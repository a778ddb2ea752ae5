#include "tests/support/process.h"

#include "process/spawn.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILDREN_MAX = 8192
};

/* Those not yet waited for. */
static pid_t children[CHILDREN_MAX];
static size_t child_count;

/* The letter in a stat file of /proc, or 0 if the thread has ended. */
static char thread_state(const char *path)
{
    char text[64] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 0;
    const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    if (name_end == NULL)
        return 0;
    return name_end[2];
}

bool is_asleep(pid_t pid)
{
    return thread_state(scratch_printf("/proc/%d/stat", pid)) == 'S';
}

static bool is_only_thread_awake(void)
{
    glob_t found = {0};
    size_t awake = 0;

    (void)glob("/proc/self/task/*/stat", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char state = thread_state(found.gl_pathv[i]);

        awake += state == 'R' || state == 'D';
    }
    globfree(&found);
    return awake <= 1;
}

pid_t child_fork(void)
{
    REQUIRE(child_count < CHILDREN_MAX);
    /*
     * Clang 14's sanitizers do not lock their allocator across a fork, so the child would inherit
     * any mutex that a running thread has there, and wait for it for ever.
     */
    if (SANITIZED)
        WAIT_UNTIL(is_only_thread_awake());
    (void)fflush(NULL);
    pid_t pid = spawn_fork(SIGKILL);
    REQUIRE(pid >= 0);
    if (pid > 0) {
        children[child_count++] = pid;
        return pid;
    }
    child_count = 0;
    return 0;
}

void child_disown(pid_t pid)
{
    for (size_t i = 0; i < child_count; i++)
        if (children[i] == pid)
            children[i] = children[--child_count];
}

static bool child_reports(pid_t pid, int events)
{
    siginfo_t info = {0};

    REQUIRE(waitid(P_PID, (id_t)pid, &info, events | WNOHANG | WNOWAIT) == 0);
    return info.si_pid == pid;
}

bool child_has_ended(pid_t pid)
{
    return child_reports(pid, WEXITED);
}

int child_wait(pid_t pid)
{
    int status;

    WAIT_UNTIL(child_has_ended(pid));
    REQUIRE(waitpid(pid, &status, 0) == pid);
    child_disown(pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_kill(pid_t pid)
{
    REQUIRE(pid > 0 && kill(pid, SIGKILL) == 0);
    child_wait(pid);
}

void child_stop(pid_t pid)
{
    REQUIRE(pid > 0 && kill(pid, SIGSTOP) == 0);
    WAIT_UNTIL(child_reports(pid, WSTOPPED));
}

void child_continue(pid_t pid)
{
    REQUIRE(pid > 0 && kill(pid, SIGCONT) == 0);
}

void children_kill(void)
{
    while (child_count > 0) {
        pid_t pid = children[--child_count];

        /* The test may have waited for it by itself, and then the pid is no longer ours. */
        if (waitpid(pid, NULL, WNOHANG) == 0)
            child_kill(pid);
    }
}

static void redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags | O_CLOEXEC, 0600);

    REQUIRE(opened >= 0 && dup2(opened, fd) == fd);
}

pid_t child_exec(const char *const *argv, const char *out_path, const char *err_path)
{
    /* Made here, so that the caller can read them at once. */
    close(open(out_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    close(open(err_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

    pid_t pid = child_fork();
    if (pid > 0)
        return pid;
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, out_path, O_WRONLY | O_APPEND);
    redirect(STDERR_FILENO, err_path, O_WRONLY | O_APPEND);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(127);
}

struct program *program_start(const char *const *argv)
{
    static unsigned serial;
    struct program *program = scratch_alloc(sizeof *program);

    serial++;
    program->out_path = scratch_path(scratch_printf("%d-%u.out", getpid(), serial));
    program->err_path = scratch_path(scratch_printf("%d-%u.err", getpid(), serial));
    program->pid = child_exec(argv, program->out_path, program->err_path);
    return program;
}

struct program *program_finish(struct program *program)
{
    program->status = child_wait(program->pid);
    program->out = file_read(program->out_path);
    program->err = file_read(program->err_path);
    return program;
}

static bool search_first(const char *variable, const char *directory)
{
    const char *rest = getenv(variable);

    return setenv(variable, rest != NULL ? scratch_printf("%s:%s", directory, rest) : directory,
                  1) == 0;
}

bool programs_locate(void)
{
    const char *other_build = getenv("TEST_PROGRAM_DIR"); /* such as make check-tsan's */

    return search_first("PATH", TEST_BUILD_DIR) && search_first("PATH", build_path(".libs")) &&
           (other_build == NULL || search_first("PATH", other_build)) &&
           search_first("LD_LIBRARY_PATH", build_path(".libs"));
}
