#include "daemon/manager/service.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/config/settings.h"
#include "daemon/doorbell/listener.h"
#include "daemon/files/liveness_file.h"
#include "daemon/manager/trimmer.h"
#include "shm/core/annex.h"
#include "shm/recovery/reap.h"
#include "shm/xid/horizon.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>

/* Each session has two bytes of the liveness file, whose offsets have 63 bits. */
#define SESSION_LIMIT (UINT64_C(1) << 61)

uint64_t service_next_session(struct service *service)
{
    uint64_t session = slot_next_session(service->table);

    if (session <= service->last_session || session > SESSION_LIMIT)
        table_retire(service->table, RETIRED_INCONSISTENT);
    service->last_session = session;
    return session;
}

bool service_accept_session(struct service *service, uint64_t session)
{
    uint64_t drawn = atomic_load(&service->table->header->last_session);

    if (drawn < service->last_session || drawn > SESSION_LIMIT || session == 0 || session > drawn)
        return false;
    /* An id is overtaken only if another process connects at the same moment. */
    if (session <= service->last_session)
        return slot_find(service->table, session) == 0;
    service->last_session = session;
    return true;
}

/* Release 0.1 must be shut out before any session can use what it could not reap. */
static bool add_features(const struct service *service, struct problem *problem)
{
    const struct storage *storage = service->storage;
    int error = liveness_file_set_extended(storage->liveness_fd, true);

    if (error < 0)
        return directory_problem(&storage->state, "write", LIVENESS_FILE_NAME, error, problem);
    error = table_add_annexes(service->table, storage->table_fd);
    if (error < 0)
        return directory_problem(&storage->runtime, "lengthen", TABLE_FILE_NAME, error, problem);
    atomic_fetch_or(&service->table->header->features, FEATURE_NESTING);
    return true;
}

void service_allow_rollback(struct service *service)
{
    const struct table *table = service->table;

    reaper_find_left(service->reaper);
    reaper_settle(service->reaper);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++)
        if (GET(table->slots[slot].state) != SLOT_FREE && slot_has_new_library(&table->slots[slot]))
            return;
    atomic_store(&table->header->features, 0);
    liveness_file_set_extended(service->storage->liveness_fd, false);
}

/* Gives the next of the daemon's threads a slot, a session id and a liveness byte. */
static bool add_agent(struct service *service, struct problem *problem)
{
    const struct storage *storage = service->storage;
    struct identity who = {.session = service_next_session(service),
                           .state = SLOT_LIVE,
                           .pid = getpid(),
                           .uid = geteuid(),
                           .connected_s = time(NULL),
                           .label = "holdfastd"};
    CLOSED_ON_RETURN int fd =
        liveness_file_lock(&storage->state, storage->liveness_fd, 0, who.session, LIVENESS_RUNS);
    uint32_t slot = fd < 0 ? 0 : slot_admit(service->table, &who, FIRST_DAEMON_SLOT);
    int error = fd;

    if (fd >= 0 && slot == 0)
        return problem_set(problem, "earlier daemons' slots cannot be freed while a stopped "
                                    "process holds a latch; let it continue, or kill it");
    if (fd >= 0)
        error = agent_init(&service->agents[service->agent_count], service->table, slot, fd);
    if (error < 0)
        return directory_problem(&storage->state, "lock", LIVENESS_FILE_NAME, error, problem);
    descriptor_take(&fd);
    service->agent_count++;
    return true;
}

/* A slot in no known state could be neither reaped nor given out. */
static void survey_slots(struct service *service)
{
    for (uint32_t slot = FIRST_DAEMON_SLOT; slot < service->table->slot_count; slot++) {
        const struct slot *shared = &service->table->slots[slot];
        uint64_t session = GET(shared->session);

        if (GET(shared->state) > SLOT_DEAD) {
            table_retire(service->table, RETIRED_INCONSISTENT);
            return;
        }
        if (session > service->last_session)
            service->last_session = session;
    }
}

static void free_idle_daemon_slots(const struct service *service)
{
    struct identity who;

    for (uint32_t slot = FIRST_DAEMON_SLOT; slot < FIRST_CLIENT_SLOT; slot++) {
        if (slot_identify(service->table, slot, &who) &&
            liveness_is_locked(service->storage->liveness_fd, who.session, LIVENESS_RUNS) <= 0)
            reap_idle_daemon_slot(service->table, slot);
    }
}

