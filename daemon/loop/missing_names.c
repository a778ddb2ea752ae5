#include "daemon/loop/missing_names.h"

#include "daemon/base/log.h"
#include "daemon/base/warnings.h"
#include "daemon/config/lookup.h"
#include "protocol/transport.h"

#include <poll.h>
#include <stdlib.h>

enum {
    START_WAIT_MS = 2000, /* well within the 5 s that a client waits for the daemon */
    PAUSE_LEAST_MS = 250,
    PAUSE_MOST_MS = 30000,
};

struct missing_names {
    struct event *event;   /* the lookup's next answer or, without one, the end of the pause */
    struct lookup *lookup; /* or NULL */
    int pause_ms;
    struct allowlist allowlist;
};

static void update_warning(const struct allowlist *allowlist, enum id_kind kind,
                           enum warning warning)
{
    const char *example = NULL, *others = "";
    struct problem text = {""};
    size_t count = 0;

    for (size_t i = 0; i < allowlist->count; i++) {
        const struct allowlist_entry *entry = &allowlist->entries[i];

        if (entry->kind != kind || entry->error == 0)
            continue;
        if (count++ == 0)
            example = entry->name;
        if (entry->phrase != 0)
            others = ", which also keeps out the names that only spaces separate from it";
    }
    if (count == 1)
        problem_set(&text, "%s has not been found%s; trying again", example, others);
    else if (count > 1)
        problem_set(&text, "%s and %zu more have not been found%s; trying again", example,
                    count - 1, others);
    warning_set(warning, text.text);
}

/* Puts the ids that are known in force. False if that has to be tried again. */
static bool publish(const struct allowlist *allowlist)
{
    static struct log_limit limit;
    struct settings settings;
    struct problem problem;

    settings_get(&settings);
    if (!allowlist_apply(allowlist, &settings, &problem))
        log_event(&limit, LOG_ERR, NULL, "%s", problem.text);
    if (settings_publish(&settings) < 0)
        return false;
    update_warning(allowlist, ID_USER, WARNING_ALLOW_USERS);
    update_warning(allowlist, ID_GROUP, WARNING_ALLOW_GROUPS);
    return true;
}

static void collect(struct missing_names *names)
{
    if (lookup_collect(names->lookup, &names->allowlist)) {
        lookup_abandon(names->lookup);
        names->lookup = NULL;
    }
}

static void on_event(evutil_socket_t fd, short what, void *arg);

/* Publishes what is known, and arranges the next step. False if there is nothing left to do. */
static bool proceed(struct missing_names *names)
{
    struct event_base *base = event_get_base(names->event);
    struct timeval pause = {names->pause_ms / 1000, names->pause_ms % 1000 * 1000L};

    if (publish(&names->allowlist) && allowlist_first_unknown(&names->allowlist) == NULL)
        return false;
    if (names->lookup != NULL) {
        event_assign(names->event, base, lookup_fd(names->lookup), EV_READ, on_event, names);
        event_add(names->event, NULL);
    } else {
        evtimer_assign(names->event, base, on_event, names);
        evtimer_add(names->event, &pause);
        names->pause_ms = names->pause_ms < PAUSE_MOST_MS / 2 ? 2 * names->pause_ms : PAUSE_MOST_MS;
    }
    return true;
}

static void on_event(evutil_socket_t fd, short what, void *arg)
{
    struct missing_names *names = arg;

    (void)fd, (void)what;
    if (names->lookup != NULL)
        collect(names);
    else
        names->lookup = lookup_start(&names->allowlist);
    if (!proceed(names))
        log_event(NULL, LOG_INFO, &(struct log_fields){.event = "names"},
                  "found every name in allow_users and allow_groups");
}

struct missing_names *missing_names_new(struct event_base *base, const struct allowlist *allowlist,
                                        const char *path)
{
    struct missing_names *names = calloc(1, sizeof *names);
    int64_t deadline_ns = transport_deadline(START_WAIT_MS);
    struct problem problem;

    if (names == NULL || (names->event = evtimer_new(base, on_event, names)) == NULL) {
        free(names);
        return NULL;
    }
    names->allowlist = *allowlist;
    names->pause_ms = PAUSE_LEAST_MS;
    if (allowlist_first_unknown(allowlist) == NULL)
        return names;
    names->lookup = lookup_start(allowlist);
    while (names->lookup != NULL &&
           transport_wait(lookup_fd(names->lookup), POLLIN, deadline_ns) == 0)
        collect(names);
    for (size_t i = 0; i < allowlist->count; i++) {
        if (names->allowlist.entries[i].error == 0)
            continue;
        allowlist_explain(&names->allowlist.entries[i], path, &problem);
        log_event(NULL, LOG_WARNING, &(struct log_fields){.event = "names"},
                  "%s. Starting without it%s, and trying again", problem.text,
                  allowlist->entries[i].phrase != 0 ? " and the words beside it" : "");
    }
    proceed(names);
    return names;
}

void missing_names_free(struct missing_names *names)
{
    if (names == NULL)
        return;
    event_free(names->event);
    lookup_abandon(names->lookup);
    warning_set(WARNING_ALLOW_USERS, "");
    warning_set(WARNING_ALLOW_GROUPS, "");
    free(names);
}
