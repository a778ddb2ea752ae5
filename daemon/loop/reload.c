#include "daemon/loop/reload.h"

#include "common/clock.h"
#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/config/lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    LOOKUP_SILENCE_S = 10, /* without any answer, after which the reload fails */
};

struct reload {
    struct job job; /* first */
    struct workers *workers;
    const struct config_source *source;
    struct event *done;
    struct lookup *lookup;  /* while the names in the file are being looked up */
    struct event *answered; /* likewise */
    void (*published)(void *arg);
    void *arg;
    bool running, again;
    /* The worker's, until it activates done. */
    bool loaded;
    struct config config;
    struct problem problem;
};

static void load(struct job *job, const struct job_context *context)
{
    struct reload *reload = (struct reload *)job;

    if (context == NULL)
        return;
    reload->loaded = config_load(reload->source, CONFIG_STRICT, &reload->config, &reload->problem);
    event_active(reload->done, 0, 0);
}

static void report_failure(const char *why)
{
    log_event(NULL, LOG_ERR, &(struct log_fields){.event = "reload"},
              "the settings stay as they were: %s", why);
    sd_notify(0, "READY=1");
}

static void end_lookup(struct reload *reload)
{
    if (reload->answered != NULL)
        event_free(reload->answered);
    lookup_abandon(reload->lookup);
    reload->answered = NULL;
    reload->lookup = NULL;
}

static void finish(struct reload *reload)
{
    end_lookup(reload);
    reload->running = false;
    if (!reload->loaded ||
        !config_complete(&reload->config, reload->source->path, &reload->problem))
        report_failure(reload->problem.text);
    else if (settings_publish(&reload->config.settings) < 0)
        report_failure("out of memory");
    else
        reload->published(reload->arg);
    if (reload->again)
        reload_request(reload);
}

static void on_answered(evutil_socket_t fd, short what, void *arg)
{
    struct reload *reload = arg;

    (void)fd;
    if (lookup_collect(reload->lookup, &reload->config.allowlist) || (what & EV_TIMEOUT))
        finish(reload);
}

static bool begin_lookup(struct reload *reload)
{
    reload->lookup = lookup_start(&reload->config.allowlist);
    if (reload->lookup == NULL)
        return false;
    reload->answered = event_new(event_get_base(reload->done), lookup_fd(reload->lookup),
                                 EV_READ | EV_PERSIST, on_answered, reload);
    return reload->answered != NULL &&
           event_add(reload->answered, &(struct timeval){.tv_sec = LOOKUP_SILENCE_S}) == 0;
}

static void on_done(evutil_socket_t none, short what, void *arg)
{
    struct reload *reload = arg;

    (void)none;
    (void)what;
    if (reload->loaded && allowlist_first_unknown(&reload->config.allowlist) != NULL) {
        if (begin_lookup(reload))
            return;
        reload->loaded = problem_set(&reload->problem, "cannot look up names: %s; reload again",
                                     strerror(errno));
    }
    finish(reload);
}

void reload_request(struct reload *reload)
{
    reload->again = reload->running;
    if (reload->running)
        return;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_now_ns() / 1000);
    reload->running = workers_submit(reload->workers, &reload->job) == 0;
    if (!reload->running)
        report_failure("too many queries are waiting; reload again");
}

struct reload *reload_new(struct event_base *base, struct workers *workers,
                          const struct config_source *source, void (*published)(void *arg),
                          void *arg)
{
    struct reload *reload = malloc(sizeof *reload);

    if (reload == NULL)
        return NULL;
    *reload = (struct reload){.job.run = load,
                              .workers = workers,
                              .source = source,
                              .done = event_new(base, -1, 0, on_done, reload),
                              .published = published,
                              .arg = arg};
    if (reload->done != NULL)
        return reload;
    free(reload);
    return NULL;
}

void reload_free(struct reload *reload)
{
    if (reload == NULL)
        return;
    end_lookup(reload);
    event_free(reload->done);
    free(reload);
}
