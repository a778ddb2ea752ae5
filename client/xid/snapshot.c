#include "client/xid/snapshot.h"

#include "client/xid/idset.h"
#include "client/xid/pin.h"
#include "shm/xid/cut.h"
#include "shm/xid/horizon.h"

#include <stdlib.h>
#include <string.h>

#define NO_TRANSACTION UINT64_MAX

struct view {
    struct cut cut;
    struct idset running;
    size_t users; /* snapshots, and the session if it is the latest */
    uint32_t capacity;
    hf_xid least_needed; /* an id below this is forgotten, unless another holds the horizon back */
    bool is_whole;
    bool knows_horizon; /* it has been computed since the view was made */
    uint32_t ids[];
};

_Static_assert((int)IDSET_PADDING >= CUT_PADDING, "a view's padding serves both");

struct hf_snapshot {
    struct view *view;
    hf_session *session;
    hf_xid own; /* the outermost id of the transaction that it was taken in, or UINT64_MAX */
    bool own_has_inner;
    uint64_t transaction;
    struct link in_owner, in_session;
};

static void view_unref(struct view *view)
{
    if (view != NULL && --view->users == 0) {
        free(view->running.table);
        free(view);
    }
}

static NOINLINE bool view_replace(struct snapshots *snapshots, uint32_t needed, bool keep_cut)
{
    struct view *last = snapshots->latest, *view;
    uint32_t capacity = needed + needed / 2 + 16;

    view = malloc(sizeof *view + (capacity + IDSET_PADDING) * sizeof view->ids[0]);
    if (view == NULL)
        return false;
    *view = (struct view){.running.ids = view->ids, .users = 1, .capacity = capacity};
    if (last != NULL && keep_cut) {
        view->cut = last->cut;
        memcpy(view->ids, last->ids, last->cut.count * sizeof view->ids[0]);
    }
    view_unref(last);
    snapshots->latest = view;
    return true;
}

/*
 * Makes the latest view one that no snapshot uses, with room for so many ids. If it is to be
 * advanced, it keeps its cut.
 */
static inline bool view_renew(struct snapshots *snapshots, uint32_t needed, bool keep_cut)
{
    const struct view *last = snapshots->latest;

    return (last != NULL && last->users == 1 && last->capacity >= needed) ||
           view_replace(snapshots, needed, keep_cut);
}

/* Makes the latest view from what it was, if that is possible and pays. */
static bool view_advance(hf_session *s, uint64_t head)
{
    struct view *view = s->snapshots.latest;
    uint64_t xmax = view != NULL && view->is_whole ? xid_cut_reach(&s->table, &view->cut, head) : 0;

    if (xmax == 0 ||
        !view_renew(&s->snapshots, view->cut.count + (uint32_t)(xmax - view->cut.xmax), true))
        return false;
    view = s->snapshots.latest;
    view->is_whole = xid_cut_advance(&s->table, &view->cut, head, xmax, view->ids);
    return view->is_whole;
}

/* Makes the latest view from every session's cell. False without memory. */
static bool view_scan(hf_session *s, uint64_t head)
{
    for (uint32_t needed = 0;; head = xid_catch_up(&s->table)) {
        struct view *view;

        if (!view_renew(&s->snapshots, needed + table_slots_used(&s->table), false))
            return false;
        view = s->snapshots.latest;
        view->cut.head = head;
        view->cut.xmin = s->snapshots.last_xmin;
        view->is_whole = xid_cut(&s->table, &view->cut, view->ids, view->capacity);
        if (view->is_whole)
            return true;
        needed = view->cut.count;
    }
}

/* Brings the latest view up to date. The session is pinned, and has published its xmin. */
static bool view_refresh(hf_session *s)
{
    const struct xid_header *xids = &s->table.header->xids;
    struct view *view = s->snapshots.latest;
    uint64_t head = xid_catch_up(&s->table);

    /* A jump, and the withdrawal of a candidate that the view counted, leave the head in place. */
    if (view != NULL && view->is_whole && view->cut.head == head &&
        view->cut.xmax >= GET(xids->skipped_to) && view->cut.xmin >= GET(xids->horizon))
        return true;
    if (!view_advance(s, head) && !view_scan(s, head))
        return false;
    view = s->snapshots.latest;
    idset_seal(&view->running, view->cut.count, (uint32_t)view->cut.xmax);
    s->snapshots.last_xmin = view->cut.xmin;
    view->knows_horizon = false;
    view->least_needed = view->cut.xmax > s->table.geometry.xid_history
                             ? view->cut.xmax - s->table.geometry.xid_history
                             : 0;
    if (view->least_needed > view->cut.xmin)
        view->least_needed = view->cut.xmin;
    return true;
}

static void learn_own(hf_snapshot *snapshot, const struct xids *xids)
{
    snapshot->own = xids->outermost != 0 ? xids->outermost : UINT64_MAX;
    snapshot->own_has_inner = xids->has_inner;
}

