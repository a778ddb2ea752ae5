/* A snapshot that is advanced from the last one says the same as one that is read from the cells.
 */
#include "client/xid/snapshot.h"
#include "shm/xid/cut.h"
#include "tests/client/xid/ids.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SESSIONS = 250, /* advancing pays only among many */
    RECENT_IDS = 256,
    FEW_WRITERS = 3,
};

static hf_session *follower, *scanner, *writers[SESSIONS];
static hf_xid first_id;
static unsigned advances;
static void (*before_advance)(void);

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(xid_cut_advance) __real_xid_cut_advance, __wrap_xid_cut_advance;

bool __wrap_xid_cut_advance(const struct table *table, struct cut *cut, uint64_t head,
                            uint64_t xmax, uint32_t *running)
{
    if (before_advance != NULL)
        before_advance();
    bool has_advanced = __real_xid_cut_advance(table, cut, head, xmax, running);

    advances += has_advanced;
    return has_advanced;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void open_sessions(int running)
{
    DAEMON_START();
    follower = session_open("follower");
    scanner = session_open("scanner");
    first_id = xid_next(&scanner->table);
    for (int i = 0; i < SESSIONS; i++) {
        writers[i] = session_open("writer");
        if (i < running)
            begin_with_xid(writers[i]);
    }
}

static void forget_last_snapshot(hf_session *s)
{
    snapshots_deinit(s);
    s->snapshots.latest = NULL;
    s->snapshots.spare = NULL;
    s->snapshots.last_xmin = 0;
}

struct pair {
    hf_snapshot *followed, *scanned;
};

static struct pair pair_take(void)
{
    hf_snapshot *followed = snapshot_of(follower);

    forget_last_snapshot(scanner);
    return (struct pair){followed, snapshot_of(scanner)};
}

/* Compares and releases them. A number that nobody has been told of may be left out. */
static void pair_check(struct pair pair, hf_xid untold)
{
    hf_xid xmin = hf_snapshot_xmin(pair.scanned), xmax = hf_snapshot_xmax(pair.scanned);

    REQUIRE(hf_snapshot_xmin(pair.followed) == xmin);
    for (hf_xid id = xmin - first_id > RECENT_IDS ? xmin - RECENT_IDS : first_id; id <= xmax; id++)
        if (id != untold &&
            (hf_snapshot_running(pair.followed, id) != hf_snapshot_running(pair.scanned, id) ||
             hf_snapshot_visible(pair.followed, id) != hf_snapshot_visible(pair.scanned, id)))
            FAIL("the snapshots differ on the id %d before xmax", (int)(xmax - id));
    hf_snapshot_release(pair.followed);
    hf_snapshot_release(pair.scanned);
}

static void end_and_begin(hf_session *s, bool commit)
{
    ASSERT_OK(commit ? hf_commit(s) : hf_abort(s));
    begin_with_xid(s);
}

static void use_a_savepoint(hf_session *s, bool commit)
{
    begin_with_xid(s);
    ASSERT_OK(commit ? hf_commit(s) : hf_abort(s));
}

static void change_at_random(int running)
{
    hf_session *s = writers[random() % running];
    long choice = random() % 200;

    if (choice < 6)
        use_a_savepoint(s, choice % 2);
    else if (choice == 6)
        ASSERT_OK(hf_xid_advance(s, xid_next(&s->table) + 1 + (hf_xid)random() % 3));
    else if (choice < 50)
        commit_ids(writers[SESSIONS - 1], 1);
    else
        end_and_begin(s, choice % 4 != 0);
}

/* With few and many running, and the second time across a multiple of 2^32. */
TEST_LOOP(advanced_snapshots_agree_with_scanned_ones, 4)
{
    const int running = _i % 2 ? 90 : FEW_WRITERS;
    struct pair kept = {0};

    open_sessions(0);
    if (_i >= 2) {
        first_id = (first_id | UINT32_MAX) + (UINT64_C(1) << 32) - 1000;
        ASSERT_OK(hf_xid_advance(scanner, first_id));
    }
    for (int i = 0; i < running; i++)
        begin_with_xid(writers[i]);
    srandom(1);
    for (int step = 0; step < 3000; step++) {
        for (long changes = random() % 5; changes > 0; changes--)
            change_at_random(running);
        struct pair pair = pair_take();

        /* The next is then made from one that is in use, and must leave that as it is. */
        if (random() % 4 == 0) {
            struct pair older = kept;

            kept = pair;
            pair = older;
        }
        if (pair.followed != NULL)
            pair_check(pair, 0);
    }
    ck_assert_uint_gt(advances, 1000);
}

/* The oldest writer commits last. Its entry takes the place of the one that is about to be read. */
static void send_the_ring_round(void)
{
    before_advance = NULL;
    commit_ids(writers[SESSIONS - 1], COMPLETION_RING_SIZE - 1);
    ASSERT_OK(hf_commit(writers[0]));
}

TEST(a_reader_that_is_stopped_while_the_ring_goes_round_starts_again)
{
    open_sessions(FEW_WRITERS);
    pair_check(pair_take(), 0);
    end_and_begin(writers[1], true);
    before_advance = send_the_ring_round;
    hf_snapshot *snapshot = snapshot_of(follower);

    REQUIRE(before_advance == NULL);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, first_id + 1), HF_VISIBLE);
    pair_check(pair_take(), 0);
}

TEST(a_far_advance_is_not_taken_for_ids_that_have_begun)
{
    open_sessions(0);
    pair_check(pair_take(), 0);
    first_id += UINT64_C(1) << 32;
    ASSERT_OK(hf_xid_advance(scanner, first_id));
    begin_with_xid(writers[0]);
    pair_check(pair_take(), 0);
}

