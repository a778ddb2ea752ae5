/*
 * The wait tree. Each session that waits or blocks comes once, under the first of its blockers,
 * so the output is linear however many edges there are.
 */
#include "daemon/report/commands.h"
#include "daemon/report/waits.h"

#include <stdlib.h>

/* A session's place in the tree. References are slots, with 0 for none. */
struct branch {
    uint32_t above, first_child, next_sibling;
    uint32_t reached_from; /* for cut_cycles */
    uint32_t weight;       /* of a root: the sessions below it or, if more, those that it blocks */
};

struct tree {
    struct query *query;
    const struct wait_node *nodes;
    struct branch *branches; /* by slot */
    uint32_t *order;         /* the slots that are listed */
    uint32_t count;
};

static void put_wait(const struct tree *tree, const struct wait_node *node)
{
    struct output *out = &tree->query->out;

    put_open(out, "wait", '{');
    put_key(out, node->key->key, node->key->name);
    put_mode(out, node->mode);
    if (node->mode == MODE_PERMIT) {
        put_number(out, "limit", node->limit);
        put_number(out, "count", node->count);
    }
    put_seconds(out, "age_seconds", node->wait_ms);
    put_nonzero(out, "position", node->position);
    put_number(out, "blocker_count", node->blocker_count);
    put_number(out, "holder_count", node->holder_count);
    put_open(out, "blocked_by", '[');
    for (size_t i = 0; i < BLOCKERS_LISTED && node->blockers[i] != 0; i++) {
        uint64_t session = tree->nodes[node->blockers[i]].client.session;

        if (session != 0)
            put_number(out, NULL, session);
    }
    put_close(out, ']');
    put_nonzero(out, "behind", tree->nodes[node->behind].client.session);
    if (node->petition != NULL)
        put_nonempty(out, "blocking_host", node->petition->blocking_host);
    put_close(out, '}');
}

static void put_hold(struct output *out, const struct wait_node *node)
{
    if (node->hold.key == NULL) {
        put_null(out, "hold");
        return;
    }
    put_open(out, "hold", '{');
    put_key(out, node->hold.key->key, node->hold.key->name);
    put_mode(out, node->hold.mode);
    put_hold_age(out, node->hold.since_s);
    put_close(out, '}');
}

