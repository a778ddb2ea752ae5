#include "client/xid/xid.h"

#include "client/core/exchange.h"
#include "client/lock/request.h"
#include "client/xid/pin.h"
#include "client/xid/snapshot.h"
#include "shm/core/doorbell.h"
#include "shm/xid/horizon.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    KEPT_INNER = 4096,
    /* An id is thrown away if its lock's bucket is latched. So many in a row cannot be chance. */
    LOCK_TRIES = 256,
};

static void finish_outermost(hf_session *s, enum outcome outcome)
{
    xid_finish(&s->table, s->agent.index, outcome);
    for (size_t i = 0; i < s->xids.inner_count; i++)
        history_set(&s->table, s->xids.inner[i].id, outcome);
    RELEASE(s->agent.slot->family, 0); /* pairs with horizon_compute */
}

void xids_finish(hf_session *s, const hf_owner *transaction, bool commit, bool in_table)
{
    struct xids *xids = &s->xids;
    bool is_outermost = transaction->parent == &s->root;

    if (!is_outermost && (commit || xids->inner_count == transaction->first_inner))
        return;
    if (in_table) {
        xid_pin(&s->agent);
        if (is_outermost)
            finish_outermost(s, commit ? OUTCOME_COMMITTED : OUTCOME_ABORTED);
        else
            for (size_t i = xids->inner_count; i-- > transaction->first_inner;)
                xid_abort_inner(&s->table, xids->inner[i].id, xids->inner[i].position);
        xids_unpin(s, is_outermost ? xids->outermost : 0);
    }
    xids->inner_count = transaction->first_inner;
    if (!is_outermost)
        return;
    xids->outermost = 0;
    xids->has_inner = false;
    if (xids->inner_capacity > KEPT_INNER) {
        free(xids->inner);
        xids->inner = NULL;
        xids->inner_capacity = 0;
    }
}

static hf_status fail_assignment(hf_session *s, enum xid_result result)
{
    char phrase[IDENTITY_PHRASE_SIZE] = "a session that has just gone";
    struct identity who;

    if (result == XID_NO_ROOM)
        return fail_backing(s, -ENOSPC);
    if (result == XID_UNRESERVED) {
        doorbell_ask(&s->table, NOTICE_RESERVE_XIDS);
        return fail(s, HF_UNAVAILABLE,
                    "the reserved transaction ids are used up: start the daemon, or see its log "
                    "for why it cannot write its state file");
    }
    if (slot_identify(&s->table, horizon_laggard(&s->table), &who))
        identity_phrase(&who, phrase);
    return fail(s, HF_FULL,
                "the history of transaction ids is full, because %s has an old snapshot or "
                "transaction: end that, or raise xid_history",
                phrase);
}

static bool make_room_for_inner(struct xids *xids)
{
    size_t capacity = 2 * xids->inner_count + 16;
    struct own_inner *larger;

    if (xids->inner_count < xids->inner_capacity)
        return true;
    larger = realloc(xids->inner, capacity * sizeof *larger);
    if (larger == NULL)
        return false;
    xids->inner = larger;
    xids->inner_capacity = capacity;
    return true;
}

static enum xid_result draw(hf_session *s, bool is_inner, struct own_inner *drawn)
{
    enum xid_result result;

    if (!is_inner)
        return xid_assign(&s->agent, &drawn->id);
    xid_pin(&s->agent);
    result = xid_assign_inner(&s->agent, &drawn->id, &drawn->position);
    xids_unpin(s, 0);
    return result;
}

static void throw_away(hf_session *s, bool is_inner, const struct own_inner *drawn)
{
    xid_pin(&s->agent);
    if (is_inner)
        xid_abort_inner(&s->table, drawn->id, drawn->position);
    else
        xid_finish(&s->table, s->agent.index, OUTCOME_ABORTED);
    xids_unpin(s, is_inner ? 0 : drawn->id);
}

/* A transaction holds its id's lock, which is what hf_xid_wait waits for. */
static hf_status draw_and_lock(hf_session *s, hf_owner *transaction, struct own_inner *drawn)
{
    bool is_inner = transaction->parent != &s->root;
    struct request request = {
        .mode = MODE_EXCLUSIVE, .flags = REQUEST_IMPATIENT, .set = transaction->locks};
    hf_status status = pool_allow(s);
    enum xid_result result;

    if (status == HF_OK)
        status = pool_prepare(s, 0);
    if (status != HF_OK)
        return status;
    while ((result = draw(s, is_inner, drawn)) == XID_JUMPING) {
        status = xids_await_jump(s);
        if (status != HF_OK)
            return status;
    }
    if (result != XID_OK)
        return fail_assignment(s, result);
    request.key.key = key_make(KEY_XID, drawn->id, 0);
    status = request_run(s, &request);
    if (status != HF_OK && status != HF_LOST)
        throw_away(s, is_inner, drawn);
    return status;
}

static hf_status assign(hf_session *s, hf_owner *transaction)
{
    bool is_inner = transaction->parent != &s->root;
    hf_status status = HF_BUSY;
    struct own_inner drawn = {0};

    if (is_inner && !make_room_for_inner(&s->xids))
        return fail_memory(s);
    for (int tries = 0; tries < LOCK_TRIES && status == HF_BUSY; tries++)
        status = draw_and_lock(s, transaction, &drawn);
    if (status != HF_OK)
        return status;
    transaction->xid = drawn.id;
    if (is_inner)
        s->xids.inner[s->xids.inner_count++] = drawn;
    else
        s->xids.outermost = drawn.id;
    if (!s->xids.has_inner) {
        s->xids.has_inner = is_inner;
        snapshots_learn_own(s);
    }
    return HF_OK;
}

