#include "process/relay.h"

#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    /* A command that ends later than this after a request to stop is taken to have ignored it. */
    STOPPING_MS = 10000,
};

int relay_init(struct relay *relay, const sigset_t *wanted, char *const *arguments_end)
{
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals = *wanted;

    *relay = (struct relay){0};
    sigemptyset(&relay->from_terminal);
    /* The shell must see the wrapper stop and go on with the rest of the job. */
    for (size_t i = 0; i < sizeof job_control / sizeof *job_control; i++)
        sigdelset(&signals, job_control[i]);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the status would be lost */
    sigprocmask(SIG_BLOCK, &signals, &relay->original_mask);
    relay->fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (relay->fd < 0)
        return -errno;
    sentinel_start(&relay->sentinel, &signals, arguments_end);
    return 0;
}

void relay_deinit(struct relay *relay)
{
    sentinel_stop(&relay->sentinel);
    close(relay->fd);
}

void relay_enter_child(const struct relay *relay)
{
    unsigned forgotten[NSIG] = {0};

    /* What the group got before this process was in it has to be passed on after all. */
    sentinel_collect(&relay->sentinel, forgotten);
    sigprocmask(SIG_SETMASK, &relay->original_mask, NULL);
}

static bool has_pending(const struct relay *relay)
{
    for (int number = 1; number < NSIG; number++) {
        if (relay->pending[number] > 0)
            return true;
    }
    return false;
}

static bool asks_to_stop(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

static void read_signals(struct relay *relay, pid_t command)
{
    struct signalfd_siginfo info;

    while (read(relay->fd, &info, sizeof info) > 0) {
        int number = (int)info.ssi_signo;

        if (number == SIGCHLD || (info.ssi_code <= SI_USER && (pid_t)info.ssi_pid == command))
            continue;
        relay->pending[number]++;
        if (!asks_to_stop(number))
            continue;
        relay->stopping_until_ns = clock_now_ns() + STOPPING_MS * MILLISECOND_NS;
        if (info.ssi_code == SI_KERNEL)
            sigaddset(&relay->from_terminal, number);
    }
}

void relay_wait(struct relay *relay, int timeout_ms)
{
    struct pollfd fds[] = {{.fd = relay->fd, .events = POLLIN},
                           {.fd = relay->sentinel.fd, .events = POLLIN}};

    if (!has_pending(relay))
        poll(fds, 2, timeout_ms);
}

static bool sentinel_has_report(const struct relay *relay)
{
    return poll(&(struct pollfd){.fd = relay->sentinel.fd, .events = POLLIN}, 1, 0) > 0;
}

/*
 * A signal to the group reaches the wrapper and the sentinel in either order, so a round has three
 * steps:
 *
 * 1. The wrapper reads its signals. These are the ones that this round decides on.
 * 2. It collects the sentinel's, which include those of step 1 that were for the group.
 * 3. It reads again, and so has every signal to the group that the sentinel has reported.
 *
 * A report that matches nothing was for the sentinel alone, and is dropped. A signal of step 3 that
 * matches no report waits for the next round.
 */
void relay_run(struct relay *relay, pid_t command, bool has_ended)
{
    unsigned first_read[NSIG], to_group[NSIG] = {0};
    bool in_group;

    read_signals(relay, command);
    if (!has_pending(relay) && (has_ended || !sentinel_has_report(relay)))
        return;
    for (int number = 1; number < NSIG; number++)
        first_read[number] = relay->pending[number];
    if (!sentinel_collect(&relay->sentinel, to_group))
        sentinel_stop(&relay->sentinel);
    read_signals(relay, command);

    in_group = getpgid(command) == getpgrp();
    for (int number = 1; number < NSIG; number++) {
        unsigned *pending = &relay->pending[number];
        unsigned shared = to_group[number] < *pending ? to_group[number] : *pending;
        unsigned decided = first_read[number] > shared ? first_read[number] : shared;

        /* A shell takes SIGINT to its group for Ctrl-C, whoever has sent it. */
        if (number == SIGINT && shared > 0)
            sigaddset(&relay->from_terminal, number);
        *pending -= decided;
        for (unsigned i = in_group ? shared : 0; i < decided && !has_ended; i++)
            kill(command, number);
    }
}

bool relay_told_to_stop(const struct relay *relay, int64_t now_ns)
{
    return now_ns < relay->stopping_until_ns;
}

int relay_terminal_signal(const struct relay *relay, int code)
{
    return code > 128 && sigismember(&relay->from_terminal, code - 128) == 1 ? code - 128 : 0;
}

void relay_die_of(int number)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0);
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
