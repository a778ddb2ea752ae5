/*
 * Each task has a session, with one request or one grant at a time. From start to end it also holds
 * a witness: a key that nobody else wants, so that a try-lock tells whether the session has ended.
 */
#include "cli/stress/tasks.h"

#include "cli/stress/permits.h"

#include <inttypes.h>
#include <poll.h>

enum {
    REQUESTS_MAX = 24, /* in a round */
};

struct task {
    struct worker worker; /* its session is NULL once it has ended */
    bool is_pending;
    struct deadline deadline;
    bool wants_permits;
    struct permit_request permits;
    uint32_t key;
    hf_mode mode;
};

struct loop {
    struct worker *worker;
    hf_poller *poller;
    struct task tasks[FURTHER_SESSIONS];
    uint32_t count;
};

static hf_key witness_of(const struct worker *worker, uint32_t claimant)
{
    return hf_page(worker->ledger->space, 2, claimant);
}

static void check_witnesses(const struct loop *loop)
{
    struct worker *worker = loop->worker;

    for (const struct task *task = loop->tasks; task < loop->tasks + loop->count; task++) {
        hf_key witness = witness_of(worker, task->worker.claimant);
        hf_status status = CALL(worker, hf_lock, worker->session, witness, HF_EXCLUSIVE, 0, 0);

        if (status != HF_BUSY) {
            worker_expect_ok(worker, status);
            MUST(worker, hf_unlock, worker->session, witness, HF_EXCLUSIVE, 0);
        }
        if (status == HF_OK && task->worker.session != NULL)
            worker_complain(worker,
                            "overlap: a session lost its lock when another of its process ended");
        if (status == HF_BUSY && task->worker.session == NULL)
            worker_complain(worker, "a session still has its lock after hf_disconnect");
    }
}

static void open_tasks(struct loop *loop)
{
    uint32_t wanted = 2 + worker_random(loop->worker, FURTHER_SESSIONS - 1);
    hf_status status;

    for (struct task *task = loop->tasks; loop->count < wanted; task++, loop->count++) {
        struct worker *worker = &task->worker;

        if (!worker_open(loop->worker, worker, loop->count, NULL, 0, &status))
            return;
        /* This waits if the seat's last worker was killed, until all its sessions have ended. */
        MUST(worker, hf_lock, worker->session, witness_of(worker, worker->claimant), HF_EXCLUSIVE,
             0, HF_FOREVER);
        MUST(worker, hf_poller_add, loop->poller, worker->session, task);
    }
}

static void end_task(const struct loop *loop, struct task *task)
{
    worker_disconnect(&task->worker);
    task->is_pending = false;
    check_witnesses(loop);
}

/* What was granted stays held until release_grants. */
static void note_result(struct task *task, hf_status status)
{
    task->is_pending = false;
    if (status == HF_VERSION && task->wants_permits)
        return;
    deadline_end(&task->worker, task->deadline, status, false);
    if (task->wants_permits)
        permits_note_result(&task->worker, &task->permits, status, 0);
    else if (status == HF_OK)
        worker_note_grant(&task->worker, task->key, task->mode, 0);
}

static void start_request(struct task *task)
{
    struct worker *worker = &task->worker;
    char name[WORKER_NAME_SIZE];
    hf_status status;

    task->deadline = (struct deadline){.timeout_ms = HF_FOREVER};
    if (one_in(worker, 8))
        task->deadline = (struct deadline){.timeout_ms = 1, .since_ms = clock_now_ms()};
    task->wants_permits = one_in(worker, 3);
    worker_begin(worker);
    if (task->wants_permits) {
        status = permits_request(worker, &task->permits, FAMILY_PERMITS, HF_ASYNC,
                                 task->deadline.timeout_ms);
    } else {
        task->key = worker_pick_key(worker, FAMILY_ORDERED);
        task->mode = one_in(worker, 2) ? HF_EXCLUSIVE : worker_pick_mode(worker, task->key);
        status = CALL(worker, hf_lock, worker->session, worker_key(worker, task->key, name),
                      task->mode, HF_ASYNC, task->deadline.timeout_ms);
    }
    task->is_pending = status == HF_PENDING;
    if (!task->is_pending) {
        note_result(task, status);
    } else if (one_in(worker, 8)) {
        task->deadline.alarmed = true;
        CALL(worker, hf_cancel, worker->session);
    }
}

