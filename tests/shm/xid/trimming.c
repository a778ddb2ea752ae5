/* Whoever is the last to hold the history back trims it, since no further id may ever be drawn. */
#include "client/core/state.h"
#include "shm/lock/bucket.h"
#include "shm/xid/horizon.h"
#include "shm/xid/xid.h"
#include "tests/client/xid/ids.h"
#include "tests/support/wrap.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static hf_session *s;

static void start(void)
{
    DAEMON_START("xid_history=1000");
    s = session_open("writer");
    commit_ids(s, 1);
}

static uint64_t step(void)
{
    return s->table.windows[WINDOW_HISTORY].step;
}

/* A step at a time, which running ids and snapshots allow. */
static void move_far_on(void)
{
    for (int i = 0; i < 3; i++)
        ASSERT_OK(hf_xid_advance(s, xid_next(&s->table) + step()));
}

static bool is_trimmed(void)
{
    return GET(window_of(&s->table, WINDOW_HISTORY)->zeroed) + 2 * step() > xid_next(&s->table);
}

TEST(a_snapshot_trims_if_its_oldest_id_was_never_given)
{
    start();
    _Atomic uint64_t *cell = &s->table.xid_cells[session_open("drawer")->agent.index];

    /* As a session that dies drawing an id, and then its reaper. */
    atomic_store(cell, xid_next(&s->table) << CELL_SHIFT | CELL_CANDIDATE);
    atomic_fetch_add(&s->table.header->xids.next, 1);
    hf_snapshot *snapshot = snapshot_of(s);

    atomic_store(cell, 0);
    move_far_on();
    REQUIRE(!is_trimmed());
    hf_snapshot_release(snapshot);
    REQUIRE(is_trimmed());
}

static const hf_session *unlucky;
static unsigned unlucky_draws;

/*
 * Makes the unlucky session throw an old id away: after its first draw the counter moves far on,
 * and the bucket of that id's lock is latched. The history must be trimmed before the second draw.
 */
WRAP(enum xid_result, xid_assign, (const struct agent *agent, uint64_t *out))
{
    static struct latch latch;

    if (unlucky == NULL || agent != &unlucky->agent)
        return real_xid_assign(agent, out);
    if (++unlucky_draws == 1) {
        REQUIRE(real_xid_assign(agent, out) == XID_OK);
        move_far_on();
        REQUIRE(!is_trimmed());
        REQUIRE(bucket_enter_by(&latch, &s->agent,
                                key_bucket(&s->table, key_make(KEY_XID, *out, 0)), NO_DEADLINE));
        return XID_OK;
    }
    bucket_leave(&latch);
    unlucky = NULL;
    REQUIRE(is_trimmed());
    return real_xid_assign(agent, out);
}

TEST(a_session_trims_if_it_throws_an_old_id_away)
{
    start();
    hf_session *drawer = session_open("drawer");

    unlucky = drawer;
    begin_with_xid(drawer);
    ck_assert_uint_eq(unlucky_draws, 2);
}

static void release_snapshots(void)
{
    hf_session *reader;

    ASSERT_OK(hf_connect(NULL, NULL, &reader));
    if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) < 0)
        _exit(0);
    for (;;) {
        hf_snapshot *snapshot = snapshot_of(reader);

        raise(SIGSTOP);
        hf_snapshot_release(snapshot);
        raise(SIGUSR1);
    }
}

/* Returns the signal at which it stops. */
static int resume(pid_t pid, int request)
{
    int status;

    REQUIRE(ptrace(request, pid, 0L, 0L) == 0);
    REQUIRE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
    return WSTOPSIG(status);
}

TEST(a_long_transaction_may_end_at_any_instruction_of_a_snapshots_release)
{
    int status;

#ifndef __x86_64__
    test_skip("the sweep is written for x86-64");
#endif
    if (SANITIZED)
        test_skip("a sanitizer makes stepping too slow");
    start();
    begin_with_xid(s);
    pid_t pid = child_fork();

    if (pid == 0)
        release_snapshots();
    REQUIRE(waitpid(pid, &status, 0) == pid);
    if (!WIFSTOPPED(status)) {
        REQUIRE(status == 0);
        test_skip("needs ptrace");
    }
    for (int steps = 0, stop = SIGTRAP; stop == SIGTRAP; steps++) {
        move_far_on();
        for (int i = 0; i < steps && stop == SIGTRAP; i++)
            stop = resume(pid, PTRACE_SINGLESTEP);
        ASSERT_OK(hf_commit(s));
        if (stop == SIGTRAP)
            REQUIRE(resume(pid, PTRACE_CONT) == SIGUSR1);
        if (!is_trimmed())
            FAIL("nobody trimmed when the transaction ended at instruction %d", steps);
        begin_with_xid(s);
        REQUIRE(resume(pid, PTRACE_CONT) == SIGSTOP);
    }
    child_kill(pid);
}
