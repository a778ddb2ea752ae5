/*
 * A session's ancestors, and which of them its wait leads to. Unlike the deadlock detector, this
 * takes every session to be waiting for all its children, the detached ones included. Beyond the
 * session's own wait, it follows only the blockers that the listing names.
 */
#include "daemon/report/commands.h"
#include "daemon/report/waits.h"

#include <stdlib.h>

/* References are slots, with 0 for none. */
struct visit {
    uint32_t first_child, next_sibling;
    uint32_t next_to_visit;
    bool is_reached;
};

struct search {
    struct visit *visits; /* by slot */
    uint32_t to_visit;
};

static void reach(struct search *search, uint32_t slot)
{
    struct visit *visit = &search->visits[slot];

    if (slot == 0 || visit->is_reached)
        return;
    visit->is_reached = true;
    visit->next_to_visit = search->to_visit;
    search->to_visit = slot;
}

static void link_children(const struct table *table, struct visit *visits)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++) {
        uint32_t parent = parent_read(table, slot).slot;

        if (parent != 0) {
            visits[slot].next_sibling = visits[parent].first_child;
            visits[parent].first_child = slot;
        }
    }
}

static void search_from(uint32_t start, const struct wait_node *nodes, struct visit *visits)
{
    struct search search = {.visits = visits};

    reach(&search, start);
    while (search.to_visit != 0) {
        uint32_t slot = search.to_visit;

        search.to_visit = visits[slot].next_to_visit;
        for (size_t i = 0; i < BLOCKERS_LISTED; i++)
            reach(&search, nodes[slot].blockers[i]);
        reach(&search, nodes[slot].behind);
        reach(&search, nodes[slot].blocking_ancestor);
        for (uint32_t child = visits[slot].first_child; child != 0;
             child = visits[child].next_sibling)
            reach(&search, child);
    }
}

static void put_ancestors(struct query *query, uint32_t slot, const struct visit *visits)
{
    struct output *out = &query->out;
    struct ancestry ancestry;

    nest_ancestry(query->table, slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count; i++) {
        const struct ancestor *ancestor = &ancestry.ancestors[i];
        struct identity client;

        if (!client_read(query, ancestor->slot, &client) || client.session != ancestor->session)
            continue;
        put_open(out, NULL, '{');
        put_client(out, client.session, client.pid, client.label);
        put_bool(out, "detached", ancestor->is_detached);
        put_bool(out, "in_the_way", visits[ancestor->slot].is_reached);
        put_close(out, '}');
    }
}

void query_ancestors(struct query *query)
{
    struct visit *visits = calloc(query->table->slot_count, sizeof *visits);
    struct wait_nodes waits = {0};
    struct identity client;
    struct wait wait;
    uint32_t slot = client_find(query, &client);

    if (visits == NULL) {
        query_fail_memory(query);
    } else if (slot != 0) {
        if (wait_read(query->table, slot, &wait) && wait_nodes_read(query, &waits)) {
            link_children(query->table, visits);
            search_from(slot, waits.nodes, visits);
        }
        put_ancestors(query, slot, visits);
    }
    wait_nodes_deinit(&waits);
    free(visits);
}
