#include "cli/stress/worker.h"
#include "cli/common/command.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum key_kind {
    KIND_RELATION,
    KIND_ID,
    KIND_NAME,
    KIND_TUPLE,
    KIND_PAGE,
    KIND_LONG_NAME,
    KIND_COUNT,
};

/* The session that SIGALRM cancels, if any. */
static _Atomic(hf_session *) alarm_cancels;

static _Noreturn void give_up(struct worker *worker, int exit_code)
{
    uint32_t nobody = NO_SEAT;

    worker->ledger->seats[worker->seat].exit_code = exit_code;
    atomic_compare_exchange_strong(&worker->ledger->complainant, &nobody, worker->seat);
    for (;;)
        pause();
}

void worker_complain(struct worker *worker, const char *format, ...)
{
    struct seat *seat = &worker->ledger->seats[worker->seat];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(seat->complaint, sizeof seat->complaint, format, arguments);
    va_end(arguments);
    give_up(worker, EXIT_NO);
}

void worker_expect_ok(struct worker *worker, hf_status status)
{
    struct seat *seat = &worker->ledger->seats[worker->seat];
    bool machine_at_fault = status == HF_FULL || status == HF_NO_MEMORY || status == HF_SYSTEM;

    if (status == HF_OK)
        return;
    snprintf(seat->complaint, sizeof seat->complaint, "%s gave \"%s\": %s", seat->call,
             hf_strerror(status), hf_errmsg(worker->session));
    give_up(worker, machine_at_fault ? EXIT_SYSTEM : EXIT_NO);
}

static void on_alarm(int number)
{
    hf_session *session = alarm_cancels;

    (void)number;
    if (session != NULL)
        hf_cancel(session); /* NOLINT(bugprone-signal-handler): its contract allows this */
}

/*
 * A daemon that is not private may have room for the workers' own sessions, as the first checkpoint
 * shows, and yet be filled for a moment by their further ones.
 */
static bool is_worth_retrying(const struct worker *worker, hf_status status)
{
    return status == HF_UNAVAILABLE ||
           (status == HF_FULL && worker->options->socket != NULL && worker->ledger->phase > 1);
}

void worker_connect(struct worker *worker)
{
    struct sigaction action = {.sa_handler = on_alarm};
    char label[32];
    hf_status status;

    sigaction(SIGALRM, &action, NULL);
    snprintf(label, sizeof label, "stress-%" PRIu32, worker->seat);
    while (is_worth_retrying(
        worker, status = CALL(worker, hf_connect, worker->socket, label, &worker->session)))
        usleep(10000 + 50 * worker->ledger->seat_count);
    worker_expect_ok(worker, status);
    worker->ledger->claimants[worker->claimant].session = hf_session_id(worker->session);
}

bool worker_open(struct worker *worker, struct worker *further, uint32_t index, const char *parent,
                 uint64_t flags, hf_status *status)
{
    char label[32];
    hf_options options = {sizeof options, worker->socket, label, .parent = parent, .flags = flags};

    *status = HF_FULL;
    if (worker->seat >= worker->ledger->host_count)
        return false;
    *further = (struct worker){
        .options = worker->options,
        .socket = worker->socket,
        .ledger = worker->ledger,
        .seat = worker->seat,
        .claimant = ledger_further_claimant(worker->ledger, worker->seat, index),
        .random = worker_random(worker, UINT32_MAX) * UINT64_C(0x9e3779b97f4a7c15),
    };
    snprintf(label, sizeof label, "stress-%" PRIu32 ".%" PRIu32, worker->seat, index);
    *status = CALL(worker, hf_open, &options, &further->session);
    if (*status == HF_OK)
        worker->ledger->claimants[further->claimant].session = hf_session_id(further->session);
    else if (*status == HF_VERSION && parent != NULL)
        worker->ledger->is_daemon_old = true;
    else if (!is_worth_retrying(worker, *status) && !(*status == HF_STATE && parent != NULL))
        worker_expect_ok(further, *status);
    return *status == HF_OK;
}

/*
 * A signal from the supervisor nearly always finds a worker asleep. A timer of the worker's own
 * finds it running, at any instruction.
 */
void worker_take_kill_order(struct worker *worker)
{
    struct ledger *ledger = worker->ledger;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int32_t orders = ledger->kill_orders;
    timer_t timer;

    if (orders <= 0 || ledger->seats[worker->seat].doomed ||
        !atomic_compare_exchange_strong(&ledger->kill_orders, &orders, orders - 1))
        return;
    struct itimerspec fuse = {.it_value.tv_nsec = 1 + worker_random(worker, 100000)};
    ledger->seats[worker->seat].doomed = true;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
        timer_settime(timer, 0, &fuse, NULL) < 0)
        raise(SIGKILL);
}

void worker_disconnect(struct worker *worker)
{
    while (worker->hold_count)
        worker_note_release(worker);
    CALL(worker, hf_disconnect, worker->session);
    worker->session = NULL;
    worker->depth = 0;
}