static void hand_over(uint32_t notices, void *arg)
{
    struct service *service = arg;

    atomic_fetch_or(&service->notices, notices);
    eventfd_write(service->wake_fd, 1);
}

/* One slot is enough to clean up with, which frees those of earlier daemons for the rest. */
static bool start(struct service *service, int epoll_fd, struct problem *problem)
{
    const struct agent *agent = &service->agents[AGENT_MANAGER];
    int error;

    survey_slots(service);
    if (table_is_retired(service->table))
        return problem_set(problem, "the table is damaged");
    if (!add_features(service, problem))
        return false;
    service_apply_settings(service);
    free_idle_daemon_slots(service);
    if (!add_agent(service, problem))
        return false;
    xid_jump_recover(agent);
    service_reserve_xids(service);
    service->registry = registry_new(service->table);
    if (service->registry != NULL)
        service->reaper = reaper_new(agent, service->registry, epoll_fd);
    if (service->reaper == NULL || reaper_adopt(service->reaper) < 0)
        return problem_set(problem, "out of memory");
    reaper_settle(service->reaper);
    horizon_trim(agent);
    while (service->agent_count < AGENT_COUNT) {
        if (!add_agent(service, problem))
            return false;
    }
    error = trimmer_start(&service->trimmer, &service->agents[AGENT_TRIMMER],
                          service->storage->table_fd);
    if (error < 0)
        return problem_set(problem, "cannot start a thread: %s", strerror(-error));
    error =
        listener_start(&service->listener, &service->agents[AGENT_DETECTOR], hand_over, service);
    return error == 0 ||
           problem_set(problem, "cannot start the deadlock detector: %s", strerror(-error));
}

struct service *service_new(struct storage *storage, int epoll_fd, int wake_fd,
                            struct problem *problem)
{
    struct service *service = calloc(1, sizeof *service);

    if (service == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    service->storage = storage;
    service->table = &storage->table;
    service->wake_fd = wake_fd;
    /* A client may get the table as descriptor 1 or 2. What it prints then must miss the table. */
    lseek(storage->table_fd, 0, SEEK_END);
    if (start(service, epoll_fd, problem))
        return service;
    service_free(service);
    return NULL;
}

void service_free(struct service *service)
{
    if (service == NULL)
        return;
    listener_stop(service->listener);
    trimmer_stop(service->trimmer);
    reaper_free(service->reaper);
    registry_free(service->registry);
    for (unsigned i = 0; i < service->agent_count; i++)
        close(service->agents[i].liveness.fd);
    free(service);
}

void service_apply_settings(struct service *service)
{
    struct tunables *tunables = &service->table->header->tunables;
    struct settings settings;

    settings_get(&settings);
    SET(tunables->max_locks_per_session,
        settings_session_limit(&settings, service->table->geometry.max_locks));
    SET(tunables->max_overtakes, settings.max_overtakes);
    SET(service->table->header->claim_timeout_ms, settings.claim_timeout_ms);
    SET(tunables->fast_path, settings.fast_path);
    SET(tunables->long_wait_ms, settings.log_lock_waits_ms);
}

void service_reserve_xids(struct service *service)
{
    static struct log_limit limit;
    uint64_t next = xid_next(service->table);
    struct problem problem;

    /* The next table starts above the file's number, so a wild counter must never reach the file.
     */
    if (next > service->storage->reserved_xid)
        table_retire(service->table, RETIRED_INCONSISTENT);
    else if (!storage_reserve_xids(service->storage, next, &problem))
        log_event(&limit, LOG_ERR, NULL, "cannot reserve transaction ids: %s", problem.text);
}

void service_do_notices(struct service *service)
{
    uint32_t notices = GET(service->notices) != 0 ? atomic_exchange(&service->notices, 0) : 0;

    if (notices & NOTICE_MARKS_CLEARED)
        reaper_note_cleared_marks(service->reaper);
    if (notices & NOTICE_RESERVE_XIDS)
        service_reserve_xids(service);
}
