/* What is remembered of a table's sessions, so that they can be named after it is retired. */
#ifndef DAEMON_JOBS_ROSTER_H
#define DAEMON_JOBS_ROSTER_H

#include "daemon/base/registry.h"

/* Start with all zero. */
struct roster {
    struct identity *clients; /* in order of session */
    size_t count;
};

/* Each replaces what the roster had. Without memory it is left empty. */
void roster_take(struct roster *roster, const struct registry *registry, uint32_t slot_count);
void roster_copy(struct roster *roster, const struct roster *from);

/* NULL if the session is not in it. */
const struct identity *roster_find(const struct roster *roster, uint64_t session);

void roster_deinit(struct roster *roster);

#endif
