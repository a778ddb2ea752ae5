#include "cli/run/watchdog.h"

#include "common/clock.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* Between rounds of SIGKILL, for the processes that were born during the last one. */
#define KILL_PAUSE_NS (10 * MILLISECOND_NS)
#define KILL_TIMEOUT_NS (5 * SECOND_NS)

static int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME);
}

int watchdog_init(struct watchdog *watchdog, const struct job *job, hf_session *session,
                  struct margins margins)
{
    /* The timeout of poll would not count the time in which the machine is suspended. */
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD};
    int code;

    *watchdog = (struct watchdog){.session = session, .key = cluster_key(job), .margins = margins};
    if (timer_create(CLOCK_BOOTTIME, &event, &watchdog->timer) < 0)
        return fail(EXIT_SYSTEM, "cannot make a timer: %s", strerror(errno));
    code = descendants_init(&watchdog->descendants);
    if (code != EXIT_OK)
        timer_delete(watchdog->timer);
    return code;
}

void watchdog_deinit(struct watchdog *watchdog)
{
    timer_delete(watchdog->timer);
    descendants_deinit(&watchdog->descendants);
}

static void wake_at(const struct watchdog *watchdog, int64_t time_ns)
{
    struct itimerspec once = {.it_value = {time_ns / SECOND_NS, time_ns % SECOND_NS}};

    timer_settime(watchdog->timer, TIMER_ABSTIME, &once, NULL);
}

bool watchdog_vouches(const struct watchdog *watchdog)
{
    return hf_fence(watchdog->session, watchdog->key, NULL, NULL) == HF_OK;
}

static void kill_all(struct watchdog *watchdog, pid_t spared_pid)
{
    watchdog->survivors = descendants_signal(&watchdog->descendants, spared_pid, SIGKILL);
    if (watchdog->first_kill_ns == 0)
        watchdog->first_kill_ns = now_ns();
    wake_at(watchdog, now_ns() + KILL_PAUSE_NS);
}

void watchdog_check(struct watchdog *watchdog, pid_t spared_pid)
{
    /* The clock is read first, so a pause in between can only make the lapse seem earlier. */
    int64_t before_ns = now_ns(), valid_ms = 0;
    hf_status status = hf_fence(watchdog->session, watchdog->key, NULL, &valid_ms);

    if (!watchdog->has_fired) {
        watchdog->status = status;
        if (status == HF_OK)
            watchdog->lapse_ns = before_ns + valid_ms * MILLISECOND_NS;
        if (status == HF_OK && valid_ms * MILLISECOND_NS > watchdog->margins.term_ns) {
            wake_at(watchdog, watchdog->lapse_ns - watchdog->margins.term_ns);
            return;
        }
        watchdog->has_fired = true;
    }
    /* After a retirement, the time that was last seen still stands between the hosts. */
    if (status == HF_LAPSED || now_ns() >= watchdog->lapse_ns - watchdog->margins.kill_ns) {
        kill_all(watchdog, spared_pid);
        return;
    }
    if (!watchdog->has_warned)
        descendants_signal(&watchdog->descendants, spared_pid, SIGTERM);
    watchdog->has_warned = true;
    wake_at(watchdog, watchdog->lapse_ns - watchdog->margins.kill_ns);
}

bool watchdog_has_failed(const struct watchdog *watchdog)
{
    return watchdog->first_kill_ns != 0 && now_ns() - watchdog->first_kill_ns > KILL_TIMEOUT_NS;
}

void watchdog_report(const struct watchdog *watchdog)
{
    const char *signals = watchdog->first_kill_ns == 0 ? "SIGTERM"
                          : watchdog->has_warned       ? "SIGTERM and SIGKILL"
                                                       : "SIGKILL";

    if (watchdog->status == HF_OK)
        fail(EXIT_SYSTEM,
             "this host was losing touch with its cluster, so the command's processes were sent "
             "%s; see 'holdfast cluster'",
             signals);
    else if (watchdog->status == HF_LAPSED)
        fail(EXIT_SYSTEM,
             "the cluster key lapsed before the command was seen to end, so another host may have "
             "had it too; what was left of the command was sent %s. See 'holdfast cluster'",
             signals);
    else
        fail(EXIT_SYSTEM,
             "the lock table was retired while the command ran, so its processes were sent %s; "
             "see the daemon's log",
             signals);
    if (watchdog_has_failed(watchdog))
        fail(EXIT_SYSTEM,
             "%zu of them have not ended, and only the token stops them; end them as their user "
             "or as root",
             watchdog->survivors);
}
