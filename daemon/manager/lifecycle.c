#include "daemon/manager/lifecycle.h"

#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/config/keys.h"
#include "daemon/files/fault.h"
#include "shm/core/futex.h"

#include <inttypes.h>

/* Long enough for an rm -r to finish before the daemon puts its files back. */
#define UPKEEP_DELAY_NS (250 * MILLISECOND_NS)

/* Tells workers, the log and the service manager why there is no table, unless they know. */
static void set_outage(struct lifecycle *lifecycle, const char *text)
{
    static struct log_limit limit;

    if (strcmp(lifecycle->outage.text, text) == 0)
        return;
    problem_set(&lifecycle->outage, "%s", text);
    workers_detach(lifecycle->workers, text);
    log_event(&limit, LOG_ERR, &(struct log_fields){.event = "outage"}, "%s", text);
    sd_notifyf(0, "STATUS=%s", text);
}

static void await_sessions(struct lifecycle *lifecycle)
{
    const char *loss = lifecycle->storage->loss;
    struct problem text;

    workers_set_liveness(lifecycle->workers, lifecycle->storage->liveness_fd);
    problem_set(&text,
                "the table was retired (%s), and nobody is admitted until its sessions have "
                "ended; stop their programs, or restart holdfastd with --force",
                loss != NULL ? loss : "it was replaced");
    set_outage(lifecycle, text.text);
    lifecycle->due_ns = clock_now_ns() + UPKEEP_DELAY_NS;
}

static void withdraw_table(struct lifecycle *lifecycle)
{
    storage_announce_loss(lifecycle->storage);
    await_sessions(lifecycle);
    service_free(lifecycle->service);
    lifecycle->service = NULL;
    storage_drop_table(lifecycle->storage);
}

static void watch_files(struct lifecycle *lifecycle)
{
    lifecycle->is_watched = file_events_watch(&lifecycle->files, lifecycle->storage);
    lifecycle->due_ns = lifecycle->is_watched ? NO_DEADLINE : clock_now_ns() + SECOND_NS;
    storage_inspect(lifecycle->storage);
}

/* Puts storage's table in service. */
static bool serve(struct lifecycle *lifecycle, const char *verb, struct problem *problem)
{
    const struct table *table = &lifecycle->storage->table;
    struct settings settings;

    /* Before the reaper first asks who lives, so that no later end goes unreported. */
    file_events_watch(&lifecycle->files, lifecycle->storage);
    lifecycle->service =
        service_new(lifecycle->storage, lifecycle->epoll_fd, lifecycle->wake_fd, problem);
    if (lifecycle->service == NULL)
        return false;
    lifecycle->outage.text[0] = '\0';
    watch_files(lifecycle);
    workers_set_liveness(lifecycle->workers, lifecycle->storage->liveness_fd);
    workers_set_table_file(lifecycle->workers, lifecycle->storage->table_fd);
    workers_attach(lifecycle->workers, &lifecycle->service->agents[AGENT_FIRST_WORKER],
                   lifecycle->service->registry);
    log_event(NULL, LOG_INFO, &(struct log_fields){.event = "table"},
              "%s table %016" PRIx64 " in %s, for %" PRIu32 " sessions and %" PRIu32 " locks", verb,
              table->id, SHOWN(lifecycle->storage->runtime.path), table->geometry.max_sessions,
              table->geometry.max_locks);
    settings_get(&settings);
    config_log_deferred(&settings, &table->geometry);
    sd_notifyf(0, "STATUS=Serving table %016" PRIx64, table->id);
    return true;
}

static bool serve_new_table(struct lifecycle *lifecycle, struct problem *problem)
{
    struct settings settings;

    settings_get(&settings);
    if (!storage_create(lifecycle->storage, &settings.geometry, problem))
        return false;
    if (serve(lifecycle, "made", problem))
        return true;
    storage_drop_table(lifecycle->storage);
    return false;
}

bool lifecycle_begin(struct lifecycle *lifecycle, bool force, struct problem *problem)
{
    struct storage *storage = lifecycle->storage;
    struct settings settings;
    enum storage_found found;

    file_events_init(&lifecycle->files);
    settings_get(&settings);
    found = storage_open(storage, &settings.geometry, force, problem);
    if (found == FOUND_PROBLEM)
        return false;
    if (found == FOUND_TABLE) {
        if (serve(lifecycle, "adopted", problem))
            return true;
        if (!table_is_retired(&storage->table))
            return false;
        withdraw_table(lifecycle);
    }
    if (storage_has_sessions(storage)) {
        if (!force) {
            await_sessions(lifecycle);
            return true;
        }
        log_message(LOG_WARNING, "making a new table because of --force, although sessions of the "
                                 "old one remain; they get HF_LOST");
    }
    return serve_new_table(lifecycle, problem);
}

void lifecycle_end(struct lifecycle *lifecycle)
{
    lifecycle_check(lifecycle);
    workers_detach(lifecycle->workers, "holdfastd is stopping");
    service_free(lifecycle->service);
    file_events_deinit(&lifecycle->files);
}

void lifecycle_check(struct lifecycle *lifecycle)
{
    if (lifecycle->service != NULL && !storage_table_is_sound(lifecycle->service->table))
        withdraw_table(lifecycle);
}

static void link_closed(void *arg, uint32_t slot, enum liveness_byte byte)
{
    struct lifecycle *lifecycle = arg;

    if (lifecycle->service != NULL)
        reaper_hint_link(lifecycle->service->reaper, slot, byte);
}

void lifecycle_read_files(struct lifecycle *lifecycle)
{
    unsigned events = file_events_read(&lifecycle->files, link_closed, lifecycle);

    if (lifecycle->service == NULL)
        return;
    if (events & FILE_CLOSED)
        reaper_hint_close(lifecycle->service->reaper);
    if (events & FILE_TABLE_WRITTEN)
        fault_mend_size();
    if (events & FILE_CHANGED) {
        storage_inspect(lifecycle->storage);
        if (lifecycle->due_ns == NO_DEADLINE)
            lifecycle->due_ns = clock_now_ns() + UPKEEP_DELAY_NS;
    }
}

/* False if there is nowhere to keep a table now. */
static bool reclaim_directories(struct lifecycle *lifecycle)
{
    struct problem problem;
    enum claim_result result = storage_claim(lifecycle->storage, &problem);

    if (result == CLAIM_DONE) {
        lifecycle->hooks.directories_checked(lifecycle->hooks.arg);
    } else if (result == CLAIM_TAKEN) {
        log_message(LOG_ERR, "stopping, since a directory was replaced: %s", problem.text);
        lifecycle->gave_up = true;
        lifecycle->hooks.gave_up(lifecycle->hooks.arg);
    } else if (lifecycle->service == NULL) {
        set_outage(lifecycle, problem.text);
    }
    return result == CLAIM_DONE;
}

void lifecycle_upkeep(struct lifecycle *lifecycle)
{
    struct problem problem;

    if (lifecycle->service != NULL) {
        watch_files(lifecycle);
        lifecycle_check(lifecycle);
        if (lifecycle->service != NULL && reclaim_directories(lifecycle))
            service_reserve_xids(lifecycle->service);
        return;
    }
    lifecycle->due_ns = lifecycle->gave_up ? NO_DEADLINE : clock_now_ns() + SECOND_NS;
    if (lifecycle->gave_up || !reclaim_directories(lifecycle))
        return;
    if (!storage_has_sessions(lifecycle->storage) && !serve_new_table(lifecycle, &problem))
        set_outage(lifecycle, problem.text);
}
