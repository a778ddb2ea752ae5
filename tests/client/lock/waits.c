/* How a wait ends: by a grant, a timeout, a cancel or a signal. */
#include "tests/client/common.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static hf_session *holder, *waiter;
static hf_key key;
static atomic_int *signals_handled;

static void hold_the_key(void)
{
    DAEMON_START("max_locks=1000", "log_lock_waits=off");
    holder = session_open("holder");
    waiter = session_open("waiter");
    key = hf_name("contended");
    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
}

static void count_signal(int number)
{
    (void)number;
    ++*signals_handled;
}

/* Actors that start later inherit the handler. */
static void handle(int number, void (*handler)(int), int flags)
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};

    signals_handled = scratch_shared(sizeof(*signals_handled));
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void assert_left_the_queue(void)
{
    ck_assert(!hf_holds(waiter, key, HF_EXCLUSIVE));
    ck_assert_uint_eq(session_blocker_count(holder, hf_session_id(waiter)), 0);
    ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
    ck_assert(session_can_lock(holder, key, HF_ACCESS_EXCLUSIVE));
}

TEST(a_timeout_is_never_early_and_keeps_other_holds)
{
    hold_the_key();
    ASSERT_OK(hf_lock(waiter, hf_id(1), HF_EXCLUSIVE, 0, 0));
    for (int64_t timeout_ms = 1; timeout_ms <= 64; timeout_ms *= 4) {
        int64_t start_ms = now_ms();

        ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, timeout_ms), HF_TIMEOUT);
        ck_assert_int_ge(now_ms() - start_ms, timeout_ms);
    }
    ck_assert(!session_can_lock(holder, hf_id(1), HF_SHARE));
    assert_left_the_queue();
}

TEST(huge_timeouts_do_not_overflow)
{
    static const int64_t timeouts_ms[] = {HF_FOREVER - 1, INT64_MAX / 1000, INT64_MAX / MILLION + 1,
                                          INT64_MAX / MILLION, (INT64_C(1) << 32) + 1};

    hold_the_key();
    struct actor *actor = actor_start("patient");
    for (size_t i = 0; i < COUNT_OF(timeouts_ms); i++) {
        actor_request(actor, key, HF_SHARE, 0, timeouts_ms[i]);
        actor_await_blocked(actor);
        ASSERT_STATUS(hf_lock(waiter, key, HF_SHARE, 0, 3), HF_TIMEOUT);
        ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
        ASSERT_OK(actor_result(actor));
        ASSERT_OK(actor_unlock(actor, key, HF_SHARE, 0));
        ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    }
}

TEST(a_cancel_from_another_thread_ends_one_wait)
{
    hold_the_key();
    struct background *wait = background_lock(waiter, key, HF_EXCLUSIVE);
    session_await_blocked(holder, hf_session_id(waiter));
    hf_cancel(waiter);
    ASSERT_STATUS(background_result(wait), HF_CANCELED);
    ASSERT_CONTAINS(hf_errmsg(waiter), "contended");
    ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, 1), HF_TIMEOUT);
    assert_left_the_queue();
}

TEST(an_early_cancel_ends_the_next_wait_only)
{
    hold_the_key();
    hf_cancel(waiter);
    hf_cancel(waiter);
    /* Neither of these waits. */
    ASSERT_OK(hf_lock(waiter, hf_id(1), HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_CANCELED);
    ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, 1), HF_TIMEOUT);
    assert_left_the_queue();
}

TEST(a_cleared_cancel_ends_nothing)
{
    hold_the_key();
    hf_cancel(waiter);
    hf_cancel_clear(waiter);
    ASSERT_STATUS(hf_lock(waiter, key, HF_EXCLUSIVE, 0, 1), HF_TIMEOUT);
}

static void cancel_the_waiter(int number)
{
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): that it is safe is under test */
    hf_cancel(waiter);
}

TEST_LOOP(a_signal_handler_can_cancel, 2)
{
    hold_the_key();
    handle(SIGUSR1, cancel_the_waiter, _i ? SA_RESTART : 0);
    struct background *wait = background_lock(waiter, key, HF_EXCLUSIVE);
    session_await_blocked(holder, hf_session_id(waiter));
    REQUIRE(pthread_kill(wait->thread, SIGUSR1) == 0);
    ASSERT_STATUS(background_result(wait), HF_CANCELED);
    assert_left_the_queue();
}

TEST(a_cancel_keeps_errno)
{
    hold_the_key();
    errno = EDOM;
    hf_cancel(waiter);
    int after = errno;
    ck_assert_int_eq(after, EDOM);
}

TEST_LOOP(a_handled_signal_ends_an_interruptible_wait, 4)
{
    hold_the_key();
    handle(SIGUSR1, count_signal, _i & 1 ? SA_RESTART : 0);
    struct actor *actor = actor_start("interrupted");

    actor_request(actor, key, HF_SHARE, HF_INTERRUPTIBLE, _i & 2 ? HF_FOREVER : 10 * WAIT_LIMIT_MS);
    actor_await_blocked(actor);
    /* Only a signal during the sleep counts, and a waiter wakes now and then. */
    WAIT_UNTIL(kill(actor->pid, SIGUSR1) == 0 && actor_has_result(actor));
    ASSERT_STATUS(actor_result(actor), HF_CANCELED);
    actor_request(actor, key, HF_SHARE, HF_INTERRUPTIBLE, 1);
    ASSERT_STATUS(actor_result(actor), HF_TIMEOUT);
    assert_left_the_queue();
}

