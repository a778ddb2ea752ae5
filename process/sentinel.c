#include "process/sentinel.h"

#include "process/sentinel_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SENTINEL_NAME "hf-sentinel"

/*
 * "pkill holdfast" and "pkill -f" must miss the sentinel, or their signal would pass for one that
 * the command has had too. The kernel shows the bytes from the first argument up to the
 * environment.
 */
static void change_name(char *const *arguments_end)
{
    char *first = program_invocation_name, *last = arguments_end[-1];
    size_t size = (size_t)(last - first) + strlen(last);

    prctl(PR_SET_NAME, SENTINEL_NAME);
    memset(first, 0, size);
    memcpy(first, SENTINEL_NAME, strnlen(SENTINEL_NAME, size));
}

/* Returns if there is no such file, or if its owner is not that of the running program. */
static void try_exec(const char *directory, const char *subdirectory)
{
    static char name[] = SENTINEL_NAME;
    char path[2 * PATH_MAX];
    struct stat own, other;

    snprintf(path, sizeof path, "%s%s/%s", directory, subdirectory, name);
    if (stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 && other.st_uid == own.st_uid)
        execve(path, (char *[]){name, NULL}, (char *[]){NULL});
}

/*
 * pidof, "killall PATH" and "start-stop-daemon --exec" choose processes by their executable, which
 * only exec changes. The program is looked for as in a build tree, as in an installed tree that has
 * been moved, and where it was installed. Returns if it is in none of these places.
 */
static void change_executable(void)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        char *directory = dirname(self);

        try_exec(directory, strcmp(basename(directory), ".libs") == 0 ? "/.." : "");
        try_exec(directory, "/../libexec/" PACKAGE_TARNAME);
    }
    try_exec(PKGLIBEXECDIR, "");
}

static _Noreturn void watch(int socket_fd, const sigset_t *signals)
{
    /* It must keep no lock and no pipe open. */
    dup2(socket_fd, SENTINEL_SOCKET_FD);
    fcntl(SENTINEL_SOCKET_FD, F_SETFD, 0); /* dup2 has done nothing if the numbers are equal */
    syscall(SYS_close_range, SENTINEL_SOCKET_FD + 1, ~0U, 0);
    /* The command starts after the first answer, and should not have to wait for the exec. */
    if (signalfd(-1, signals, SFD_NONBLOCK) == SENTINEL_SIGNAL_FD && sentinel_serve()) {
        change_executable();
        while (sentinel_serve())
            continue;
    }
    _exit(0);
}

void sentinel_start(struct sentinel *sentinel, const sigset_t *signals, char *const *arguments_end)
{
    int ends[2];
    pid_t pid;

    *sentinel = (struct sentinel){.fd = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    pid = fork();
    if (pid == 0) {
        sigset_t all;

        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        change_name(arguments_end);
        watch(ends[1], signals);
    }
    close(ends[1]);
    if (pid > 0)
        *sentinel = (struct sentinel){pid, ends[0]};
    else
        close(ends[0]);
}

/*
 * Linux signals a group's members one by one, holding its task list's lock for reading. setpgid
 * takes that lock for writing before it finds that there is no such process. So once it returns, a
 * signal that had reached one member has reached them all.
 */
static void await_group_signals(void)
{
    setpgid(INT_MAX, 0);
}

/* False if the sentinel has gone. */
static bool ask(const struct sentinel *sentinel, unsigned counts[NSIG])
{
    bool answered = false;

    if (!sentinel_send(sentinel->fd, 0))
        return false;
    while (!answered) {
        unsigned char bytes[64];
        ssize_t size;

        kill(sentinel->pid, SIGCONT); /* it may have been stopped without the wrapper */
        size = read(sentinel->fd, bytes, sizeof bytes);
        if (size == 0 || (size < 0 && errno != EINTR))
            return false;
        for (ssize_t i = 0; i < size; i++) {
            answered = answered || bytes[i] == 0;
            if (bytes[i] < NSIG)
                counts[bytes[i]]++;
        }
    }
    return true;
}

bool sentinel_collect(const struct sentinel *sentinel, unsigned counts[NSIG])
{
    bool answered;

    await_group_signals();
    answered = ask(sentinel, counts);
    await_group_signals();
    return answered;
}

void sentinel_stop(struct sentinel *sentinel)
{
    if (sentinel->pid == 0)
        return;
    kill(sentinel->pid, SIGKILL);
    waitpid(sentinel->pid, NULL, 0);
    close(sentinel->fd);
    *sentinel = (struct sentinel){.fd = -1};
}
