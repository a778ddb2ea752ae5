/* Crowds that lock at random, with the detector scanning as often as it can. */
#include "tests/daemon/deadlock/reference.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    PROCESSES = 12,
    THREADS = 2,
    KEYS = 6,
    PERMITS = 3,
    GIVE_UP_WITHIN_MS = 3,
};

struct crowd {
    bool ordered;
    bool gives_up;
    bool is_mixed; /* some keys are semaphores, and children finish some transactions */
    unsigned transactions;
    _Atomic unsigned ready, victims, timeouts, cancels;
};

struct member {
    struct crowd *crowd;
    hf_session *session, *child;
    uint64_t random;
    pthread_t thread;
    atomic_bool done;
};

static void pause_us(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static hf_status take(struct member *member, hf_session *s, unsigned number)
{
    hf_key key = number % 2 ? hf_relation(1, number) : hf_id(number);
    hf_mode mode = (hf_mode)(1 + random_below(&member->random, 8));
    bool limited = member->crowd->gives_up && random_below(&member->random, 3) == 0;

    if (member->crowd->is_mixed && number % 3 == 1)
        return hf_sem_acquire(s, key, PERMITS, 1 + mode % PERMITS, NULL, 0, HF_FOREVER);
    return hf_lock(s, key, mode, 0,
                   limited ? random_below(&member->random, GIVE_UP_WITHIN_MS) : HF_FOREVER);
}

static void run_transaction(struct member *member)
{
    struct crowd *crowd = member->crowd;
    hf_session *s = member->session;
    hf_status status = HF_OK;

    ASSERT_OK(hf_begin(s));
    for (unsigned i = 0; i < KEYS && status == HF_OK; i++) {
        if (crowd->is_mixed && s != member->child && random_below(&member->random, KEYS) == 0) {
            s = member->child;
            ASSERT_OK(hf_begin(s));
        }
        if (random_below(&member->random, 2))
            status = take(member, s, crowd->ordered ? i : random_below(&member->random, KEYS));
        /* So that waits outlast deadlock_timeout. */
        if (random_below(&member->random, 24) == 0)
            pause_us(1000);
    }
    if (status == HF_DEADLOCK && crowd->ordered)
        FAIL("a false deadlock: %s", hf_errmsg(s));
    crowd->victims += status == HF_DEADLOCK;
    crowd->timeouts += status == HF_TIMEOUT;
    crowd->cancels += status == HF_CANCELED;
    REQUIRE(status == HF_OK || status == HF_DEADLOCK || status == HF_BUSY || status == HF_TIMEOUT ||
            status == HF_CANCELED);
    if (s != member->session)
        ASSERT_OK(hf_abort(s));
    ASSERT_OK(hf_abort(member->session));
}

static void *run_member(void *arg)
{
    struct member *member = arg;

    member->crowd->ready++;
    while (member->crowd->ready < PROCESSES * THREADS)
        pause_us(1000);
    for (unsigned i = 0; i < member->crowd->transactions; i++)
        run_transaction(member);
    member->done = true;
    return NULL;
}

static _Noreturn void run_process(struct crowd *crowd, unsigned index)
{
    struct member members[THREADS];

    for (unsigned i = 0; i < THREADS; i++) {
        members[i] = (struct member){.crowd = crowd, .random = 1 + index * THREADS + i};
        ASSERT_OK(hf_connect(NULL, "crowd", &members[i].session));
        if (crowd->is_mixed) {
            hf_options options = {.size = sizeof options,
                                  .parent = hf_session_handle(members[i].session)};

            ASSERT_OK(hf_open(&options, &members[i].child));
        }
        REQUIRE(pthread_create(&members[i].thread, NULL, run_member, &members[i]) == 0);
    }
    while (crowd->gives_up && !members[0].done) {
        pause_us(5000);
        hf_cancel(members[0].session);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        REQUIRE(pthread_join(members[i].thread, NULL) == 0);
        hf_disconnect(members[i].child);
        hf_disconnect(members[i].session);
    }
    _exit(0);
}

static struct crowd *run_crowd(struct crowd wanted)
{
    struct crowd *crowd = scratch_shared(sizeof *crowd);
    pid_t pids[PROCESSES];

    *crowd = wanted;
    for (unsigned i = 0; i < PROCESSES; i++)
        if ((pids[i] = child_fork()) == 0)
            run_process(crowd, i);
    for (unsigned i = 0; i < PROCESSES; i++)
        ck_assert_int_eq(child_wait(pids[i]), 0);
    return crowd;
}

static const char *const variants[] = {"max_overtakes=16", "max_overtakes=0", "fast_path=off"};

TEST_LOOP(keys_taken_in_one_order_never_deadlock, COUNT_OF(variants))
{
    DAEMON_START("deadlock_timeout=1ms", variants[_i]);
    ck_assert_uint_eq(run_crowd((struct crowd){.ordered = true, .transactions = 150})->victims, 0);
}

TEST(nor_do_they_with_timeouts_and_cancels)
{
    DAEMON_START("deadlock_timeout=1ms");

    struct crowd *crowd =
        run_crowd((struct crowd){.ordered = true, .gives_up = true, .transactions = 300});

    ck_assert_uint_eq(crowd->victims, 0);
    ck_assert_uint_gt(crowd->timeouts, 0);
    ck_assert_uint_gt(crowd->cancels, 0);
}

/* Nobody has a timeout, so one missed cycle would hang the crowd. */
TEST_LOOP(keys_taken_in_any_order_never_hang, COUNT_OF(variants))
{
    DAEMON_START("deadlock_timeout=1ms", variants[_i]);
    ck_assert_uint_gt(run_crowd((struct crowd){.transactions = 40})->victims, 0);
}

TEST_LOOP(with_semaphores_and_children_only_crowds_out_of_order_deadlock, 2)
{
    DAEMON_START("deadlock_timeout=1ms");

    bool ordered = _i == 0;
    struct crowd *crowd = run_crowd(
        (struct crowd){.ordered = ordered, .is_mixed = true, .transactions = ordered ? 150 : 15});

    ck_assert_int_eq(crowd->victims == 0, ordered);
}
