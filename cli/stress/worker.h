/*
 * One session of a stress run, and the process that has it. The calls here wrap the library's,
 * check their results and keep the ledger in step; the rounds (rounds.h) are made of them.
 */
#ifndef CLI_STRESS_WORKER_H
#define CLI_STRESS_WORKER_H

#include "cli/stress/ledger.h"
#include "cli/stress/stress.h"

enum {
    WORKER_HOLDS_MAX = 16,
    WORKER_NAME_SIZE = 4097,
};

struct worker {
    const struct stress_options *options;
    const char *socket;
    struct ledger *ledger;
    uint32_t seat;     /* of the process */
    uint32_t claimant; /* of the session */
    struct ancestors ancestors;
    uint64_t random;
    hf_session *session;
    unsigned depth; /* of open transactions */
    size_t hold_count;
    struct worker_hold {
        uint32_t key;
        hf_mode mode;
        unsigned depth; /* of its transaction, or 0 for the session's */
    } holds[WORKER_HOLDS_MAX];
};

/* A way to wait, chosen at random: not at all, for a time, until a cancel or a signal, or on. */
struct deadline {
    unsigned flags;
    int64_t timeout_ms;
    int64_t since_ms;
    bool alarmed;
};

static inline uint32_t worker_random(struct worker *worker, uint32_t bound)
{
    return stress_random(&worker->random, bound);
}

static inline bool one_in(struct worker *worker, uint32_t times)
{
    return worker_random(worker, times) == 0;
}

static inline void worker_count(struct worker *worker, enum tally tally)
{
    worker->ledger->seats[worker->seat].tallies[tally]++;
}

/* Reports a violation, and waits to be killed. */
_Noreturn void worker_complain(struct worker *worker, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline void worker_note_call(struct worker *worker, const char *function)
{
    worker->ledger->seats[worker->seat].call = function;
}

/* Notes the call for a report of a stall, makes it, and yields its status. */
#define CALL(worker, function, ...) (worker_note_call(worker, #function), function(__VA_ARGS__))

/* The same for a call that must succeed. */
#define MUST(worker, ...) worker_expect_ok(worker, CALL(worker, __VA_ARGS__))
void worker_expect_ok(struct worker *worker, hf_status status);

/* Tries for as long as no daemon answers. Disconnecting gives up all that is held. */
void worker_connect(struct worker *worker);
void worker_disconnect(struct worker *worker);

/*
 * Opens the worker's further session of that index, under the parent unless that is NULL. False if
 * the worker may have none, or the daemon is away, full or too old, or the parent has ended; only
 * in the last case is *status HF_STATE.
 */
bool worker_open(struct worker *worker, struct worker *further, uint32_t index, const char *parent,
                 uint64_t flags, hf_status *status);

/* Kills the process within a moment, if the supervisor wants a worker killed. */
void worker_take_kill_order(struct worker *worker);

/* Low numbers are the hot keys. */
uint32_t worker_pick_key(struct worker *worker, enum family family);
hf_mode worker_pick_mode(struct worker *worker, uint32_t key);

/* Keys are of every kind. A name is written to name, which the key borrows. */
hf_key worker_key(const struct worker *worker, uint32_t key, char name[WORKER_NAME_SIZE]);

/* With --cluster some of those are cluster keys. worker_ordinary_key never gives one. */
bool worker_is_cluster_key(const struct worker *worker, uint32_t key);
hf_key worker_ordinary_key(const struct worker *worker, uint32_t key, char name[WORKER_NAME_SIZE]);

/*
 * Go round one call that may wait. deadline_end checks that the status is one that the way of
 * waiting allows, and returns it.
 */
struct deadline deadline_begin(struct worker *worker);
hf_status deadline_end(struct worker *worker, struct deadline deadline, hf_status status,
                       bool may_deadlock);

bool worker_holds(const struct worker *worker, uint32_t key, hf_mode mode);

/* Enter a grant in the ledger, and take the latest out before it is released. */
void worker_note_grant(struct worker *worker, uint32_t key, hf_mode mode, unsigned flags);
struct worker_hold worker_note_release(struct worker *worker);

/* HF_ASYNC now and then, if it suits the way of waiting, and the result of such a request. */
unsigned worker_pick_async(struct worker *worker, struct deadline deadline);
hf_status worker_await_result(struct worker *worker);

/* hf_lock in some way of waiting, HF_ASYNC among them, and hf_unlock of the latest hold. */
hf_status worker_lock(struct worker *worker, uint32_t key, hf_mode mode, unsigned flags);
void worker_unlock(struct worker *worker);

void worker_begin(struct worker *worker);
void worker_end(struct worker *worker, bool commit);

/* Stands for the guarded work. Now and then it lets others run. */
void worker_dwell(struct worker *worker);

#endif
