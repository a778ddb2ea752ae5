/*
 * No deadlock is possible here, so one that is reported is false, and a wait that never ends is a
 * missed exemption. Each session asks for one key. Only a holder of HF_EXCLUSIVE has children, and
 * all who hold that at once are each other's ancestors. A parent waits only for children that its
 * own hold and those of its ancestors cannot block: attached ones, and detached ones that ask for
 * HF_ACCESS_SHARE, which must not be left behind the waiters that the parent blocks.
 */
#include "cli/stress/nesting.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    OFFER_PAUSES = 8, /* for which an offer stands if nobody takes it */
    PAUSE_US = 100,
    INVITATIONS = 2, /* with more, the children would have children without end */
};

static struct host *own_host(const struct worker *worker)
{
    return &worker->ledger->hosts[worker->seat];
}

/* The claimant of a host's nested session. */
static uint32_t nested_claimant(const struct worker *worker, uint32_t seat)
{
    return ledger_further_claimant(worker->ledger, seat, 0);
}

bool nesting_is_invited(const struct worker *worker)
{
    return worker->ledger->invitations > 0 && worker->seat < worker->ledger->host_count;
}

void round_stranger(struct worker *worker)
{
    uint32_t key = worker_pick_key(worker, FAMILY_NESTED);

    if (worker_lock(worker, key, worker_pick_mode(worker, key), 0) == HF_OK) {
        worker_dwell(worker);
        worker_unlock(worker);
    }
}

static bool has_children_to_await(const struct worker *parent)
{
    for (uint32_t seat = 0; seat < parent->ledger->host_count; seat++) {
        if (parent->ledger->hosts[seat].awaited_by == hf_session_id(parent->session))
            return true;
    }
    return false;
}

/* The exemption goes one way: a parent is refused a new mode that conflicts with a child's hold. */
static void check_descendants_exclude(struct worker *parent, uint32_t key)
{
    char name[WORKER_NAME_SIZE];
    hf_key real_key = worker_key(parent, key, name);

    for (uint32_t seat = 0; seat < parent->ledger->host_count; seat++) {
        uint32_t claimant = nested_claimant(parent, seat);

        if (parent->ledger->hosts[seat].awaited_by != hf_session_id(parent->session))
            continue;

        uint64_t child = ledger_holder(parent->ledger, claimant, key, HF_EXCLUSIVE);

        if (child == 0)
            continue;

        hf_status status = CALL(parent, hf_lock, parent->session, real_key, HF_SHARE, 0, 0);

        if (status == HF_BUSY)
            continue;
        worker_expect_ok(parent, status);
        if (ledger_holder(parent->ledger, claimant, key, HF_EXCLUSIVE) == child)
            worker_complain(parent, "overlap: was granted key %" PRIu32 " while its child held it",
                            key);
        MUST(parent, hf_unlock, parent->session, real_key, HF_SHARE, 0);
    }
}

/*
 * A child says that it is to be awaited and then reads the offer again; the parent withdraws the
 * offer and then looks for such children. So a parent that waits misses none that goes ahead.
 */
static void be_parent(struct worker *parent, uint32_t key)
{
    struct host *host = own_host(parent);
    struct offer *offer = &host->offer;
    struct ancestors *line = &offer->ancestors;

    *offer = (struct offer){key, !one_in(parent, 3), .ancestors = parent->ancestors};
    line->list[line->count].claimant = parent->claimant;
    line->list[line->count++].session = hf_session_id(parent->session);
    snprintf(offer->handle, sizeof offer->handle, "%s",
             CALL(parent, hf_session_handle, parent->session));
    host->offering = hf_session_id(parent->session);
    parent->ledger->invitations = INVITATIONS;
    for (int left = OFFER_PAUSES; left != 0 && !has_children_to_await(parent); left--)
        usleep(PAUSE_US);
    usleep(PAUSE_US);
    worker_take_kill_order(parent);
    host->offering = 0;
    while (offer->awaits_children && has_children_to_await(parent)) {
        check_descendants_exclude(parent, key);
        worker_note_call(parent, "a wait for its nested sessions");
        usleep(PAUSE_US);
    }
}

