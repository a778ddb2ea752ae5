/*
 * No snapshot sees a later commit without an earlier one that it depended on, while writers and
 * readers are killed and stopped. Writers take no locks: one depends on another as soon as
 * hf_xid_status says that the other has committed, which is the earliest that anyone can know.
 */
#include "tests/client/xid/ids.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH = 64,
    PAIRS_KEPT = 65536,
    WRITERS = 2,
    READERS = 3,
    MEMBERS = WRITERS + READERS,
    DISTURBANCES_LEAST = 10,
    DURATION_MS = 2000,
    STEPS_BETWEEN = 50,
};

/* Ids are kept as distances from base, so that a pair is written by one store. */
struct board {
    hf_xid base;
    _Atomic uint32_t latest[WRITERS];
    _Atomic uint64_t pairs[PAIRS_KEPT]; /* an earlier id << 32 | the id that depends on it */
    _Atomic uint64_t steps[MEMBERS];
    _Atomic uint64_t dependencies_seen;
};

/*
 * Begins many transactions and commits them in the order of their slots, so that a reader which is
 * held up while it copies the running ids has seen the early ones and misses the late.
 */
static void write_batch(struct board *board, hf_session *const *sessions, int self)
{
    hf_xid outermost[BATCH];

    for (int i = 0; i < BATCH; i++)
        outermost[i] = begin_with_xid(sessions[i]);
    for (int i = 0; i < BATCH; i++) {
        hf_session *s = sessions[i];
        hf_xid earlier =
            i % 4 ? outermost[random() % i] : board->base + board->latest[random() % WRITERS];
        bool inner = random() % 8 == 0;
        uint32_t later = (uint32_t)((inner ? begin_with_xid(s) : outermost[i]) - board->base);

        if (state_of(s, earlier) == HF_XID_COMMITTED)
            board->pairs[later % PAIRS_KEPT] = (earlier - board->base) << 32 | later;
        board->latest[self] = later;
        if (inner)
            ASSERT_OK(random() % 4 ? hf_commit(s) : hf_abort(s));
        ASSERT_OK(hf_commit(s));
    }
}

static void read_once(struct board *board, hf_session *s)
{
    hf_xid known = board->base + board->latest[random() % WRITERS];
    bool had_committed = state_of(s, known) == HF_XID_COMMITTED;
    hf_snapshot *snapshot = snapshot_of(s);
    uint32_t recent = (uint32_t)(hf_snapshot_xmax(snapshot) - board->base);

    REQUIRE(!had_committed || hf_snapshot_visible(snapshot, known) != HF_INVISIBLE);
    for (uint32_t back = 1; back < BATCH; back += BATCH / 4) {
        uint64_t pair = board->pairs[(recent - back) % PAIRS_KEPT];
        hf_xid earlier = board->base + (pair >> 32), later = board->base + (uint32_t)pair;
        bool running = hf_snapshot_running(snapshot, later);

        REQUIRE(running || state_of(s, later) != HF_XID_RUNNING);
        if (hf_snapshot_visible(snapshot, later) == HF_VISIBLE) {
            REQUIRE(hf_snapshot_visible(snapshot, earlier) != HF_INVISIBLE);
            board->dependencies_seen += earlier != board->base;
        }
        REQUIRE(hf_snapshot_running(snapshot, later) == running);
    }
    REQUIRE(random() % 64 != 0 || horizon_of(s) <= hf_snapshot_xmin(snapshot));
    hf_snapshot_release(snapshot);
}

static pid_t start_member(struct board *board, int self)
{
    hf_session *sessions[BATCH];
    pid_t pid = child_fork();

    if (pid != 0)
        return pid;
    for (int i = 0; i < (self < WRITERS ? BATCH : 1); i++)
        sessions[i] = session_open(self < WRITERS ? "writer" : "reader");
    srandom((unsigned)getpid());
    for (int64_t end_ms = now_ms() + TEST_TIMEOUT_S * 1000L; now_ms() < end_ms;) {
        if (self < WRITERS)
            write_batch(board, sessions, self);
        else
            read_once(board, sessions[0]);
        board->steps[self]++;
    }
    _exit(1);
}

static void await_steps(const struct board *board, const pid_t *pids, int member)
{
    uint64_t goal = board->steps[member] + STEPS_BETWEEN;

    WAIT_UNTIL(board->steps[member] >= goal || child_has_ended(pids[member]));
    REQUIRE(!child_has_ended(pids[member]));
}

TEST(no_snapshot_sees_a_commit_without_those_it_depended_on)
{
    DAEMON_START();
    struct board *board = scratch_shared(sizeof *board);
    hf_session *s = session_open("test");
    pid_t pids[MEMBERS];

    board->base = commit_ids(s, 1);
    for (int member = 0; member < MEMBERS; member++)
        pids[member] = start_member(board, member);
    int64_t end_ms = now_ms() + DURATION_MS;
    for (int i = 0; i < DISTURBANCES_LEAST || now_ms() < end_ms; i++) {
        int victim = (int)(random() % MEMBERS);

        /* Wherever it has stopped, a writer and a reader go on: nobody waits for anybody. */
        await_steps(board, pids, victim);
        child_stop(pids[victim]);
        await_steps(board, pids, victim == 0 ? 1 : 0);
        await_steps(board, pids, victim == WRITERS ? WRITERS + 1 : WRITERS);
        if (i % 2) {
            child_continue(pids[victim]);
        } else {
            child_kill(pids[victim]);
            pids[victim] = start_member(board, victim);
        }
    }
    for (int member = 0; member < MEMBERS; member++) {
        await_steps(board, pids, member);
        child_kill(pids[member]);
    }
    ck_assert_uint_gt(board->dependencies_seen, 0);
    hf_xid last = commit_ids(s, 1);
    WAIT_UNTIL(horizon_of(s) == last + 1);
}
