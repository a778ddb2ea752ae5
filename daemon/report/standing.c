#include "daemon/report/standing.h"

#include "common/clock.h"
#include "daemon/report/table.h"
#include "shm/cluster/tenure.h"

#include <stdio.h>

static bool session_runs(const struct query *query, uint64_t session)
{
    struct identity client;
    uint32_t slot = registry_find(query->context->registry, session, &client);

    return slot != 0 && client_read(query, slot, &client) && client.state == SLOT_LIVE;
}

/* NULL if there is none. A holdfast-etcd that has died or is stopped cannot say so itself. */
static const char *find_trouble(const struct query *query, const struct standing *standing,
                                int64_t valid_ms)
{
    if (!session_runs(query, standing->keeper))
        return "holdfast-etcd is not running; start it, and see its log for why it ended";
    if (standing->trouble[0] != '\0')
        return standing->trouble;
    if (standing->deadline_ns == 0)
        return "holdfast-etcd has had no answer from etcd yet; if that lasts, see its log";
    if (valid_ms <= standing->membership.ttl_ms / 4)
        return "heartbeats are overdue; check that holdfast-etcd is not stopped, and that etcd "
               "answers";
    return NULL;
}

void standing_read(const struct query *query, struct host_standing *out)
{
    struct standing standing;
    const char *trouble;
    int64_t now_ns;

    *out = (struct host_standing){0};
    if (!cluster_is_joined(query->table))
        return;
    cluster_standing(query->table, &standing);
    now_ns = cluster_clock_ns();
    if (standing.deadline_ns > now_ns)
        out->valid_ms = (standing.deadline_ns - now_ns) / MILLISECOND_NS;
    trouble = find_trouble(query, &standing, out->valid_ms);
    out->state = out->valid_ms == 0 ? HOST_OUT_OF_TOUCH
                 : trouble != NULL  ? HOST_DEGRADED
                                    : HOST_READY;
    out->ttl_ms = standing.membership.ttl_ms;
    snprintf(out->name, sizeof out->name, "%.*s", HOST_NAME_SIZE - 1, standing.membership.host);
    if (trouble != NULL)
        snprintf(out->trouble, sizeof out->trouble, "%.*s", TROUBLE_SIZE - 1, trouble);
}

const char *host_state_name(enum host_state state)
{
    static const char *const names[] = {"none", "ready", "degraded", "out_of_touch"};

    return names[state];
}

uint64_t standing_count_keys(const struct table *table)
{
    struct tenure_copy tenure;
    uint64_t count = 0;

    for (uint32_t index = 1, end = tenure_end(table); index < end; index++)
        count += tenure_read(table, index, &tenure) && tenure.modes != 0;
    return count;
}
