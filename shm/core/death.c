#include "shm/core/death.h"

#include "shm/core/liveness.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* In slot.pid_namespace. It matches no namespace, not even itself. */
#define UNKNOWN_NAMESPACE UINT64_MAX

/* A process to which the daemon gives the id that it gives itself is in the daemon's namespace. */
void death_publish_pid(const struct agent *agent)
{
    int saved = errno;
    pid_t pid = getpid();
    uint64_t namespace_id = 0;
    struct stat file;

    if (pid != GET(agent->slot->pid))
        namespace_id = stat("/proc/self/ns/pid", &file) == 0 ? file.st_ino : UNKNOWN_NAMESPACE;
    SET(agent->slot->pid_namespace, namespace_id);
    SET(agent->slot->own_pid, pid);
    errno = saved;
}

/* The id of a session's process in the caller's namespace, or 0 if that is not known. */
static pid_t local_pid(const struct agent *agent, uint32_t index, const struct identity *who)
{
    const struct slot *slot = &agent->table->slots[index];
    uint64_t namespace = GET(agent->slot->pid_namespace);

    if (namespace == 0)
        return who->pid;
    /* Pairs with slot_note_new_library. */
    if (namespace != UNKNOWN_NAMESPACE && ACQUIRE(slot->new_library) == who->session &&
        GET(slot->pid_namespace) == namespace)
        return GET(slot->own_pid);
    return 0;
}

static bool process_exists(const struct agent *agent, pid_t pid)
{
    return pid == GET(agent->slot->own_pid) || kill(pid, 0) == 0 || errno == EPERM;
}

/*
 * A process that is gone has ended even if its liveness byte is still locked:
 *
 *   1. the daemon sends a new session its liveness descriptor, and is preempted before it closes
 *      its own copy;
 *   2. the session takes a lock and dies, and its supervisor learns of that from wait(2);
 *   3. the supervisor tries the lock, while the daemon's copy still locks the byte.
 */
static bool has_ended(const struct agent *agent, uint32_t slot, const struct identity *who)
{
    pid_t pid = local_pid(agent, slot, who);

    if (who->state != SLOT_LIVE)
        return true;
    return pid > 0 ? !process_exists(agent, pid) : liveness_is_dead(agent, who->session);
}

static bool is_kept(const struct agent *agent, const struct identity *who)
{
    return who->state != SLOT_LEFT &&
           liveness_is_locked(agent->liveness.fd, who->session, LIVENESS_KEEPS) != 0;
}

static bool daemon_lives(const struct agent *agent)
{
    for (uint32_t index = FIRST_DAEMON_SLOT; index < FIRST_CLIENT_SLOT; index++) {
        const struct slot *slot = &agent->table->slots[index];

        if (GET(slot->state) == SLOT_LIVE && !liveness_is_dead(agent, GET(slot->session)))
            return true;
    }
    return false;
}

bool death_awaits_reaping(const struct agent *agent, uint32_t slot, const struct identity *who,
                          bool is_holder)
{
    int saved = errno;
    bool is_awaited = GET(agent->table->slots[slot].reaping_overdue) != (uint32_t)who->session &&
                      has_ended(agent, slot, who) && !(is_holder && is_kept(agent, who));

    if (is_awaited && !daemon_lives(agent)) {
        death_note_overdue(agent->table, slot, who->session);
        is_awaited = false;
    }
    errno = saved;
    return is_awaited;
}

void death_note_overdue(const struct table *table, uint32_t slot, uint64_t session)
{
    SET(table->slots[slot].reaping_overdue, (uint32_t)session);
}
