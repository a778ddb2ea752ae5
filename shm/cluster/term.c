/* The calls of host.h by which a keeper takes the table over, leaves it, and ends a term. */
#include "shm/cluster/layout.h"
#include "shm/cluster/mend.h"
#include "shm/core/liveness.h"
#include "shm/core/slot.h"

#include <errno.h>

enum {
    PASSED_DEADLINE_NS = 1
};

static bool become_keeper(const struct agent *agent)
{
    _Atomic uint64_t *keeper = &agent->table->cluster.header->keeper;
    uint64_t own = GET(agent->slot->session);
    uint64_t last = atomic_load(keeper);

    if (last != 0 && last != own && slot_find(agent->table, last) != 0 &&
        !liveness_is_dead(agent, last))
        return false;
    return atomic_compare_exchange_strong(keeper, &last, own);
}

int cluster_join(const struct agent *agent)
{
    const struct table *table = agent->table;
    int error = annex_open(table, ANNEX_CLUSTER);
    struct cluster_header *header = table->cluster.header; /* which that has mapped */

    if (error < 0)
        return error;
    if (!become_keeper(agent))
        return -EBUSY;
    if (GET(header->term) == 0)
        SET(header->term, 1);
    if (GET(header->is_changing)) {
        tenures_mend(table);
        petitions_renew(table, true);
        tenures_end_change(table);
    }
    RELEASE(header->member_until_ns, NO_DEADLINE); /* pairs with cluster_is_joined */
    petitions_renew(table, false);
    return 0;
}

void cluster_leave(const struct table *table, int64_t from_ns)
{
    SET(table->cluster.header->member_until_ns, from_ns);
    petitions_renew(table, false);
}

/* A keeper that is killed in here leaves a deadline that has passed, so the next does it again. */
void cluster_end_term(const struct table *table)
{
    struct cluster_header *header = table->cluster.header;
    uint32_t next = GET(header->term) + 1;

    SET(header->deadline_ns, PASSED_DEADLINE_NS);
    tenures_begin_change(table);
    SET(header->term, next != 0 ? next : 1);
    /* Every session sees the lapse before the caller tells etcd of it. */
    atomic_thread_fence(memory_order_seq_cst);
    SET(header->deadline_ns, 0);
    tenures_mend(table);
    petitions_renew(table, true);
    tenures_end_change(table);
}
