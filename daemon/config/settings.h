/* The settings in force. The event loop replaces them as a whole, and any thread reads them. */
#ifndef DAEMON_CONFIG_SETTINGS_H
#define DAEMON_CONFIG_SETTINGS_H

#include "daemon/base/metrics_port.h"
#include "shm/core/layout.h"

#include <stdbool.h>

enum {
    SETTINGS_IDS_MAX = 64,
    SETTINGS_ADDRESS_SIZE = METRICS_ADDRESS_SIZE,
};

/* Users or groups, by number. */
struct id_list {
    uint32_t count;
    uint32_t ids[SETTINGS_IDS_MAX];
};

static inline bool id_list_has(const struct id_list *list, uint32_t id)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->ids[i] == id)
            return true;
    }
    return false;
}

struct settings {
    /* For the next table. The one in service has its own, in table.geometry. */
    struct geometry geometry;
    uint32_t max_locks_per_session; /* 0: half of the table's max_locks */
    uint32_t max_overtakes;
    uint32_t claim_timeout_ms;    /* at least 1; 1000 by default */
    uint32_t deadlock_timeout_ms; /* at least 1; 2 by default */
    uint32_t log_lock_waits_ms;   /* 0: off; 1000 by default */
    bool fast_path;
    struct id_list allow_users, allow_groups;
    /* ADDRESS:PORT, as evutil_parse_sockaddr_port takes it, or "" for off. */
    char metrics_listen[SETTINGS_ADDRESS_SIZE];
};

/* The limit on one session's locks, in a table with max_locks. */
static inline uint32_t settings_session_limit(const struct settings *settings, uint32_t max_locks)
{
    if (settings->max_locks_per_session != 0)
        return settings->max_locks_per_session;
    return max_locks > 1 ? max_locks / 2 : 1;
}

/* Copies the settings in force. For the main thread and those from thread_start. Never waits. */
void settings_get(struct settings *out);

/* Puts a copy in force. For the main thread. 0 or -ENOMEM. */
int settings_publish(const struct settings *settings);

/* Frees the settings in force, once no other thread is left. */
void settings_withdraw(void);

#endif