void snapshots_learn_own(hf_session *s)
{
    for (struct link *link = s->snapshots.live.next; link != &s->snapshots.live;
         link = link->next) {
        hf_snapshot *snapshot = CONTAINER_OF(link, hf_snapshot, in_session);

        if (snapshot->transaction != s->xids.transactions)
            return;
        learn_own(snapshot, &s->xids);
    }
}

static inline bool holds_history(const hf_session *s)
{
    return !session_is_forked(s) && !session_is_lost(s);
}

/* Holds the horizon at the oldest snapshot, or lets it go. */
static void publish_xmin(hf_session *s)
{
    const struct link *live = &s->snapshots.live;
    const struct view *oldest =
        list_is_empty(live) ? NULL : CONTAINER_OF(live->prev, hf_snapshot, in_session)->view;

    /* Comes after the lookups in what it lets go. Pairs with horizon_compute. */
    RELEASE(s->agent.slot->xmin, oldest != NULL ? oldest->cut.xmin : 0);
    s->snapshots.least_needed = oldest != NULL ? oldest->least_needed : 0;
}

/*
 * A lower bound for the next snapshot's xmin: what had finished for the last one stays finished.
 * The horizon alone would do, but sessions that take turns at being preempted in the middle of a
 * snapshot would then hold it in place for ever.
 */
static hf_xid least_xmin(const hf_session *s)
{
    hf_xid horizon = GET(s->table.header->xids.horizon);

    return s->snapshots.last_xmin > horizon ? s->snapshots.last_xmin : horizon;
}

hf_status hf_snapshot_take(hf_session *s, hf_snapshot **out)
{
    hf_status status = session_admit(s, GATE_CALLBACK);
    struct snapshots *snapshots;
    hf_snapshot *snapshot;

    if (status != HF_OK)
        return status;
    if (out == NULL)
        return fail(s, HF_INVALID, "out is NULL: pass where to store the snapshot");
    snapshots = &s->snapshots;
    if (snapshots->spare == NULL)
        snapshots->spare = malloc(sizeof *snapshot);
    if (snapshots->spare == NULL)
        return fail_memory(s);
    if (list_is_empty(&snapshots->live))
        SET(s->agent.slot->xmin, least_xmin(s)); /* so that the horizon cannot pass it meanwhile */
    status = xids_pin(s);
    if (status == HF_OK && !view_refresh(s))
        status = fail_memory(s);
    if (status == HF_OK) {
        snapshot = snapshots->spare;
        snapshots->spare = NULL;
        snapshot->view = snapshots->latest;
        snapshot->view->users++;
        snapshot->session = s;
        snapshot->transaction = s->transaction != NULL ? s->xids.transactions : NO_TRANSACTION;
        learn_own(snapshot, &s->xids);
        list_push(&s->current->snapshots, &snapshot->in_owner);
        list_push(&snapshots->live, &snapshot->in_session);
        *out = snapshot;
    }
    publish_xmin(s);
    xids_unpin(s, 0);
    return status;
}

/*
 * For a session that has let go of an old id. If that still runs, its own end trims the history, so
 * releasing snapshots beside a long transaction need not visit every session each time.
 */
static NOINLINE void trim_unless_running(hf_session *s, hf_xid xid)
{
    /* Either this finds the cell empty, or that trim sees our xmin and pins. Pairs with trim. */
    atomic_thread_fence(memory_order_seq_cst);
    if (xid_of_slot(&s->table, s->snapshots.laggard) != xid)
        s->snapshots.laggard = slot_of_xid(&s->table, xid);
    if (s->snapshots.laggard == 0)
        xids_unpin(s, xid);
}

void hf_snapshot_release(hf_snapshot *snapshot)
{
    hf_session *s;

    if (snapshot == NULL)
        return;
    s = snapshot->session;
    list_remove(&snapshot->in_owner);
    list_remove(&snapshot->in_session);
    if (holds_history(s)) {
        bool was_oldest = snapshot->in_session.next == &s->snapshots.live;

        publish_xmin(s);
        xids_unpin(s, 0);
        if (was_oldest && xids_lags(s, snapshot->view->cut.xmin))
            trim_unless_running(s, snapshot->view->cut.xmin);
    }
    view_unref(snapshot->view);
    if (s->snapshots.spare == NULL)
        s->snapshots.spare = snapshot;
    else
        free(snapshot);
}

void snapshots_release(struct link *owned)
{
    for (struct link *link = owned->next, *next; link != owned; link = next) {
        next = link->next;
        hf_snapshot_release(CONTAINER_OF(link, hf_snapshot, in_owner));
    }
}

void snapshots_deinit(hf_session *s)
{
    view_unref(s->snapshots.latest);
    free(s->snapshots.spare);
}

/* For reading inner ids, or history that is older than the snapshots pin. xids_unpin ends it. */
static bool pin_briefly(hf_session *s)
{
    if (!holds_history(s))
        return false;
    xid_pin(&s->agent);
    return true;
}

/*
 * For an id from the snapshot's xmin on, whose entry stays as long as the snapshot holds the
 * horizon. In a fork child or a lost session it holds nothing, and the entry may be gone.
 */