/* The loop must not sleep on a grant: a sibling may be waiting for it, unknown to the detector. */
static bool release_grants(struct loop *loop)
{
    bool is_any_pending = false;

    for (struct task *task = loop->tasks; task < loop->tasks + loop->count; task++) {
        if (!task->is_pending && task->worker.depth != 0) {
            worker_dwell(&task->worker);
            worker_end(&task->worker, true);
        }
        is_any_pending |= task->is_pending;
    }
    return is_any_pending;
}

/* Each request that was pending is reported once, and only when it has its result. */
static void collect_results(struct loop *loop)
{
    struct worker *worker = loop->worker;
    struct seat *seat = &worker->ledger->seats[worker->seat];
    struct pollfd ready = {.fd = hf_poller_fd(loop->poller), .events = POLLIN};
    void *reported[FURTHER_SESSIONS];

    seat->waits++;
    seat->is_waiting = true;
    CALL(worker, poll, &ready, 1, -1);
    seat->is_waiting = false;

    size_t capacity = 1 + worker_random(worker, FURTHER_SESSIONS);
    size_t count = CALL(worker, hf_poller_ready, loop->poller, reported, capacity);

    for (size_t i = 0; i < count; i++) {
        struct task *task = reported[i];
        hf_status status =
            task->is_pending ? CALL(worker, hf_finish, task->worker.session) : HF_PENDING;

        if (status == HF_PENDING)
            worker_complain(worker, "the poller reported a session that had no result to give");
        note_result(task, status);
        worker_count(worker, TALLY_POLLED);
    }
}

static void run_loop(struct loop *loop)
{
    struct worker *worker = loop->worker;

    for (uint32_t left = 1 + worker_random(worker, REQUESTS_MAX); left != 0; left--) {
        struct task *task = &loop->tasks[worker_random(worker, loop->count)];

        if (task->worker.session == NULL)
            continue;
        if (one_in(worker, 16))
            end_task(loop, task); /* while it holds or waits, and its siblings do */
        else if (task->worker.depth == 0)
            start_request(task);
        else if (release_grants(loop))
            collect_results(loop);
        if (one_in(worker, 8))
            worker_take_kill_order(worker);
    }
    while (release_grants(loop))
        collect_results(loop);
}

void round_tasks(struct worker *worker)
{
    struct loop loop = {.worker = worker};

    if (worker->seat >= worker->ledger->host_count)
        return;
    MUST(worker, hf_poller_create, &loop.poller);
    open_tasks(&loop);
    if (loop.count != 0)
        run_loop(&loop);
    /* Either may end first: the poller or its sessions. */
    if (one_in(worker, 2)) {
        CALL(worker, hf_poller_destroy, loop.poller);
        loop.poller = NULL;
    }
    for (struct task *task = loop.tasks; task < loop.tasks + loop.count; task++) {
        if (task->worker.session != NULL)
            end_task(&loop, task);
    }
    if (loop.poller != NULL)
        CALL(worker, hf_poller_destroy, loop.poller);
}

void audit_tasks(struct worker *worker)
{
    const struct ledger *ledger = worker->ledger;

    worker_begin(worker);
    for (uint32_t claimant = ledger->seat_count; claimant < ledger_claimant_count(ledger);
         claimant++)
        MUST(worker, hf_lock, worker->session, witness_of(worker, claimant), HF_EXCLUSIVE, 0,
             HF_FOREVER);
    worker_end(worker, true);
}
