#include "cli/stress/ids.h"

#include <inttypes.h>
#include <unistd.h>

enum intent {
    INTENT_NONE,
    INTENT_COMMIT,
    INTENT_ABORT,
    INTENT_BITS = 2,
};

hf_xid worker_assign_xid(struct worker *worker)
{
    hf_xid previous = worker->ledger->given_xid;
    hf_xid xid = 0;

    MUST(worker, hf_xid_assign, worker->session, &xid);
    if (xid <= previous)
        worker_complain(worker, "was given id %" PRIu64 " after id %" PRIu64, xid, previous);
    worker->ledger->given_xid = xid;
    worker_count(worker, TALLY_IDS);
    return xid;
}

static hf_xid_state state_of(struct worker *worker, hf_xid xid)
{
    hf_xid_state state = HF_XID_RUNNING;

    MUST(worker, hf_xid_status, worker->session, xid, &state);
    return state;
}

hf_status worker_wait_for_xid(struct worker *worker, hf_xid xid)
{
    struct deadline deadline = deadline_begin(worker);
    hf_status status =
        CALL(worker, hf_xid_wait, worker->session, xid, deadline.flags, deadline.timeout_ms);

    if (deadline_end(worker, deadline, status, true) == HF_OK &&
        state_of(worker, xid) == HF_XID_RUNNING)
        worker_complain(worker, "id %" PRIu64 " is running after hf_xid_wait", xid);
    return status;
}

/* An id finishes before its locks go, as its worker meant it to. Returns the id if it committed. */
static hf_xid check_last_writer(struct worker *worker, uint64_t writer)
{
    hf_xid xid = writer >> INTENT_BITS;
    enum intent intent = writer & ((1 << INTENT_BITS) - 1);
    hf_xid_state state = state_of(worker, xid);

    if (state == HF_XID_COMMITTED && intent == INTENT_COMMIT)
        return xid;
    if ((state == HF_XID_ABORTED && intent == INTENT_ABORT) || state == HF_XID_FORGOTTEN ||
        (state == HF_XID_ABANDONED && worker->options->kills_per_minute))
        return 0;
    worker_complain(worker, "id %" PRIu64 " has released its lock, in state %d with intent %d", xid,
                    state, intent);
}

/* Each holder of a key depends on the one before, and says so for round_snapshot to check. */
void round_chain(struct worker *worker)
{
    uint32_t key = worker_pick_key(worker, FAMILY_CHAIN);
    struct key_facts *facts = &worker->ledger->facts[key];
    bool commit = !one_in(worker, 8);
    hf_xid xid = 0;

    worker_begin(worker);
    if (one_in(worker, 2))
        xid = worker_assign_xid(worker);
    if (worker_lock(worker, key, HF_EXCLUSIVE, 0) != HF_OK) {
        worker_end(worker, false);
        return;
    }
    hf_xid previous = facts->writer ? check_last_writer(worker, facts->writer) : 0;
    bool inner = one_in(worker, 4);
    if (inner)
        worker_begin(worker);
    if (inner || !xid)
        xid = worker_assign_xid(worker);
    facts->writer = xid << INTENT_BITS | INTENT_NONE;
    if (previous)
        facts->link = previous << 32 | (uint32_t)xid;
    worker_dwell(worker);

    facts->writer = xid << INTENT_BITS | (commit ? INTENT_COMMIT : INTENT_ABORT);
    if (inner && !commit && one_in(worker, 2)) {
        worker_end(worker, false);
        worker_end(worker, true);
        return;
    }
    if (inner)
        worker_end(worker, true);
    worker_end(worker, commit);
    if (commit)
        worker->ledger->committed_xid = xid;
}

static hf_xid widen(uint32_t low_half, hf_xid near)
{
    return near + (hf_xid)(int64_t)(int32_t)(low_half - (uint32_t)near);
}

static void check_link(struct worker *worker, hf_snapshot *snapshot, uint64_t link)
{
    hf_xid previous = widen((uint32_t)(link >> 32), hf_snapshot_xmax(snapshot));
    hf_xid later = widen((uint32_t)link, hf_snapshot_xmax(snapshot));
    hf_visibility seen = hf_snapshot_visible(snapshot, later);

    if (seen == HF_VISIBLE && hf_snapshot_visible(snapshot, previous) == HF_INVISIBLE)
        worker_complain(worker, "a snapshot sees id %" PRIu64 " without id %" PRIu64 " before it",
                        later, previous);
    worker_dwell(worker);
    hf_visibility again = hf_snapshot_visible(snapshot, later);
    if (again != seen && again != HF_UNKNOWN)
        worker_complain(worker, "a snapshot changed its mind about id %" PRIu64, later);
}

void round_snapshot(struct worker *worker)
{
    hf_xid committed = worker->ledger->committed_xid;
    hf_snapshot *snapshot = NULL;
    hf_xid horizon = 0;

    MUST(worker, hf_snapshot_take, worker->session, &snapshot);
    worker_count(worker, TALLY_SNAPSHOTS);
    if (committed && hf_snapshot_visible(snapshot, committed) == HF_INVISIBLE)
        worker_complain(worker, "a snapshot misses id %" PRIu64 ", committed before", committed);
    for (int i = 0; i < 4; i++) {
        uint64_t link = worker->ledger->facts[worker_pick_key(worker, FAMILY_CHAIN)].link;

        if (link)
            check_link(worker, snapshot, link);
    }
    if (one_in(worker, 16))
        MUST(worker, hf_horizon, worker->session, &horizon);
    if (horizon > hf_snapshot_xmin(snapshot))
        worker_complain(worker, "the horizon %" PRIu64 " has passed a snapshot's xmin", horizon);
    CALL(worker, hf_snapshot_release, snapshot);
}

/* If a dead worker holds the horizon back for good, the supervisor reports the stall. */
void audit_horizon(struct worker *worker)
{
    for (hf_xid horizon = 0;; usleep(1000)) {
        MUST(worker, hf_horizon, worker->session, &horizon);
        if (horizon > worker->ledger->given_xid)
            return;
    }
}
