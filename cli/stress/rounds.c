/* The rounds with plain locks, and the choice among all rounds. */
#include "cli/stress/rounds.h"

#include "cli/stress/ids.h"
#include "cli/stress/nesting.h"
#include "cli/stress/permits.h"
#include "cli/stress/tasks.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

enum {
    PERIOD_MS = 50,
    CROWD = 128,
    PAUSE_US_PER_CLIENT = 500,
    BATCH_MAX = 6,
    SPIKE_MAX = 400, /* several chunks of records */
};

static bool lock_in_any_mode(struct worker *worker, uint32_t key, unsigned flags)
{
    return worker_lock(worker, key, worker_pick_mode(worker, key), flags) == HF_OK;
}

/* The same key several times over, as the fast path likes it. */
static void round_single(struct worker *worker)
{
    uint32_t key = worker_pick_key(worker, FAMILY_ORDERED);

    for (uint32_t left = 1 + worker_random(worker, 8); left; left--) {
        if (!lock_in_any_mode(worker, key, 0))
            return;
        worker_dwell(worker);
        worker_unlock(worker);
    }
}

/* A transaction with savepoints, repeated holds and holds of the session. */
static void round_ordered(struct worker *worker)
{
    uint32_t end = (FAMILY_ORDERED + 1) * worker->ledger->family_size;
    uint32_t key = worker_pick_key(worker, FAMILY_ORDERED);

    worker_begin(worker);
    for (uint32_t left = 1 + worker_random(worker, 6); left && key < end; left--) {
        hf_mode mode = worker_pick_mode(worker, key);

        if (one_in(worker, 4))
            worker_begin(worker);
        if (worker_lock(worker, key, mode, one_in(worker, 8) ? HF_SESSION : 0) == HF_OK &&
            one_in(worker, 4) && worker_lock(worker, key, mode, 0) != HF_OK)
            worker_complain(worker, "was refused key %" PRIu32 ", which it held", key);
        worker_dwell(worker);
        if (worker->depth > 1 && one_in(worker, 2))
            worker_end(worker, one_in(worker, 2));
        key += 1 + worker_random(worker, 4);
    }
    while (worker->depth)
        worker_end(worker, !one_in(worker, 4));
    if (worker->hold_count) {
        worker_dwell(worker);
        while (worker->hold_count)
            worker_note_release(worker);
        MUST(worker, hf_unlock_all, worker->session);
    }
}

static void round_batch(struct worker *worker)
{
    char names[BATCH_MAX][WORKER_NAME_SIZE];
    uint32_t numbers[BATCH_MAX];
    hf_key keys[BATCH_MAX];
    uint32_t count = 1 + worker_random(worker, BATCH_MAX);
    hf_mode mode = worker_pick_mode(worker, worker_pick_key(worker, FAMILY_BATCH));

    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = worker_pick_key(worker, FAMILY_BATCH);
        keys[i] = worker_key(worker, numbers[i], names[i]);
    }
    worker_begin(worker);
    struct deadline deadline = deadline_begin(worker);
    hf_status status = CALL(worker, hf_lock_many, worker->session, keys, count, mode,
                            deadline.flags, deadline.timeout_ms);
    deadline_end(worker, deadline, status, false);
    for (uint32_t i = 0; i < count; i++) {
        if (hf_holds(worker->session, keys[i], mode) != (status == HF_OK))
            worker_complain(worker, "hf_lock_many took some of its keys but not all");
        if (status == HF_OK)
            worker_note_grant(worker, numbers[i], mode, 0);
    }
    worker_dwell(worker);
    worker_end(worker, true);
}

