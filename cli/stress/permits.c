#include "cli/stress/permits.h"

#include <inttypes.h>

enum {
    COUNT_MAX = 3, /* so that the holds of a round fit in a worker */
};

static const hf_mode PERMIT_MODE = HF_ACCESS_EXCLUSIVE; /* of its claim in the ledger */

static uint32_t semaphores_in_a_family(const struct worker *worker)
{
    return worker->ledger->family_size / SEMAPHORE_SIZE;
}

/* Each semaphore has the key of a lock that is in use too, with which it must not interfere. */
static hf_key semaphore_key(const struct worker *worker, uint32_t first_key,
                            char name[WORKER_NAME_SIZE])
{
    uint32_t size = worker->ledger->family_size;
    uint32_t index = first_key % size / SEMAPHORE_SIZE;

    if (ledger_family(worker->ledger, first_key) == FAMILY_PERMITS)
        return worker_ordinary_key(worker, FAMILY_ORDERED * size + size - 1 - index, name);
    return worker_ordinary_key(worker, FAMILY_WILD * size + index, name);
}

static hf_status acquire(struct worker *worker, struct permit_request *request, unsigned flags,
                         int64_t timeout_ms)
{
    char name[WORKER_NAME_SIZE];

    if (worker->ledger->is_daemon_old)
        return HF_VERSION;

    hf_status status = CALL(worker, hf_sem_acquire, worker->session,
                            semaphore_key(worker, request->first_key, name), request->limit,
                            request->count, request->numbers, flags, timeout_ms);

    if (status == HF_VERSION)
        worker->ledger->is_daemon_old = true;
    return status;
}

static hf_status release(struct worker *worker, uint32_t first_key, uint32_t number, unsigned flags)
{
    char name[WORKER_NAME_SIZE];

    return CALL(worker, hf_sem_release, worker->session, semaphore_key(worker, first_key, name),
                number, flags);
}

hf_status permits_request(struct worker *worker, struct permit_request *request, enum family family,
                          unsigned flags, int64_t timeout_ms)
{
    uint32_t index =
        worker_random(worker, 1 + worker_random(worker, semaphores_in_a_family(worker)));

    request->first_key = family * worker->ledger->family_size + index * SEMAPHORE_SIZE;
    request->limit = 1 + worker_random(worker, SEMAPHORE_SIZE);
    request->count =
        1 + worker_random(worker, request->limit < COUNT_MAX ? request->limit : COUNT_MAX);
    return acquire(worker, request, flags, timeout_ms);
}

static void check_none_taken(struct worker *worker, const struct permit_request *request,
                             unsigned flags)
{
    for (uint32_t number = 0; number < SEMAPHORE_SIZE; number++) {
        if (!worker_holds(worker, request->first_key + number, PERMIT_MODE) &&
            release(worker, request->first_key, number, flags & HF_SESSION) != HF_NOT_HELD)
            worker_complain(worker, "a request that failed has taken permit %" PRIu32, number);
    }
}

void permits_note_result(struct worker *worker, const struct permit_request *request,
                         hf_status status, unsigned flags)
{
    if (status != HF_OK) {
        check_none_taken(worker, request, flags);
        return;
    }
    for (uint32_t i = 0; i < request->count; i++) {
        uint32_t number = request->numbers[i];

        if (number >= request->limit)
            worker_complain(worker, "was given permit %" PRIu32 " under a limit of %" PRIu32,
                            number, request->limit);
        if (worker_holds(worker, request->first_key + number, PERMIT_MODE))
            worker_complain(worker, "overlap: was given permit %" PRIu32 " twice", number);
        worker_note_grant(worker, request->first_key + number, PERMIT_MODE, flags);
        worker_count(worker, TALLY_PERMITS);
    }
}

/* A request in some way of waiting. */
static hf_status take(struct worker *worker, struct permit_request *request, enum family family,
                      unsigned flags)
{
    struct deadline deadline = deadline_begin(worker);
    hf_status status = permits_request(worker, request, family,
                                       flags | deadline.flags | worker_pick_async(worker, deadline),
                                       deadline.timeout_ms);

    if (status == HF_PENDING)
        status = worker_await_result(worker);
    deadline_end(worker, deadline, status == HF_VERSION ? HF_OK : status,
                 family == FAMILY_WILD_PERMITS);
    if (status != HF_VERSION)
        permits_note_result(worker, request, status, flags);
    return status;
}

void round_permits(struct worker *worker)
{
    struct permit_request request;
    unsigned flags = one_in(worker, 4) ? HF_SESSION : 0;

    worker_begin(worker);

    bool has_savepoint = one_in(worker, 4);

    if (has_savepoint)
        worker_begin(worker);
    take(worker, &request, FAMILY_PERMITS, flags);
    if (has_savepoint)
        worker_end(worker, one_in(worker, 2));
    worker_dwell(worker);
    while (worker->hold_count != 0 && one_in(worker, 2)) {
        uint32_t number = worker_note_release(worker).key - request.first_key;

        worker_expect_ok(worker, release(worker, request.first_key, number, flags));
    }
    worker_end(worker, one_in(worker, 2));
    if (worker->hold_count != 0) {
        worker_dwell(worker);
        while (worker->hold_count != 0)
            worker_note_release(worker);
        MUST(worker, hf_unlock_all, worker->session);
    }
}

bool take_wild_permits(struct worker *worker)
{
    struct permit_request request;
    hf_status status = take(worker, &request, FAMILY_WILD_PERMITS, 0);

    return status == HF_OK || status == HF_VERSION;
}

/*
 * A leaked permit makes the first request wait for good, which the supervisor reports. After it no
 * dead worker has a permit either, so the numbers of the second request are known.
 */
static void audit_semaphore(struct worker *worker, uint32_t first_key)
{
    for (uint32_t count = SEMAPHORE_SIZE; count >= SEMAPHORE_SIZE / 2; count /= 2) {
        struct permit_request request = {first_key, SEMAPHORE_SIZE, .count = count};
        hf_status status = acquire(worker, &request, 0, HF_FOREVER);

        if (status == HF_VERSION)
            return;
        worker_expect_ok(worker, status);
        for (uint32_t i = 0; i < count; i++) {
            if (request.numbers[i] >= count)
                worker_complain(worker, "was given permit %" PRIu32 " while a lower one was free",
                                request.numbers[i]);
            worker_expect_ok(worker, release(worker, first_key, request.numbers[i], 0));
        }
    }
}

void audit_permits(struct worker *worker)
{
    for (enum family family = FAMILY_PERMITS; family <= FAMILY_WILD_PERMITS; family++) {
        for (uint32_t index = 0; index < semaphores_in_a_family(worker); index++)
            audit_semaphore(worker, family * worker->ledger->family_size + index * SEMAPHORE_SIZE);
    }
}