TEST(nor_is_a_near_advance_in_which_the_daemon_has_stopped)
{
    open_sessions(1);
    struct xid_header *xids = &scanner->table.header->xids;
    hf_xid least = xid_next(&scanner->table) + 2;

    pair_check(pair_take(), 0);
    atomic_store(&xids->skipped_to, least);
    atomic_store(&xids->next, least);
    end_and_begin(writers[0], true);
    pair_check(pair_take(), 0);
}

/* A process whose one transaction is stepped through. */
struct victim {
    pid_t pid;
    _Atomic uint32_t slot;
};

static void victim_run(struct victim *victim, bool has_savepoint)
{
    hf_session *s;
    hf_xid id;

    ASSERT_OK(hf_connect(NULL, NULL, &s));
    victim->slot = s->agent.index;
    begin_with_xid(s);
    use_a_savepoint(s, true); /* so that the second has no set-up to step through */
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(hf_begin(s));
    if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) < 0)
        _exit(0);
    raise(SIGSTOP);
    hf_xid_assign(s, &id);
    if (has_savepoint) {
        hf_begin(s);
        hf_xid_assign(s, &id);
        hf_commit(s);
    }
    hf_commit(s);
    raise(SIGUSR1);
    _exit(1);
}

static void victim_start(struct victim *victim, bool has_savepoint)
{
    pid_t pid = child_fork();
    int status;

    if (pid == 0)
        victim_run(victim, has_savepoint);
    victim->pid = pid;
    REQUIRE(waitpid(pid, &status, 0) == pid);
    if (!WIFSTOPPED(status)) {
        REQUIRE(status == 0);
        test_skip("needs ptrace");
    }
}

/* PTRACE_SINGLESTEP or PTRACE_CONT. False once the transaction has ended. */
static bool victim_resume(const struct victim *victim, int request)
{
    int status;

    REQUIRE(ptrace(request, victim->pid, 0L, 0L) == 0);
    REQUIRE(waitpid(victim->pid, &status, 0) == victim->pid && WIFSTOPPED(status));
    return WSTOPSIG(status) == SIGTRAP;
}

static uint64_t cell_of(const struct victim *victim)
{
    return GET(scanner->table.xid_cells[victim->slot]);
}

/* Changes with each store of the victim's that a snapshot could read. */
static uint64_t shared_state(const struct victim *victim)
{
    const struct table *table = &scanner->table;
    const struct xid_header *xids = &table->header->xids;
    uint64_t head = GET(xids->completed), inner = GET(xids->inner_count);

    return cell_of(victim) + GET(xids->next) + head + GET(*ring_entry_at(table, head)) + inner +
           GET(inner_at(table, inner)->ids);
}

/* False if the transaction ends first. */
static bool step_past_stores(const struct victim *victim, int stores)
{
    for (; stores > 0; stores--)
        for (uint64_t before = shared_state(victim); shared_state(victim) == before;)
            if (!victim_resume(victim, PTRACE_SINGLESTEP))
                return false;
    return true;
}

/* Every writer ends its transaction, so that xmin would show an id that runs for ever. */
static void take_turns(hf_xid untold)
{
    for (int i = 0; i < FEW_WRITERS; i++) {
        end_and_begin(writers[i], true);
        pair_check(pair_take(), untold);
    }
}

enum {
    IS_KILLED = 1,
    HAS_SAVEPOINT = 2,
    RIVAL_DRAWS_FIRST = 4, /* and the follower begins with a scan */
    VARIANTS = 8,
};

/* The inner id that the victim has drawn and not logged, or 0. Nobody has drawn since. */
static hf_xid unlogged_id(const struct victim *victim)
{
    hf_xid last = xid_next(&scanner->table) - 1;
    struct inner_facts facts;

    return cell_of(victim) & CELL_HAS_INNER && last > cell_of(victim) >> CELL_SHIFT &&
                   inner_peek(&scanner->table, last, &facts) == INNER_NO
               ? last
               : 0;
}

TEST_LOOP(snapshots_agree_wherever_a_writer_is_stopped_or_killed, VARIANTS)
{
    struct victim *victim = scratch_shared(sizeof *victim);
    int stores = 1;

#ifndef __x86_64__
    test_skip("the sweep is written for x86-64");
#endif
    if (SANITIZED)
        test_skip("a sanitizer makes stepping too slow");
    open_sessions(FEW_WRITERS);
    use_a_savepoint(writers[0], true); /* so that the log can be read */
    for (bool is_midway = true; is_midway; stores++) {
        victim_start(victim, _i & HAS_SAVEPOINT);
        take_turns(0);
        is_midway = step_past_stores(victim, stores);
        hf_xid untold = unlogged_id(victim);

        if (_i & RIVAL_DRAWS_FIRST) {
            end_and_begin(writers[0], true);
            if (_i & HAS_SAVEPOINT)
                use_a_savepoint(writers[0], false);
            forget_last_snapshot(follower);
        }
        pair_check(pair_take(), untold);
        take_turns(untold);
        if (is_midway && !(_i & IS_KILLED))
            victim_resume(victim, PTRACE_CONT);
        child_kill(victim->pid);
        WAIT_UNTIL(GET(scanner->table.slots[victim->slot].state) == SLOT_FREE);
        take_turns(0);
    }
    ck_assert_int_gt(stores, _i & HAS_SAVEPOINT ? 10 : 6);
    ck_assert_uint_gt(advances, (unsigned)stores);
}