/* Mostly strong modes, and often a pause between them, or cycles would hardly ever close. */
static void round_wild(struct worker *worker)
{
    uint32_t key = worker_pick_key(worker, FAMILY_WILD);
    bool has_permits = one_in(worker, 2);
    bool fine = true;

    worker->ledger->seats[worker->seat].may_deadlock = true;
    worker_begin(worker);
    hf_xid own = one_in(worker, 2) ? worker_assign_xid(worker) : 0;
    for (uint32_t left = 2 + worker_random(worker, 2); left && fine; left--) {
        hf_xid other = worker->ledger->given_xid;
        hf_mode mode = HF_ACCESS_EXCLUSIVE - worker_random(worker, one_in(worker, 2) ? 4 : 8);

        if (!one_in(worker, 4))
            key = worker_pick_key(worker, FAMILY_WILD);
        if (other && other != own && one_in(worker, 4))
            fine = worker_wait_for_xid(worker, other) == HF_OK;
        else if (has_permits && one_in(worker, 2))
            fine = take_wild_permits(worker);
        else
            fine = worker_lock(worker, key, mode, 0) == HF_OK;
        if (one_in(worker, 8))
            usleep(1);
    }
    worker_end(worker, fine);
    worker->ledger->seats[worker->seat].may_deadlock = false;
}

/* A mark on clean data is no fault if workers are killed: one may die before or after its work. */
static void check_mark(struct worker *worker, uint32_t key, hf_status status)
{
    bool dirty = worker->ledger->facts[key].dirty;

    if (status == HF_OK && dirty)
        worker_complain(worker, "key %" PRIu32 " was abandoned half way, unreported", key);
    if (status == HF_ABANDONED && !dirty && !worker->options->kills_per_minute)
        worker_complain(worker, "key %" PRIu32 " is reported abandoned, and was not", key);
}

static void round_robust(struct worker *worker)
{
    char name[WORKER_NAME_SIZE];
    uint32_t key = worker_pick_key(worker, FAMILY_ROBUST);
    _Atomic uint32_t *dirty = &worker->ledger->facts[key].dirty;
    hf_mode mode = one_in(worker, 3) ? HF_SHARE : HF_EXCLUSIVE;
    hf_status status = worker_lock(worker, key, mode, HF_ROBUST);

    if (status != HF_OK && status != HF_ABANDONED)
        return;
    check_mark(worker, key, status);
    if (mode == HF_EXCLUSIVE) {
        if (status == HF_ABANDONED) {
            worker_count(worker, TALLY_ABANDONED);
            *dirty = false;
            MUST(worker, hf_mark_consistent, worker->session, worker_key(worker, key, name));
        }
        *dirty = true;
        worker_dwell(worker);
        if (one_in(worker, 32))
            MUST(worker, hf_mark_abandoned, worker->session, worker_key(worker, key, name));
        else
            *dirty = false;
    }
    worker_unlock(worker);
}

static void round_extension(struct worker *worker)
{
    char name[WORKER_NAME_SIZE];
    uint32_t key = worker_pick_key(worker, FAMILY_EXTENSION);
    hf_key relation = worker_key(worker, key, name);

    worker_begin(worker);
    struct deadline deadline = deadline_begin(worker);
    hf_status status = CALL(worker, hf_extend_lock, worker->session, relation, deadline.flags,
                            deadline.timeout_ms);
    if (deadline_end(worker, deadline, status, false) == HF_OK) {
        worker_note_grant(worker, key, HF_ACCESS_EXCLUSIVE, 0);
        worker_dwell(worker);
        if (one_in(worker, 2)) {
            worker_note_release(worker);
            MUST(worker, hf_extend_unlock, worker->session, relation);
        }
    }
    worker_end(worker, one_in(worker, 2));
}

/* Many keys that only this seat uses: if one is held, it has leaked from a killed worker. */
static void round_spike(struct worker *worker)
{
    uint64_t first = (uint64_t)(worker->seat + 1) << 32;

    worker_begin(worker);
    for (uint32_t i = worker_random(worker, SPIKE_MAX); i; i--) {
        MUST(worker, hf_lock, worker->session, hf_id_in(worker->ledger->space, first + i),
             HF_EXCLUSIVE, 0, HF_FOREVER);
    }
    worker_end(worker, true);
}