hf_status hf_xid_assign(hf_session *s, hf_xid *out)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);

    if (status != HF_OK)
        return status;
    if (out == NULL)
        return fail(s, HF_INVALID, "out is NULL: pass where to store the id");
    if (s->transaction == NULL)
        return fail(s, HF_STATE, "only a transaction has an id: call hf_begin first");
    if (s->xids.outermost == 0) {
        hf_owner *outermost = s->transaction;

        while (outermost->parent != &s->root)
            outermost = outermost->parent;
        status = xids_need_windows(s);
        if (status == HF_OK)
            status = assign(s, outermost);
    }
    if (status == HF_OK && s->transaction->xid == 0)
        status = assign(s, s->transaction);
    if (status == HF_OK)
        *out = s->transaction->xid;
    return status;
}

static hf_status read_outcome(hf_session *s, hf_xid xid, enum outcome *out)
{
    hf_status status;

    if (xid == 0 || xid >= xid_next(&s->table))
        return fail(s, HF_INVALID,
                    "%" PRIu64 " is not a transaction id that has been given out: for the ids in "
                    "restored data, call hf_xid_advance first",
                    xid);
    status = xids_pin(s);
    if (status == HF_OK) {
        *out = xid_outcome(&s->table, xid);
        xids_unpin(s, 0);
    }
    return status;
}

hf_status hf_xid_status(hf_session *s, hf_xid xid, hf_xid_state *out)
{
    static const hf_xid_state states[] = {[OUTCOME_NONE] = HF_XID_RUNNING,
                                          [OUTCOME_COMMITTED] = HF_XID_COMMITTED,
                                          [OUTCOME_ABORTED] = HF_XID_ABORTED,
                                          [OUTCOME_ABANDONED] = HF_XID_ABANDONED,
                                          [OUTCOME_FORGOTTEN] = HF_XID_FORGOTTEN};
    hf_status status = session_admit(s, GATE_CALLBACK);
    enum outcome outcome = OUTCOME_NONE;

    if (status != HF_OK)
        return status;
    if (out == NULL)
        return fail(s, HF_INVALID, "out is NULL: pass where to store the state");
    status = read_outcome(s, xid, &outcome);
    if (status == HF_OK)
        *out = states[outcome];
    return status;
}

/* Passes a moment while an id is running whose session has yet to lock it. */
static hf_status wait_for_lock(hf_session *s, struct request *request)
{
    if (request->deadline.timeout_ms > 0 && GET(s->canceled))
        return request_fail(s, request, LOCK_CANCELED, NULL);
    if (session_is_lost(s) || clock_now_ns() >= deadline_resolve(&request->deadline))
        return request_fail(s, request, LOCK_TIMEOUT, NULL);
    if (!xids_pause() && request->deadline.interruptible)
        return request_fail(s, request, LOCK_CANCELED, NULL);
    return HF_OK;
}

hf_status hf_xid_wait(hf_session *s, hf_xid xid, unsigned flags, int64_t timeout_ms)
{
    hf_status status = session_admit(s, GATE_ALL);
    enum outcome outcome = OUTCOME_NONE;
    struct request request;

    if (status != HF_OK)
        return status;
    if (flags & ~HF_INTERRUPTIBLE)
        return fail_flags(s, "hf_xid_wait", flags & ~HF_INTERRUPTIBLE, "only HF_INTERRUPTIBLE");
    if (timeout_ms < 0)
        return fail_timeout_value(s, timeout_ms);
    request = request_for(s, flags, timeout_ms);
    request.key.key = key_make(KEY_XID, xid, 0);
    request.mode = MODE_SHARE;
    for (bool is_first = true;; is_first = false) {
        status = read_outcome(s, xid, &outcome);
        if (status != HF_OK || outcome != OUTCOME_NONE)
            return status;
        if (cache_held_modes(s, request.key) != 0)
            return fail(s, HF_STATE,
                        "%" PRIu64 " is this session's own id, so the wait would never end", xid);
        if (!is_first)
            status = wait_for_lock(s, &request);
        if (status == HF_OK)
            status = request_run(s, &request);
        /* Its session may be stopped between finishing the id and releasing the lock. */
        if ((status == HF_TIMEOUT || status == HF_BUSY) &&
            read_outcome(s, xid, &outcome) == HF_OK && outcome != OUTCOME_NONE)
            return HF_OK;
        if (status != HF_OK)
            return status;
        request_undo(s, &request);
    }
}

hf_status hf_xid_advance(hf_session *s, hf_xid least)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status != HF_OK || least <= xid_next(&s->table))
        return status;
    if (least > XID_LIMIT / 2)
        return fail(s, HF_INVALID, "%" PRIu64 " is too high: ids can be advanced to 2^61 at most",
                    least);
    return daemon_ask(s, MESSAGE_ADVANCE, least, NULL);
}

hf_status hf_horizon(hf_session *s, hf_xid *out)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status != HF_OK)
        return status;
    if (out == NULL)
        return fail(s, HF_INVALID, "out is NULL: pass where to store the horizon");
    *out = horizon_compute(&s->table, NULL);
    return HF_OK;
}