static enum inner_answer find_inner(const hf_snapshot *snapshot, hf_xid xid,
                                    struct inner_facts *out)
{
    hf_session *s = snapshot->session;
    bool is_pinned = pin_briefly(s);
    enum inner_answer answer = inner_peek(&s->table, xid, out);

    if (is_pinned)
        xids_unpin(s, 0);
    return answer;
}

static bool is_own(const hf_snapshot *snapshot, hf_xid xid)
{
    struct inner_facts inner;

    return xid == snapshot->own ||
           (snapshot->own_has_inner && xid > snapshot->own &&
            xid < xid_next(&snapshot->session->table) &&
            find_inner(snapshot, xid, &inner) == INNER_YES && inner.outermost == snapshot->own);
}

/* What an id was when the snapshot was taken. */
enum progress {
    PROGRESS_FINISHED,
    PROGRESS_RUNNING,
    PROGRESS_UNKNOWN, /* it may have been an inner id of one that was running */
};

/* An inner id runs as long as its outermost, unless it had aborted by itself. */
static NOINLINE enum progress progress_among_inner(const hf_snapshot *snapshot, hf_xid xid)
{
    struct view *view = snapshot->view;
    struct inner_facts inner;
    enum inner_answer answer;

    if (idset_has(&view->running, (uint32_t)xid))
        return PROGRESS_RUNNING;
    answer = find_inner(snapshot, xid, &inner);
    /* A horizon that the snapshot holds back passes only ids that had finished or were unused. */
    if (answer == INNER_TRIMMED && !holds_history(snapshot->session))
        return PROGRESS_UNKNOWN;
    if (answer != INNER_YES || inner.outermost < view->cut.xmin ||
        !idset_has(&view->running, (uint32_t)inner.outermost))
        return PROGRESS_FINISHED;
    return inner.aborted_at == 0 || inner.aborted_at > view->cut.head ? PROGRESS_RUNNING
                                                                      : PROGRESS_FINISHED;
}

ALWAYS_INLINE enum progress progress_of(const hf_snapshot *snapshot, hf_xid xid)
{
    struct view *view = snapshot->view;

    if (xid < view->cut.xmin || xid >= view->cut.xmax)
        return xid >= view->cut.xmax ? PROGRESS_RUNNING : PROGRESS_FINISHED;
    /* First, so that the usual case has no branch on an answer that is hard to predict. */
    if (unlikely(view->cut.has_inner))
        return progress_among_inner(snapshot, xid);
    return idset_has(&view->running, (uint32_t)xid) ? PROGRESS_RUNNING : PROGRESS_FINISHED;
}

bool hf_snapshot_running(hf_snapshot *snapshot, hf_xid xid)
{
    if (snapshot == NULL || (unlikely(xid == snapshot->own || snapshot->own_has_inner) &&
                             is_own(snapshot, xid) && xid != UINT64_MAX))
        return false;
    return progress_of(snapshot, xid) != PROGRESS_FINISHED;
}

/* For an id that is older than xid_history, or an inner one that has yet to be given its outcome.
 */
static NOINLINE enum outcome look_further(const hf_snapshot *snapshot, hf_xid xid)
{
    hf_session *s = snapshot->session;
    struct view *view = snapshot->view;
    enum outcome outcome;
    bool is_inner;

    if (xid < view->least_needed) {
        if (!view->knows_horizon && !session_is_forked(s))
            horizon_compute(&s->table, NULL);
        view->knows_horizon = true;
        if (xid < GET(s->table.header->xids.horizon))
            return OUTCOME_FORGOTTEN;
    }
    if (!pin_briefly(s))
        return OUTCOME_FORGOTTEN;
    outcome = history_resolve(&s->table, xid, &is_inner);
    xids_unpin(s, 0);
    return outcome;
}

hf_visibility hf_snapshot_visible(hf_snapshot *snapshot, hf_xid xid)
{
    const struct table *table;
    enum progress progress;
    enum outcome outcome;

    if (snapshot == NULL || xid == 0 || xid >= XID_LIMIT)
        return HF_INVISIBLE;
    table = &snapshot->session->table;
    if (unlikely(xid >= snapshot->own) && is_own(snapshot, xid))
        return history_get(table, xid) == OUTCOME_ABORTED ? HF_INVISIBLE : HF_VISIBLE;
    progress = progress_of(snapshot, xid);
    if (progress != PROGRESS_FINISHED)
        return progress == PROGRESS_RUNNING ? HF_INVISIBLE : HF_UNKNOWN;
    outcome = xid >= snapshot->view->least_needed ? history_get(table, xid) : OUTCOME_NONE;
    if (unlikely(outcome == OUTCOME_NONE))
        outcome = look_further(snapshot, xid);
    return outcome == OUTCOME_COMMITTED ? HF_VISIBLE
           : outcome == OUTCOME_ABORTED ? HF_INVISIBLE
                                        : HF_UNKNOWN;
}

hf_xid hf_snapshot_xmin(const hf_snapshot *snapshot)
{
    return snapshot != NULL ? snapshot->view->cut.xmin : 0;
}

hf_xid hf_snapshot_xmax(const hf_snapshot *snapshot)
{
    return snapshot != NULL ? snapshot->view->cut.xmax : 0;
}
