#include "daemon/manager/lifecycle.h"

#include "daemon/base/log.h"
#include "daemon/config/keys.h"
#include "daemon/files/fault.h"
#include "shm/core/futex.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

/* Long enough for an rm -r to finish before the daemon puts its files back. */
#define UPKEEP_DELAY_NS (250 * MILLISECOND_NS)

/* Tells workers, the log and the service manager why there is no table, unless they know. */
static void set_outage(struct tenure *tenure, const char *text)
{
    static struct log_limit limit;

    if (strcmp(tenure->outage.text, text) == 0)
        return;
    problem_set(&tenure->outage, "%s", text);
    workers_detach(tenure->workers, text);
    log_event(&limit, LOG_ERR, &(struct log_fields){.event = "outage"}, "%s", text);
    sd_notifyf(0, "STATUS=%s", text);
}

static void await_sessions(struct tenure *tenure)
{
    const char *loss = tenure->storage->loss;
    struct problem text;

    workers_set_liveness(tenure->workers, tenure->storage->liveness_fd);
    problem_set(&text,
                "the table was retired (%s), and nobody is admitted until its sessions have "
                "ended; stop their programs, or restart holdfastd with --force",
                loss != NULL ? loss : "it was replaced");
    set_outage(tenure, text.text);
    tenure->due_ns = clock_now_ns() + UPKEEP_DELAY_NS;
}

static void withdraw_table(struct tenure *tenure)
{
    storage_announce_loss(tenure->storage);
    await_sessions(tenure);
    service_free(tenure->service);
    tenure->service = NULL;
    storage_drop_table(tenure->storage);
}

static void watch_files(struct tenure *tenure)
{
    tenure->is_watched = file_events_watch(&tenure->files, tenure->storage);
    tenure->due_ns = tenure->is_watched ? NO_DEADLINE : clock_now_ns() + SECOND_NS;
    storage_inspect(tenure->storage);
}

/* Puts storage's table in service. */
static bool serve(struct tenure *tenure, const char *verb, struct problem *problem)
{
    const struct table *table = &tenure->storage->table;
    struct settings settings;

    /* Before the reaper first asks who lives, so that no later end goes unreported. */
    file_events_watch(&tenure->files, tenure->storage);
    tenure->service = service_new(tenure->storage, tenure->epoll_fd, tenure->wake_fd, problem);
    if (tenure->service == NULL)
        return false;
    tenure->outage.text[0] = '\0';
    watch_files(tenure);
    workers_set_liveness(tenure->workers, tenure->storage->liveness_fd);
    workers_attach(tenure->workers, &tenure->service->agents[AGENT_FIRST_WORKER],
                   tenure->service->registry);
    log_event(NULL, LOG_INFO, &(struct log_fields){.event = "table"},
              "%s table %016" PRIx64 " in %s, for %" PRIu32 " sessions and %" PRIu32 " locks", verb,
              table->id, SHOWN(tenure->storage->runtime.path), table->geometry.max_sessions,
              table->geometry.max_locks);
    settings_get(&settings);
    config_log_deferred(&settings, &table->geometry);
    sd_notifyf(0, "STATUS=Serving table %016" PRIx64, table->id);
    return true;
}

static bool serve_new_table(struct tenure *tenure, struct problem *problem)
{
    struct settings settings;

    settings_get(&settings);
    if (!storage_create(tenure->storage, &settings.geometry, problem))
        return false;
    if (serve(tenure, "made", problem))
        return true;
    storage_drop_table(tenure->storage);
    return false;
}

bool tenure_begin(struct tenure *tenure, bool force, struct problem *problem)
{
    struct storage *storage = tenure->storage;
    struct settings settings;
    enum storage_found found;

    file_events_init(&tenure->files);
    settings_get(&settings);
    found = storage_open(storage, &settings.geometry, force, problem);
    if (found == FOUND_PROBLEM)
        return false;
    if (found == FOUND_TABLE) {
        if (serve(tenure, "adopted", problem))
            return true;
        if (!table_is_retired(&storage->table))
            return false;
        withdraw_table(tenure);
    }
    if (storage_has_sessions(storage)) {
        if (!force) {
            await_sessions(tenure);
            return true;
        }
        log_message(LOG_WARNING, "making a new table because of --force, although sessions of the "
                                 "old one remain; they get HF_LOST");
    }
    return serve_new_table(tenure, problem);
}

void tenure_end(struct tenure *tenure)
{
    tenure_check(tenure);
    workers_detach(tenure->workers, "holdfastd is stopping");
    service_free(tenure->service);
    file_events_deinit(&tenure->files);
}

void tenure_check(struct tenure *tenure)
{
    if (tenure->service != NULL && !storage_table_is_sound(tenure->service->table))
        withdraw_table(tenure);
}

static void link_closed(void *arg, uint32_t slot, enum liveness_byte byte)
{
    struct tenure *tenure = arg;

    if (tenure->service != NULL)
        reaper_hint_link(tenure->service->reaper, slot, byte);
}

void tenure_read_files(struct tenure *tenure)
{
    unsigned events = file_events_read(&tenure->files, link_closed, tenure);

    if (tenure->service == NULL)
        return;
    if (events & FILE_CLOSED)
        reaper_hint_close(tenure->service->reaper);
    if (events & FILE_TABLE_WRITTEN)
        fault_mend_size();
    if (events & FILE_CHANGED) {
        storage_inspect(tenure->storage);
        if (tenure->due_ns == NO_DEADLINE)
            tenure->due_ns = clock_now_ns() + UPKEEP_DELAY_NS;
    }
}

/* False if there is nowhere to keep a table now. */
static bool reclaim_directories(struct tenure *tenure)
{
    struct problem problem;
    enum claim_result result = storage_claim(tenure->storage, &problem);

    if (result == CLAIM_DONE) {
        tenure->hooks.directories_checked(tenure->hooks.arg);
    } else if (result == CLAIM_TAKEN) {
        log_message(LOG_ERR, "stopping, since a directory was replaced: %s", problem.text);
        tenure->gave_up = true;
        tenure->hooks.gave_up(tenure->hooks.arg);
    } else if (tenure->service == NULL) {
        set_outage(tenure, problem.text);
    }
    return result == CLAIM_DONE;
}

void tenure_upkeep(struct tenure *tenure)
{
    struct problem problem;

    if (tenure->service != NULL) {
        watch_files(tenure);
        tenure_check(tenure);
        if (tenure->service != NULL && reclaim_directories(tenure))
            service_reserve_xids(tenure->service);
        return;
    }
    tenure->due_ns = tenure->gave_up ? NO_DEADLINE : clock_now_ns() + SECOND_NS;
    if (tenure->gave_up || !reclaim_directories(tenure))
        return;
    if (!storage_has_sessions(tenure->storage) && !serve_new_table(tenure, &problem))
        set_outage(tenure, problem.text);
}