/* Leaves in the middle of a transaction. */
static void round_reconnect(struct worker *worker)
{
    int keep = -1;

    worker_begin(worker);
    if (one_in(worker, 4)) {
        hf_status status = CALL(worker, hf_keep_fd, worker->session, &keep);

        worker_expect_ok(worker, status == HF_UNAVAILABLE ? HF_OK : status);
    }
    worker_assign_xid(worker);
    lock_in_any_mode(worker, worker_pick_key(worker, FAMILY_ORDERED), 0);
    worker_disconnect(worker);
    if (keep >= 0)
        close(keep);
    worker_connect(worker);
}

static const struct round {
    uint32_t per_thousand;
    void (*run)(struct worker *worker);
} rounds[] = {
    {216, round_single},   {180, round_ordered}, {150, round_chain}, {150, round_snapshot},
    {80, round_extension}, {80, round_robust},   {60, round_batch},  {60, round_permits},
    {10, round_wild},      {6, round_nested},    {2, round_tasks},   {5, round_spike},
    {1, round_reconnect},
};

/*
 * In a steady mix, workers pile up behind whatever is slowest and seldom meet anywhere else. So for
 * every other period of time they all favor one kind of round, each kind in turn.
 */
static const struct round *pick_round(struct worker *worker)
{
    size_t period = (size_t)clock_now_ms() / PERIOD_MS;
    const struct round *round = rounds;
    size_t kinds = sizeof rounds / sizeof *rounds;

    /* The last two change the table's mapping, at a cost that grows with those who share it. */
    if (worker->options->clients > CROWD)
        kinds -= 2;
    if (period % 2 && !one_in(worker, 8))
        return &rounds[period / 2 % kinds];
    for (uint32_t pick = worker_random(worker, 1000); pick >= round->per_thousand; round++)
        pick -= round->per_thousand;
    return round;
}

/*
 * Thousands of workers that could all run would starve the daemon and the supervisor. A lower
 * priority is no cure: on a busy machine they would then crawl, holding locks of the kernel's.
 */
static void pause_in_a_crowd(struct worker *worker)
{
    uint32_t clients = worker->options->clients;

    if (clients > CROWD)
        poll(NULL, 0,
             (int)worker_random(worker, 1 + (clients - CROWD) * PAUSE_US_PER_CLIENT / 1000));
}

void worker_run(struct worker *worker)
{
    worker_connect(worker);
    for (;;) {
        ledger_rest(worker->ledger, worker->seat);
        pause_in_a_crowd(worker);
        if (worker->ledger->finished)
            break;
        worker_take_kill_order(worker);
        if (nesting_is_invited(worker))
            round_nested(worker);
        else
            pick_round(worker)->run(worker);
    }
    worker_disconnect(worker);
}

void worker_audit(struct worker *worker)
{
    char name[WORKER_NAME_SIZE];

    worker_connect(worker);
    for (uint32_t key = 0; ledger_family(worker->ledger, key) < FAMILY_PERMITS; key++) {
        hf_key real_key = worker_key(worker, key, name);

        worker_begin(worker);
        if (ledger_family(worker->ledger, key) == FAMILY_EXTENSION) {
            MUST(worker, hf_extend_lock, worker->session, real_key, 0, HF_FOREVER);
        } else if (worker_is_cluster_key(worker, key)) {
            MUST(worker, hf_lock, worker->session, real_key, HF_ACCESS_EXCLUSIVE, 0, HF_FOREVER);
        } else {
            hf_status status = CALL(worker, hf_lock, worker->session, real_key, HF_ACCESS_EXCLUSIVE,
                                    HF_ROBUST, HF_FOREVER);

            check_mark(worker, key, status);
            worker->ledger->facts[key].dirty = false;
            if (status == HF_ABANDONED)
                status = CALL(worker, hf_mark_consistent, worker->session, real_key);
            worker_expect_ok(worker, status);
        }
        worker_end(worker, true);
    }
    audit_permits(worker);
    audit_tasks(worker);
    if (worker->options->socket == NULL)
        audit_horizon(worker);
    worker_disconnect(worker);
}
