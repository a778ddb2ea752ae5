/* The checker raises no alarm on a table whose clients are busy, stopped and killed. */
#include "tests/shm/inside.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    ROUNDS = 150,
    CHECKS_PER_ROUND = 6,
    WORKER_LIFE_S = 100,
    SPIKE = 200,
};

static hf_key any_key(unsigned *seed)
{
    static const char *const names[] = {"one", "another, which is too long for a single cell"};
    unsigned n = (unsigned)rand_r(seed) % 6;

    return n < 2 ? hf_name(names[n]) : n < 4 ? hf_relation(1, n) : hf_id(n);
}

/* Any result will do: only the table is judged. */
static void transact(hf_session *s, unsigned *seed)
{
    hf_snapshot *snapshot;
    hf_xid xid;

    hf_begin(s);
    for (int step = rand_r(seed) % 6; step >= 0; step--) {
        int choice = rand_r(seed) % 100;
        hf_key key = any_key(seed);

        if (choice < 70)
            hf_lock(s, key, (hf_mode)(rand_r(seed) % 8 + 1), choice < 7 ? HF_ROBUST : 0,
                    choice % 3);
        else if (choice < 78 && hf_extend_lock(s, key, 0, 1) == HF_OK)
            hf_extend_unlock(s, key);
        else if (choice < 84)
            hf_snapshot_take(s, &snapshot);
        else if (choice < 88)
            hf_begin(s);
        else if (choice < 95)
            hf_xid_assign(s, &xid);
        else if (choice < 99)
            (choice % 2 ? hf_mark_abandoned : hf_mark_consistent)(s, key);
        else
            for (uint32_t i = 0; i < SPIKE; i++)
                hf_lock(s, hf_page(1, 1, i), HF_SHARE, 0, 0);
    }
    while ((rand_r(seed) % 2 ? hf_commit : hf_abort)(s) == HF_OK)
        continue;
}

static pid_t worker_start(unsigned seed, _Atomic uint64_t *transactions)
{
    pid_t pid = child_fork();
    hf_session *s;

    if (pid != 0)
        return pid;
    alarm(WORKER_LIFE_S);
    WAIT_UNTIL(hf_connect(NULL, "worker", &s) == HF_OK);
    for (;; ++*transactions)
        transact(s, &seed);
}

TEST(a_busy_table_raises_no_alarm)
{
    DAEMON_START(SMALL_TABLE, "deadlock_timeout=1ms");
    hf_session *observer = session_open("observer");
    _Atomic uint64_t *transactions = scratch_shared(sizeof *transactions);
    uint64_t records = 0;
    pid_t workers[WORKERS];

    for (unsigned i = 0; i < WORKERS; i++)
        workers[i] = worker_start(i, transactions);
    for (unsigned round = 0; round < ROUNDS; round++) {
        pid_t *chosen = &workers[round % WORKERS];
        uint64_t before = *transactions;

        WAIT_UNTIL(*transactions > before);
        for (int check = 0; check < CHECKS_PER_ROUND; check++) {
            if (check == CHECKS_PER_ROUND / 2)
                REQUIRE(kill(*chosen, SIGSTOP) == 0);
            assert_sound(observer);
        }
        records += verify_as(observer)->records;
        if (round % 3 == 0) {
            child_kill(*chosen);
            assert_sound(observer);
            *chosen = worker_start(WORKERS + round, transactions);
        } else {
            child_continue(*chosen);
        }
    }
    ck_assert_uint_gt(records, 0);
}
