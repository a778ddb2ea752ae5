/* The daemon killed and restarted. */
#include "tests/daemon/fixture.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    KEYS = 3,
    ROUNDS = 40,
    RUN_LIMIT_MS = 100000,
};

TEST(clients_go_on_without_the_daemon_and_the_dead_are_reaped_on_its_return)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = actor_start("holder"), *doomed = actor_start("doomed");
    struct actor *first = actor_start("first"), *second = actor_start("second");
    uint64_t id = table_id(daemon);

    ASSERT_OK(actor_lock(holder, hf_name("kept"), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(holder, hf_name("passed"), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(doomed, hf_name("lost"), HF_EXCLUSIVE, HF_ROBUST));
    actor_queue(first, hf_name("passed"), HF_EXCLUSIVE);
    daemon_kill(daemon);

    ASSERT_OK(actor_unlock(holder, hf_name("passed"), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_result(first));
    actor_request(second, hf_name("lost"), HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);
    actor_await_blocked(second);
    child_kill(doomed->pid);

    daemon_launch_forced(daemon);
    ASSERT_STATUS(actor_result(second), HF_ABANDONED);
    ck_assert_uint_eq(table_id(daemon), id);
    ck_assert(!newcomer_can_lock(hf_name("kept")));
    ck_assert(!newcomer_can_lock(hf_name("passed")));
}

TEST(abandoned_keys_outlast_a_restart_with_no_session)
{
    struct daemon *daemon = fixture_start();
    struct actor *doomed = actor_start("doomed");

    ASSERT_OK(actor_lock(doomed, hf_name("key"), HF_EXCLUSIVE, HF_ROBUST));
    child_kill(doomed->pid);
    ASSERT_OK(try_connect());
    daemon_stop(daemon);
    daemon_launch(daemon);
    ASSERT_STATUS(hf_lock(session_open("s"), hf_name("key"), HF_EXCLUSIVE, HF_ROBUST, 0),
                  HF_ABANDONED);
}

struct ledger {
    _Atomic uint64_t rounds[WORKERS];
    _Atomic int inside[KEYS]; /* 1 + a worker */
    atomic_bool stop;
};

static void work(struct ledger *ledger, int me)
{
    int64_t end_ms = now_ms() + RUN_LIMIT_MS;
    hf_session *s = NULL;

    ASSERT_OK(hf_connect(NULL, "worker", &s));
    for (uint64_t n = 0; !ledger->stop && now_ms() < end_ms; n++) {
        hf_key key = n % KEYS == 0 ? hf_name("named") : hf_id(n % KEYS);
        _Atomic int *inside = &ledger->inside[n % KEYS];
        int other;

        ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        other = atomic_exchange(inside, 1 + me);
        REQUIRE(other == 0 || other == 1 + me || other == WORKERS);
        REQUIRE(atomic_exchange(inside, 0) == 1 + me);
        ASSERT_OK(hf_unlock(s, key, HF_EXCLUSIVE, 0));
        ledger->rounds[me]++;
    }
    _exit(0);
}

static void await_progress(const struct ledger *ledger, int count)
{
    for (int i = 0; i < count; i++) {
        uint64_t before = ledger->rounds[i];

        WAIT_UNTIL(ledger->rounds[i] > before + KEYS);
    }
}

static pid_t start_worker(struct ledger *ledger, int me)
{
    pid_t pid = child_fork();

    if (pid == 0)
        work(ledger, me);
    return pid;
}

/* Only the last worker is ever killed, so only its number may be left in the ledger. */
TEST(no_lock_is_lost_when_the_daemon_is_killed_under_load)
{
    struct daemon *daemon = fixture_start();
    struct ledger *ledger = scratch_shared(sizeof *ledger);
    struct actor *bystander = actor_start("bystander");
    pid_t workers[WORKERS];

    ASSERT_OK(actor_lock(bystander, hf_name("kept"), HF_EXCLUSIVE, 0));
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start_worker(ledger, i);
    for (int round = 0; round < ROUNDS; round++) {
        await_progress(ledger, WORKERS);
        daemon_kill(daemon);
        await_progress(ledger, WORKERS);
        child_kill(workers[WORKERS - 1]);
        daemon_launch(daemon);
        await_progress(ledger, WORKERS - 1);
        ck_assert(!newcomer_can_lock(hf_name("kept")));
        workers[WORKERS - 1] = start_worker(ledger, WORKERS - 1);
    }
    ledger->stop = true;
    for (int i = 0; i < WORKERS; i++)
        ck_assert_int_eq(child_wait(workers[i]), 0);
}
