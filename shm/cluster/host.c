#include "shm/cluster/host.h"

#include "common/clock.h"
#include "shm/cluster/layout.h"

#include <string.h>

enum {
    READS_MAX = 1000, /* a writer that does nothing else is not waited for */
};

/* Replaces one of the header's fields that have two copies. */
static void publish(_Atomic uint64_t *changes, void *copies, size_t copy_size, const void *value,
                    size_t size)
{
    uint64_t next = GET(*changes) + 1;

    atomic_thread_fence(memory_order_release); /* pairs with the fence in read_published */
    memcpy((char *)copies + next % 2 * copy_size, value, size);
    RELEASE(*changes, next); /* pairs with the first load there */
}

static void read_published(const _Atomic uint64_t *changes, const void *copies, size_t size,
                           void *out)
{
    for (int reads = 0; reads < READS_MAX; reads++) {
        uint64_t seen = ACQUIRE(*changes);

        memcpy(out, (const char *)copies + seen % 2 * size, size);
        atomic_thread_fence(memory_order_acquire);
        if (GET(*changes) == seen)
            return;
    }
}

bool cluster_is_joined(const struct table *table)
{
    int64_t until_ns;

    if (!cluster_is_in_use(table))
        return false;
    until_ns = ACQUIRE(table->cluster.header->member_until_ns); /* pairs with cluster_join */
    return until_ns == NO_DEADLINE || (until_ns != 0 && cluster_clock_ns() < until_ns);
}

uint32_t cluster_term(const struct table *table)
{
    return GET(table->cluster.header->term);
}

/*
 * The caller may be stopped in here while heartbeats go on. So the deadline is read before the
 * clock, or the whole stop would count as time left. And one that has passed is read again, or
 * there would be a lapse where none was.
 */
int64_t cluster_time_left_ns(const struct table *table, uint32_t term)
{
    const struct cluster_header *header = table->cluster.header;
    int64_t deadline_ns;
    int64_t now_ns;

    do {
        /* A later term's deadline comes with that term. Pairs with cluster_extend. */
        deadline_ns = ACQUIRE(header->deadline_ns);
        now_ns = cluster_clock_ns();
    } while (deadline_ns <= now_ns && GET(header->deadline_ns) != deadline_ns);
    return cluster_term(table) == term && deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

void cluster_standing(const struct table *table, struct standing *out)
{
    const struct cluster_header *header = table->cluster.header;
    struct membership *membership = &out->membership;

    read_published(&header->membership_changes, header->memberships, sizeof *membership,
                   membership);
    membership->boot_id[sizeof membership->boot_id - 1] = '\0';
    membership->host[sizeof membership->host - 1] = '\0';
    read_published(&header->trouble_changes, header->troubles, TROUBLE_SIZE, out->trouble);
    out->trouble[TROUBLE_SIZE - 1] = '\0';
    out->keeper = GET(header->keeper);
    out->deadline_ns = ACQUIRE(header->deadline_ns); /* as in cluster_time_left_ns */
    out->term = cluster_term(table);
}

uint32_t cluster_hosts(const struct table *table, struct host_copy out[CLUSTER_HOSTS_MAX])
{
    const struct cluster_header *header = table->cluster.header;
    struct host_list list;

    read_published(&header->host_changes, header->host_lists, sizeof list, &list);
    if (list.count > CLUSTER_HOSTS_MAX)
        list.count = CLUSTER_HOSTS_MAX;
    for (uint32_t i = 0; i < list.count; i++) {
        out[i] = list.hosts[i];
        out[i].name[HOST_NAME_SIZE - 1] = '\0';
    }
    return list.count;
}

void cluster_set_membership(const struct table *table, const struct membership *membership)
{
    struct cluster_header *header = table->cluster.header;

    publish(&header->membership_changes, header->memberships, sizeof *membership, membership,
            sizeof *membership);
}

/*
 * The deadline may pass between the check and the store. No other host can have been granted a key
 * then, since the heartbeat succeeded, and a session that has seen the lapse remembers it.
 */
bool cluster_extend(const struct table *table, int64_t deadline_ns)
{
    struct cluster_header *header = table->cluster.header;
    int64_t old_ns = GET(header->deadline_ns);

    if (old_ns != 0 && old_ns <= cluster_clock_ns())
        return false;
    if (deadline_ns > old_ns)
        RELEASE(header->deadline_ns, deadline_ns); /* pairs with cluster_time_left_ns */
    return true;
}

void cluster_set_trouble(const struct table *table, const char *text)
{
    struct cluster_header *header = table->cluster.header;
    char whole[TROUBLE_SIZE] = "";

    if (text != NULL)
        memcpy(whole, text, strnlen(text, TROUBLE_SIZE - 1));
    publish(&header->trouble_changes, header->troubles, TROUBLE_SIZE, whole, TROUBLE_SIZE);
}

void cluster_set_hosts(const struct table *table, const struct host_copy *hosts, uint32_t count)
{
    struct cluster_header *header = table->cluster.header;
    struct host_list list;

    list.count = count < CLUSTER_HOSTS_MAX ? count : CLUSTER_HOSTS_MAX;
    for (uint32_t i = 0; i < list.count; i++)
        list.hosts[i] = hosts[i];
    publish(&header->host_changes, header->host_lists, sizeof list, &list,
            offsetof(struct host_list, hosts) + list.count * sizeof *hosts);
}
