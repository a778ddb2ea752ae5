#include "process/sentinel.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SENTINEL_NAME "hf-sentinel"

/* Every message is one byte. A report is a signal's number, and a question and its answer are 0. */
static bool send_byte(int fd, unsigned char byte)
{
    return send(fd, &byte, 1, MSG_NOSIGNAL) == 1;
}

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

static _Noreturn void watch(int socket_fd, const sigset_t *signals)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.events = POLLIN}};

    /* It must keep no lock and no pipe open. */
    dup2(socket_fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    fds[1].fd = signalfd(-1, signals, SFD_NONBLOCK);
    while (fds[1].fd >= 0) {
        struct signalfd_siginfo info;
        char question;

        if (poll(fds, 2, -1) < 0)
            continue;
        while (read(fds[1].fd, &info, sizeof info) > 0)
            send_byte(STDIN_FILENO, (unsigned char)info.ssi_signo);
        if (fds[0].revents != 0 &&
            (read(STDIN_FILENO, &question, 1) != 1 || !send_byte(STDIN_FILENO, 0)))
            break;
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

    if (!send_byte(sentinel->fd, 0))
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
