/* Whether this host can be granted cluster keys, for the reports that say so. */
#ifndef DAEMON_REPORT_STANDING_H
#define DAEMON_REPORT_STANDING_H

#include "daemon/report/handler.h"
#include "shm/cluster/host.h"

enum host_state {
    HOST_ALONE, /* in no cluster */
    HOST_READY,
    HOST_DEGRADED,     /* its holds stand for now, but there is trouble */
    HOST_OUT_OF_TOUCH, /* they have lapsed */
};

/* All zero for a host in no cluster. */
struct host_standing {
    enum host_state state;
    int64_t valid_ms; /* until its holds lapse, unless a heartbeat succeeds */
    uint32_t ttl_ms;
    char name[HOST_NAME_SIZE];
    char trouble[TROUBLE_SIZE]; /* why it is not ready, with the remedy */
};

void standing_read(const struct query *query, struct host_standing *out);

/* "none", "ready", "degraded" or "out_of_touch". */
const char *host_state_name(enum host_state state);

/* How many keys a host that is in a cluster has. */
uint64_t standing_count_keys(const struct table *table);

#endif
