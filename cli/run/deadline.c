#include "cli/run/deadline.h"

#include "cli/common/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct {
    bool is_set;
    timer_t timer; /* not setitimer's, which may be running for the command's sake */
    struct sigaction action;
    sigset_t mask;
} saved;

int64_t deadline_after(int64_t timeout_ms)
{
    int64_t now_ns = clock_now_ns();

    if (timeout_ms >= (INT64_MAX - now_ns) / MILLISECOND_NS)
        return NO_DEADLINE;
    return now_ns + timeout_ms * MILLISECOND_NS;
}

int64_t deadline_left_ms(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_now_ns();

    if (deadline_ns == NO_DEADLINE)
        return HF_FOREVER;
    return left_ns > 0 ? (left_ns - 1) / MILLISECOND_NS + 1 : 0;
}

void alarm_start(int64_t deadline_ns, void (*handler)(int number))
{
    struct itimerspec when = {.it_value = {deadline_ns / SECOND_NS, deadline_ns % SECOND_NS},
                              .it_interval = {0, 10 * MILLISECOND_NS}};
    sigset_t alarm_only;

    if (deadline_ns == NO_DEADLINE)
        return;
    /* Without an event, a timer sends SIGALRM. */
    if (timer_create(CLOCK_MONOTONIC, NULL, &saved.timer) < 0)
        exit(fail(EXIT_SYSTEM, "cannot make a timer for the timeout: %s; see ulimit -i",
                  strerror(errno)));
    saved.is_set = true;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, &saved.action);
    sigprocmask(SIG_UNBLOCK, &alarm_only, &saved.mask);
    timer_settime(saved.timer, TIMER_ABSTIME, &when, NULL);
}

void alarm_stop(void)
{
    if (!saved.is_set)
        return;
    saved.is_set = false;
    timer_delete(saved.timer);
    sigprocmask(SIG_SETMASK, &saved.mask, NULL);
    sigaction(SIGALRM, &saved.action, NULL);
}