TEST(being_stopped_and_continued_is_no_interruption)
{
    hold_the_key();
    struct actor *actor = actor_start("stopped");

    actor_request(actor, key, HF_SHARE, HF_INTERRUPTIBLE, HF_FOREVER);
    actor_await_blocked(actor);
    WAIT_UNTIL(is_asleep(actor->pid));
    child_stop(actor->pid);
    child_continue(actor->pid);
    WAIT_UNTIL(is_asleep(actor->pid));
    ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_result(actor));
}

TEST(signals_cost_a_waiter_neither_its_wait_nor_its_place)
{
    hold_the_key();
    handle(SIGUSR1, count_signal, 0);
    struct actor *first = actor_start("first"), *second = actor_start("second");

    actor_queue(first, key, HF_EXCLUSIVE);
    actor_queue(second, key, HF_EXCLUSIVE);
    for (int sent = 1; sent <= 10; sent++) {
        WAIT_UNTIL(is_asleep(first->pid));
        REQUIRE(kill(first->pid, SIGUSR1) == 0);
        WAIT_UNTIL(*signals_handled == sent);
    }
    ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_result(first));
    ck_assert(!actor_has_result(second));
}

/* A wait that began anew after each signal would never end. */
TEST(signals_neither_shorten_nor_lengthen_a_timeout)
{
    hold_the_key();
    handle(SIGUSR1, count_signal, 0);
    struct actor *actor = actor_start("pestered");
    int64_t start_ms = now_ms();

    actor_request(actor, key, HF_SHARE, 0, 100);
    WAIT_UNTIL(kill(actor->pid, SIGUSR1) == 0 && actor_has_result(actor));
    ASSERT_STATUS(actor_result(actor), HF_TIMEOUT);
    ck_assert_int_ge(now_ms() - start_ms, 100);
}

/* Whichever won, the waiter holds the lock exactly if it was told so. */
static void assert_status_is_true(hf_status status, hf_status failure)
{
    REQUIRE(status == HF_OK || status == failure);
    REQUIRE(hf_holds(waiter, key, HF_EXCLUSIVE) == (status == HF_OK));
    REQUIRE(session_can_lock(holder, key, HF_EXCLUSIVE) == (status != HF_OK));
    ASSERT_OK(hf_unlock_all(waiter));
    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
}

static hf_status lock_briefly(hf_session *s, struct call *call)
{
    hf_status status = hf_lock(s, key, HF_EXCLUSIVE, call->flags, 1);

    return status == HF_PENDING ? session_await_finish(s) : status;
}

TEST_LOOP(a_grant_races_a_timeout, 2)
{
    useconds_t delay_us = 1000;

    hold_the_key();
    for (int round = 0; round < 200; round++) {
        struct background *wait =
            background_start(waiter, lock_briefly, (struct call){.flags = _i ? HF_ASYNC : 0});

        usleep(delay_us);
        ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
        hf_status status = background_result(wait);
        assert_status_is_true(status, HF_TIMEOUT);
        /* Steers towards the moment at which both are as likely. */
        delay_us = status == HF_OK ? delay_us + 10 : delay_us - delay_us / 100;
    }
}

TEST(a_grant_races_a_cancel)
{
    hold_the_key();
    for (int round = 0; round < 300; round++) {
        struct background *wait = background_lock(waiter, key, HF_EXCLUSIVE);

        session_await_blocked(holder, hf_session_id(waiter));
        if (round % 2)
            hf_cancel(waiter);
        ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
        if (round % 2 == 0)
            hf_cancel(waiter);
        assert_status_is_true(background_result(wait), HF_CANCELED);
        hf_cancel_clear(waiter);
    }
}

TEST(a_waiter_that_times_out_lets_in_those_behind_it)
{
    DAEMON_START("max_locks=1000");
    struct actor *writer = actor_start("writer");
    hf_session *reader = session_open("reader"), *later = session_open("later");
    hf_status status = HF_OK;

    ASSERT_OK(hf_lock(reader, hf_id(1), HF_SHARE, 0, 0));
    /* The reader must arrive while the writer waits, which takes longer on a slow machine. */
    for (int64_t timeout_ms = 20; status == HF_OK; timeout_ms *= 2) {
        ASSERT_OK(hf_unlock_all(later));
        actor_request(writer, hf_id(1), HF_EXCLUSIVE, 0, timeout_ms);
        WAIT_UNTIL(session_blocker_count(reader, writer->id) > 0 || actor_has_result(writer));
        status = hf_lock(later, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER);
        ASSERT_STATUS(actor_result(writer), HF_TIMEOUT);
    }
    ASSERT_STATUS(status, HF_PENDING);
    ASSERT_OK(session_await_finish(later));
}

/* The two in front are woken to come for the lock, so the third must ask for it unprompted. */
TEST(frequent_signals_do_not_keep_a_reader_behind_stopped_ones)
{
    hold_the_key();
    handle(SIGUSR1, count_signal, SA_RESTART);
    for (int stopped = 0; stopped < 2; stopped++) {
        struct actor *reader = actor_start("stopped");

        actor_queue(reader, key, HF_SHARE);
        WAIT_UNTIL(is_asleep(reader->pid));
        child_stop(reader->pid);
    }
    struct actor *last = actor_start("signalled");

    actor_queue(last, key, HF_SHARE);
    WAIT_UNTIL(is_asleep(last->pid));
    ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
    WAIT_UNTIL(kill(last->pid, SIGUSR1) == 0 && actor_has_result(last));
    ASSERT_OK(actor_result(last));
}
