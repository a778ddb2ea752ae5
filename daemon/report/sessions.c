/* The listing of sessions. */
#include "daemon/report/commands.h"
#include "daemon/report/stats.h"
#include "daemon/report/table.h"
#include "shm/xid/horizon.h"

#include <stdlib.h>

static void put_session(struct query *query, uint32_t slot, const struct identity *client,
                        uint32_t locks, uint32_t permits)
{
    struct output *out = &query->out;
    struct wait wait;
    bool waiting = wait_read(query->table, slot, &wait);

    put_open(out, NULL, '{');
    put_client(out, client->session, client->pid, client->label);
    put_number(out, "uid", client->uid);
    put_string(out, "state", client_is_kept(client) ? "kept" : waiting ? "waiting" : "running");
    put_seconds(out, "age_seconds", wall_age_ms(client->connected_s));
    put_number(out, "locks", locks);
    put_number(out, "permits", permits);
    put_parent(out, parent_read(query->table, slot));
    if (waiting)
        put_seconds(out, "wait_seconds", wait_age_ms(&wait));
    else
        put_null(out, "wait_seconds");
    put_nonzero(out, "xid", xid_of_slot(query->table, slot));
    put_nonzero(out, "xmin", GET(query->table->slots[slot].xmin));
    put_bool(out, "retired", false);
    put_close(out, '}');
}

void report_sessions(struct query *query)
{
    const struct table *table = query->table;
    uint32_t *held = calloc(2 * (size_t)table->slot_count, sizeof *held), *permits;
    struct stats stats = {0};

    if (held == NULL) {
        query_fail_memory(query);
        return;
    }
    permits = held + table->slot_count;
    stats_count_locks(table, &stats, held);
    semaphores_count(query, &stats.semaphores, permits);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++) {
        struct identity client;

        if (query_continues(query) && client_read(query, slot, &client))
            put_session(query, slot, &client, held[slot], permits[slot]);
    }
    free(held);
}