/* An ancestor that neither waits nor blocks has no row, so each is given with its own tie. */
static void put_ancestors(struct query *query, uint32_t slot)
{
    struct output *out = &query->out;
    struct ancestry ancestry;

    nest_ancestry(query->table, slot, &ancestry);
    put_open(out, "ancestors", '[');
    for (uint32_t i = 0; i < ancestry.count; i++) {
        struct identity client;

        if (!client_read(query, ancestry.ancestors[i].slot, &client))
            continue;
        put_open(out, NULL, '{');
        put_client(out, client.session, client.pid, client.label);
        put_parent(out, parent_read(query->table, ancestry.ancestors[i].slot));
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_node(const struct tree *tree, uint32_t slot, uint32_t depth)
{
    const struct wait_node *node = &tree->nodes[slot];
    struct output *out = &tree->query->out;

    put_open(out, NULL, '{');
    put_client(out, node->client.session, node->client.pid, node->client.label);
    put_bool(out, "kept", client_is_kept(&node->client));
    put_parent(out, parent_read(tree->query->table, slot));
    put_ancestors(tree->query, slot);
    put_number(out, "depth", depth);
    put_number(out, "blocking", node->blocking);
    put_hold(out, node);
    if (node->mode != 0)
        put_wait(tree, node);
    else
        put_null(out, "wait");
    put_close(out, '}');
}

/* Visits root and all below it, from the top down and without recursion. Returns how many those
 * are. */
static uint32_t walk(const struct tree *tree, uint32_t root, bool write)
{
    const struct branch *branches = tree->branches;
    uint32_t slot = root, depth = 0;

    for (uint32_t count = 1;; count++) {
        if (write)
            put_node(tree, slot, depth);
        if (branches[slot].first_child != 0) {
            slot = branches[slot].first_child;
            depth++;
            continue;
        }
        for (; slot != root && branches[slot].next_sibling == 0; depth--)
            slot = branches[slot].above;
        if (slot == root)
            return count;
        slot = branches[slot].next_sibling;
    }
}

static bool is_listed(const struct wait_node *node)
{
    return node->client.session != 0 && (node->mode != 0 || node->blocking > 0);
}

/* A cycle shows if it is about to be resolved, or was pieced together from different instants. */
static void cut_cycles(const struct tree *tree)
{
    struct branch *branches = tree->branches;

    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t start = tree->order[i], slot = start;

        for (; slot != 0 && branches[slot].reached_from == 0; slot = branches[slot].above)
            branches[slot].reached_from = start;
        if (slot != 0 && branches[slot].reached_from == start)
            branches[slot].above = 0;
    }
}

/* Sessions that wait for nothing come first, those with most behind them ahead; then by queue. */
static int compare_slots(const void *left, const void *right, void *arg)
{
    const struct tree *tree = arg;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct wait_node *x = &tree->nodes[a], *y = &tree->nodes[b];

    if ((x->mode != 0) != (y->mode != 0))
        return x->mode != 0 ? 1 : -1;
    if (tree->branches[a].weight != tree->branches[b].weight)
        return tree->branches[a].weight > tree->branches[b].weight ? -1 : 1;
    if (x->mode != 0 && x->key->key.lo != y->key->key.lo)
        return x->key->key.lo < y->key->key.lo ? -1 : 1;
    if (x->mode != 0 && x->key->key.hi != y->key->key.hi)
        return x->key->key.hi < y->key->key.hi ? -1 : 1;
    if (x->position != y->position)
        return x->position < y->position ? -1 : 1;
    return (x->client.session > y->client.session) - (x->client.session < y->client.session);
}

static void put_tree(struct tree *tree, uint32_t slot_count)
{
    struct branch *branches = tree->branches;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < slot_count; slot++) {
        uint32_t above = tree->nodes[slot].blockers[0];

        if (!is_listed(&tree->nodes[slot]))
            continue;
        tree->order[tree->count++] = slot;
        branches[slot].above = is_listed(&tree->nodes[above]) ? above : 0;
    }
    cut_cycles(tree);
    qsort_r(tree->order, tree->count, sizeof *tree->order, compare_slots, tree);
    for (uint32_t i = tree->count; i-- > 0;) {
        struct branch *branch = &branches[tree->order[i]];

        branch->next_sibling = branches[branch->above].first_child;
        branches[branch->above].first_child = tree->order[i];
    }
    for (uint32_t root = branches[0].first_child; root != 0; root = branches[root].next_sibling) {
        uint32_t below = walk(tree, root, false) - 1, blocking = tree->nodes[root].blocking;

        branches[root].weight = below > blocking ? below : blocking;
    }
    qsort_r(tree->order, tree->count, sizeof *tree->order, compare_slots, tree);
    for (uint32_t i = 0; i < tree->count && query_continues(tree->query); i++) {
        if (branches[tree->order[i]].above == 0)
            walk(tree, tree->order[i], true);
    }
}

void report_blockers(struct query *query)
{
    uint32_t slot_count = query->table->slot_count;
    struct wait_nodes waits = {0};
    struct tree tree = {
        .query = query,
        .branches = calloc(slot_count, sizeof *tree.branches),
        .order = calloc(slot_count, sizeof *tree.order),
    };

    if (tree.branches == NULL || tree.order == NULL) {
        query_fail_memory(query);
    } else if (wait_nodes_read(query, &waits)) {
        tree.nodes = waits.nodes;
        put_tree(&tree, slot_count);
    }
    wait_nodes_deinit(&waits);
    free(tree.branches);
    free(tree.order);
}