/* Copies an offer that stands, and returns its session and seat; or returns 0. */
static uint64_t find_offer(struct worker *worker, struct offer *offer, uint32_t *seat)
{
    uint32_t count = worker->ledger->host_count;

    for (uint32_t first = worker_random(worker, count), i = 0; i < count; i++) {
        struct host *host = &worker->ledger->hosts[ *seat = (first + i) % count];
        uint64_t parent = host->offering;

        if (parent == 0)
            continue;
        *offer = host->offer;
        atomic_thread_fence(memory_order_seq_cst);
        if (host->offering == parent)
            return parent;
    }
    return 0;
}

/* The session takes the key, and perhaps becomes a parent. Returns whether it had the key. */
static bool use_key(struct worker *session, uint32_t key, hf_mode mode)
{
    if (worker_lock(session, key, mode, 0) != HF_OK)
        return false;
    if (mode == HF_EXCLUSIVE && session->ancestors.count < ANCESTORS_MAX && !one_in(session, 4))
        be_parent(session, key);
    else
        worker_dwell(session);
    return true;
}

static void be_child(struct worker *worker, const struct offer *offer, uint64_t parent,
                     uint32_t parent_seat)
{
    struct ledger *ledger = worker->ledger;
    bool is_detached = one_in(worker, 4);
    hf_mode mode = one_in(worker, 2) ? HF_EXCLUSIVE : HF_ACCESS_SHARE + worker_random(worker, 8);
    uint32_t parent_claimant = nested_claimant(worker, parent_seat);
    struct worker child;
    hf_status status;

    if (is_detached && one_in(worker, 2))
        mode = HF_ACCESS_SHARE;
    if (!is_detached || mode == HF_ACCESS_SHARE)
        own_host(worker)->awaited_by = parent;
    if (ledger->hosts[parent_seat].offering != parent)
        return;
    if (!worker_open(worker, &child, 0, offer->handle, is_detached ? HF_DETACHED : 0, &status)) {
        if (status == HF_STATE &&
            ledger_holder(ledger, parent_claimant, offer->key, HF_EXCLUSIVE) == parent)
            worker_complain(worker, "was refused session %" PRIu64 " as a parent, though it lives",
                            parent);
        return;
    }
    if (!is_detached)
        child.ancestors = offer->ancestors;
    if (use_key(&child, offer->key, mode)) {
        worker_count(worker, is_detached ? TALLY_DETACHED : TALLY_NESTED);
        if (!is_detached &&
            ledger_holder(ledger, parent_claimant, offer->key, HF_EXCLUSIVE) != parent)
            worker_count(worker, TALLY_ORPHANS);
    }
    worker_disconnect(&child);
}

void round_nested(struct worker *worker)
{
    struct offer offer;
    struct worker root;
    uint32_t seat;
    hf_status status;

    if (nesting_is_invited(worker))
        worker->ledger->invitations--;
    if (worker->seat >= worker->ledger->host_count || worker->ledger->is_daemon_old ||
        one_in(worker, 8)) {
        round_stranger(worker);
        return;
    }

    uint64_t parent = find_offer(worker, &offer, &seat);

    if (parent != 0) {
        be_child(worker, &offer, parent, seat);
        own_host(worker)->awaited_by = 0;
    } else if (!one_in(worker, 4)) {
        usleep(
            PAUSE_US); /* if all became roots, they would queue up and leave nobody to be a child */
    } else if (worker_open(worker, &root, 0, NULL, 0, &status)) {
        use_key(&root, worker_pick_key(worker, FAMILY_NESTED), HF_EXCLUSIVE);
        worker_disconnect(&root);
    }
}