uint32_t worker_pick_key(struct worker *worker, enum family family)
{
    uint32_t size = worker->ledger->family_size;

    return family * size + worker_random(worker, 1 + worker_random(worker, size));
}

static enum key_kind kind_of(const struct worker *worker, uint32_t key)
{
    return key % worker->ledger->family_size % KIND_COUNT;
}

/* Relations are mostly locked weakly, and ids and names mostly shared: the fast path's cases. */
hf_mode worker_pick_mode(struct worker *worker, uint32_t key)
{
    enum key_kind kind = kind_of(worker, key);

    if (kind == KIND_RELATION && !one_in(worker, 8))
        return HF_ACCESS_SHARE + worker_random(worker, 3);
    if ((kind == KIND_ID || kind == KIND_NAME) && !one_in(worker, 8))
        return one_in(worker, 8) ? HF_EXCLUSIVE : HF_SHARE;
    return HF_ACCESS_SHARE + worker_random(worker, 8);
}

/*
 * The other families use features that refuse cluster keys, such as HF_ROBUST, or guard data in the
 * ledger, which a run on another host cannot see.
 */
bool worker_is_cluster_key(const struct worker *worker, uint32_t key)
{
    enum family family = ledger_family(worker->ledger, key);

    return worker->options->has_cluster_keys && kind_of(worker, key) == KIND_NAME &&
           (family == FAMILY_ORDERED || family == FAMILY_BATCH || family == FAMILY_WILD);
}

hf_key worker_key(const struct worker *worker, uint32_t key, char name[WORKER_NAME_SIZE])
{
    if (!worker_is_cluster_key(worker, key))
        return worker_ordinary_key(worker, key, name);

    /* Runs on several hosts contend for these if they have the same seed and number of workers. */
    snprintf(name, WORKER_NAME_SIZE, "stress/%" PRIu64 "/%" PRIu32 "/%" PRIu32,
             worker->options->seed, worker->options->clients, key);
    return hf_cluster_name(name);
}

hf_key worker_ordinary_key(const struct worker *worker, uint32_t key, char name[WORKER_NAME_SIZE])
{
    uint32_t space = worker->ledger->space;
    size_t padding = 0;

    switch (kind_of(worker, key)) {
    case KIND_RELATION:
        return hf_relation(space, key);
    case KIND_ID:
        return hf_id_in(space, key);
    case KIND_TUPLE:
        return hf_tuple(space, 1, key, 1);
    case KIND_PAGE:
        return hf_page(space, 1, key);
    case KIND_LONG_NAME:
        padding = key * 61 % 4000;
        memset(name, '-', padding);
        break;
    default:
        break;
    }
    snprintf(name + padding, WORKER_NAME_SIZE - padding, "stress/%08" PRIx32 "/%" PRIu32, space,
             key);
    return hf_name(name);
}

static void set_alarm(long after_us)
{
    struct itimerval timer = {.it_value.tv_usec = after_us};

    setitimer(ITIMER_REAL, &timer, NULL);
}

struct deadline deadline_begin(struct worker *worker)
{
    struct deadline deadline = {.timeout_ms = HF_FOREVER};
    uint32_t choice = worker_random(worker, 16);

    if (choice == 0) {
        deadline.timeout_ms = 0;
    } else if (choice == 1) {
        deadline.timeout_ms = 1 + worker_random(worker, 3);
        deadline.since_ms = clock_now_ms();
    } else if (choice == 2) {
        deadline.alarmed = true;
        deadline.flags = one_in(worker, 2) ? HF_INTERRUPTIBLE : 0;
        alarm_cancels = deadline.flags ? NULL : worker->session;
        set_alarm(1 + worker_random(worker, 500));
    } else {
        worker->ledger->seats[worker->seat].waits++;
        worker->ledger->seats[worker->seat].is_waiting = true;
    }
    return deadline;
}

hf_status deadline_end(struct worker *worker, struct deadline deadline, hf_status status,
                       bool may_deadlock)
{
    worker->ledger->seats[worker->seat].is_waiting = false;
    if (deadline.alarmed) {
        set_alarm(0);
        alarm_cancels = NULL;
        hf_cancel_clear(worker->session);
    }
    if (status == HF_TIMEOUT && deadline.since_ms) {
        if (clock_now_ms() - deadline.since_ms < deadline.timeout_ms)
            worker_complain(worker, "a timeout of %" PRId64 " ms came early", deadline.timeout_ms);
        worker_count(worker, TALLY_TIMEOUTS);
    } else if (status == HF_CANCELED && deadline.alarmed) {
        worker_count(worker, TALLY_CANCELS);
    } else if (status == HF_DEADLOCK && may_deadlock) {
        worker_count(worker, TALLY_DEADLOCKS);
    } else if (status != HF_BUSY || deadline.timeout_ms != 0) {
        worker_expect_ok(worker, status);
    }
    return status;
}

bool worker_holds(const struct worker *worker, uint32_t key, hf_mode mode)
{
    for (size_t i = 0; i < worker->hold_count; i++) {
        if (worker->holds[i].key == key && worker->holds[i].mode == mode)
            return true;
    }
    return false;
}

void worker_note_grant(struct worker *worker, uint32_t key, hf_mode mode, unsigned flags)
{
    hf_mode rival_mode = 0;
    uint32_t rival = worker_holds(worker, key, mode)
                         ? NO_CLAIMANT
                         : ledger_claim(worker->ledger, worker->claimant, &worker->ancestors, key,
                                        mode, &rival_mode);

    if (rival != NO_CLAIMANT)
        worker_complain(worker,
                        "overlap: session %" PRIu64 " was granted %s %" PRIu32
                        " in mode %d while session %" PRIu64 " of stress-%" PRIu32
                        " held it in mode %d",
                        hf_session_id(worker->session),
                        ledger_family(worker->ledger, key) >= FAMILY_PERMITS ? "permit" : "key",
                        key, mode, worker->ledger->claimants[rival].session,
                        ledger_seat_of(worker->ledger, rival), rival_mode);
    worker->holds[worker->hold_count++] =
        (struct worker_hold){key, mode, flags & HF_SESSION ? 0 : worker->depth};
    worker_count(worker, TALLY_GRANTS);
}

struct worker_hold worker_note_release(struct worker *worker)
{
    struct worker_hold hold = worker->holds[--worker->hold_count];

    if (!worker_holds(worker, hold.key, hold.mode) &&
        !ledger_withdraw(worker->ledger, worker->claimant, hold.key, hold.mode))
        worker_complain(worker, "overlap: lost key %" PRIu32 " in mode %d before it had died",
                        hold.key, hold.mode);
    return hold;
}

unsigned worker_pick_async(struct worker *worker, struct deadline deadline)
{
    return deadline.flags == 0 && worker->seat % 4 == 0 && one_in(worker, 4) ? HF_ASYNC : 0;
}

hf_status worker_await_result(struct worker *worker)
{
    struct pollfd ready = {.fd = hf_fd(worker->session), .events = POLLIN};
    hf_status status = ready.fd < 0 ? HF_SYSTEM : HF_PENDING;

    while (status == HF_PENDING) {
        if (CALL(worker, poll, &ready, 1, -1) > 0)
            status = CALL(worker, hf_finish, worker->session);
    }
    return status;
}

hf_status worker_lock(struct worker *worker, uint32_t key, hf_mode mode, unsigned flags)
{
    struct deadline deadline = deadline_begin(worker);
    char name[WORKER_NAME_SIZE];
    hf_key real_key = worker_key(worker, key, name);

    flags |= worker_pick_async(worker, deadline);
    hf_status status = CALL(worker, hf_lock, worker->session, real_key, mode,
                            flags | deadline.flags, deadline.timeout_ms);
    if (status == HF_PENDING && flags & HF_ASYNC)
        status = worker_await_result(worker);

    bool granted = status == HF_OK || (status == HF_ABANDONED && flags & HF_ROBUST);
    deadline_end(worker, deadline, granted ? HF_OK : status,
                 ledger_family(worker->ledger, key) == FAMILY_WILD);
    if (granted)
        worker_note_grant(worker, key, mode, flags);
    if (hf_holds(worker->session, real_key, mode) != worker_holds(worker, key, mode))
        worker_complain(worker, "hf_holds is wrong after \"%s\"", hf_strerror(status));
    return status;
}

void worker_unlock(struct worker *worker)
{
    char name[WORKER_NAME_SIZE];
    struct worker_hold hold = worker_note_release(worker);

    MUST(worker, hf_unlock, worker->session, worker_key(worker, hold.key, name), hold.mode,
         hold.depth ? 0 : HF_SESSION);
}

void worker_begin(struct worker *worker)
{
    MUST(worker, hf_begin, worker->session);
    worker->depth++;
}

void worker_end(struct worker *worker, bool commit)
{
    for (size_t i = worker->hold_count; i-- > 0;) {
        struct worker_hold hold = worker->holds[i];

        if (hold.depth != worker->depth)
            continue;
        if (commit && worker->depth > 1) {
            worker->holds[i].depth--;
            continue;
        }
        worker->holds[i] = worker->holds[worker->hold_count - 1];
        worker->holds[worker->hold_count - 1] = hold;
        worker_note_release(worker);
    }
    if (commit)
        MUST(worker, hf_commit, worker->session);
    else
        MUST(worker, hf_abort, worker->session);
    worker->depth--;
}

void worker_dwell(struct worker *worker)
{
    /* It then waits for a core behind all the others, so among many it sleeps more rarely. */
    if (one_in(worker, 32 + worker->ledger->seat_count))
        usleep(1);
    for (volatile uint32_t spin = worker_random(worker, 100); spin; spin--)
        continue;
}
