/* Kills holdfastd at each step of its repairs and of its start, with clients going on meanwhile. */
#include "shm/lock/bucket.h"
#include "shm/xid/horizon.h"
#include "tests/sweep/stage.h"
#include "tests/sweep/sweep.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum {
    SAMPLE_SIZE = 12,
    FAR_JUMP = 1 << 22,
    FILLER_SPACE = 77,
};

static struct tracee client;
static struct latch stuck_latch;
static hf_xid jump_target;

/* For the client's own process: a robust hold, two ids and a snapshot. */
static hf_session *connect_victim(void)
{
    hf_snapshot *snapshot;
    hf_session *s;
    hf_xid id;

    ASSERT_OK(hf_connect(NULL, "victim", &s));
    ASSERT_OK(party_lock(PARTY_VICTIM, s, HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER));
    for (size_t i = 0; i < 2; i++) {
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_xid_assign(s, &id));
        stage.ledger->ids[i] = id;
    }
    ASSERT_OK(hf_snapshot_take(s, &snapshot));
    return s;
}

static void adopt_victim(pid_t pid)
{
    holder_lock(0, HF_ACCESS_SHARE);
    client = tracee_adopt(pid);
    stage.ledger->is_robust = YES;
    waiter_start(0, (struct plea){.mode = HF_SHARE, .flags = HF_ASYNC});
    waiter_start(1, (struct plea){.mode = HF_EXCLUSIVE});
}

/* It has one of everything, and is stopped inside a latch. */
static void start_client(void)
{
    pid_t pid = child_fork();

    if (pid == 0) {
        hf_session *s = connect_victim();
        struct latch latch;

        ASSERT_OK(party_lock(PARTY_VICTIM, s, EXTEND, 0, HF_FOREVER));
        tracee_await_adoption();
        REQUIRE(bucket_enter_by(&latch, &s->agent, bucket_of(s, stage.key), NO_DEADLINE));
        bucket_leave(&latch);
        _exit(1);
    }
    adopt_victim(pid);
    waiter_start(2, (struct plea){.mode = EXTEND});
    tracee_aim(&client, (uintptr_t)bucket_leave);
    tracee_await_call(&client);
}

/* It waits for the other key, whose holder is stuck in that bucket's latch until unstick. */
static void start_client_behind_latch(void)
{
    hf_session *stuck = waiter_session(2);

    ASSERT_OK(hf_lock(stuck, stage.other_key, HF_EXCLUSIVE, 0, HF_FOREVER));
    pid_t pid = child_fork();
    if (pid == 0) {
        hf_session *s = connect_victim();

        tracee_await_adoption();
        hf_lock(s, stage.other_key, HF_EXCLUSIVE, 0, HF_FOREVER);
        _exit(1);
    }
    adopt_victim(pid);
    tracee_aim(&client, (uintptr_t)futex_wait);
    tracee_await_call(&client);
    REQUIRE(bucket_enter_by(&stuck_latch, &stuck->agent, bucket_of(stuck, stage.other_key),
                            NO_DEADLINE));
}

/* Its plain hold, which alone blocks the follower, comes a chunk ahead of its robust one. */
static void start_client_with_two_modes(void)
{
    pid_t pid = child_fork();

    if (pid == 0) {
        hf_session *s;

        ASSERT_OK(hf_connect(NULL, "victim", &s));
        ASSERT_OK(party_lock(PARTY_VICTIM, s, HF_SHARE, 0, HF_FOREVER));
        for (uint64_t id = 0; id < CHUNK_RECORDS; id++)
            ASSERT_OK(hf_lock(s, hf_id_in(FILLER_SPACE, id), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(party_lock(PARTY_VICTIM, s, HF_ROW_EXCLUSIVE, HF_ROBUST, HF_FOREVER));
        tracee_await_adoption();
        _exit(1);
    }
    client = tracee_adopt(pid);
    stage.ledger->is_robust = YES;
    ASSERT_STATUS(
        hf_lock(waiter_session(2), stage.key, HF_ROW_EXCLUSIVE, HF_ROBUST | HF_ASYNC, HF_FOREVER),
        HF_PENDING);
}

static void assert_follower_is_told(void)
{
    ASSERT_STATUS(request_result(waiter_session(2)), HF_ABANDONED);
    ASSERT_OK(hf_unlock_all(waiter_session(2)));
}

static void unstick(void)
{
    bucket_leave(&stuck_latch);
    ASSERT_OK(hf_unlock_all(waiter_session(2)));
}

static void kill_client(void)
{
    stage.ledger->modes[PARTY_VICTIM] = 0;
    tracee_kill(&client);
}

static void clear_mark(void)
{
    ASSERT_OK(hf_lock(stage.prober, stage.key, HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_mark_consistent(stage.prober, stage.key));
    ASSERT_OK(hf_unlock(stage.prober, stage.key, HF_EXCLUSIVE, 0));
    stage.ledger->is_marked = NO;
}

static void hold_both_keys(void)
{
    holder_lock(0, HF_ACCESS_SHARE);
    ASSERT_OK(party_lock(PARTY_FIRST_WAITER, waiter_session(0), HF_SHARE, 0, HF_FOREVER));
    ASSERT_OK(hf_lock(waiter_session(1), stage.other_key, HF_EXCLUSIVE, 0, HF_FOREVER));
}

static void close_hard_cycle(void)
{
    waiter_start(0, (struct plea){.mode = HF_EXCLUSIVE, .is_for_other_key = true});
    waiter_start(1, (struct plea){.mode = HF_EXCLUSIVE});
}

static void close_soft_cycle(void)
{
    waiter_start(2, (struct plea){.mode = HF_EXCLUSIVE});
    waiter_start(1, (struct plea){.mode = HF_SHARE});
    waiter_start(0, (struct plea){.mode = HF_EXCLUSIVE, .is_for_other_key = true});
}

static void ask_for_jump(void)
{
    jump_target = xid_next(&stage.prober->table) + FAR_JUMP;
    waiter_start(0, (struct plea){.advance_to = jump_target});
}

static const struct repair {
    const char *name, *thread, *function, *reaches;
    void (*prepare)(void), (*provoke)(void);
    unsigned victims;
    void (*after_kill)(void), (*after_restart)(void); /* may be NULL */
} repairs[] = {
    {"reaping: latch and waits", "manager", "reap_waits", "bucket_repair", start_client,
     kill_client, 0, NULL},
    {"reaping: ids, marks and holds", "manager", "reap_holds", "mark_link", start_client,
     kill_client, 0, NULL},
    {"reaping: around a stuck bucket", "manager", "reap_holds_early", "mark_link",
     start_client_behind_latch, kill_client, 0, unstick},
    {"reaping: a key in two modes", "manager", "reap_holds", "mark_link",
     start_client_with_two_modes, kill_client, 0, NULL, assert_follower_is_told},
    {"collecting cleared marks", "manager", "mark_store_collect", "chunks_release",
     stage_abandon_key, clear_mark, 0, NULL},
    {"breaking a deadlock", "detector", "wait_break", "queue_remove", hold_both_keys,
     close_hard_cycle, 1, NULL},
    {"moving a waiter", "detector", "wait_move", "queue_move_waiter", hold_both_keys,
     close_soft_cycle, 0, NULL},
    {"far jump of ids", "manager", "xid_jump", "xid_disturb", stage_probe_ids, ask_for_jump, 0,
     NULL},
};

static void kill_daemon(struct daemon *daemon, struct tracee *tracee)
{
    tracee_kill(tracee);
    daemon->pid = 0;
}

static void recover(unsigned victims, void (*after_restart)(void))
{
    if (jump_target != 0)
        waiters_finish(HF_UNAVAILABLE);
    daemon_launch(stage.daemon);
    stage_await_reaping();
    if (after_restart != NULL)
        after_restart();
    REQUIRE(stage_drain(HF_DEADLOCK) == victims);
    stage_assert_clean();
    ASSERT_OK(hf_xid_advance(stage.prober, jump_target));
    REQUIRE(xid_next(&stage.prober->table) >= jump_target);
    stage_probe_ids();
}

static bool keeper_is_idle(void)
{
    const struct table *table = &stage.prober->table;

    return table->header->notices == 0 && table->name_pool.owners[MARK_STORE_SLOT] == 0;
}

/* Where it dies in the latch, clients leave that alone in a second run, for the next daemon. */
TEST_LOOP(a_daemon_killed_in_a_repair_loses_nothing, COUNT_OF(repairs))
{
    const struct repair *repair = &repairs[_i];
    struct sweep sweep = {.who = "killed daemon",
                          .name = repair->name,
                          .least_effect = EFFECT_WRITE,
                          .sample_size = SAMPLE_SIZE};

    tracing_require();
    stage_open(hf_name("a name that is long enough for two cells"));
    while (sweep_next(&sweep)) {
        bool is_probed = !sweep.again;

        WAIT_UNTIL(keeper_is_idle());
        repair->prepare();
        struct tracee tracee = tracee_seize(stage.daemon->pid, repair->thread);
        sweep.must_reach = daemon_symbol(tracee.pid, repair->reaches);
        tracee_aim(&tracee, daemon_symbol(tracee.pid, repair->function));
        repair->provoke();
        tracee_await_call(&tracee);
        sweep_seek(&sweep, &tracee);
        sweep.again = is_probed && sweep.phase == SWEEP_VISITING && stage_key_is_latched();
        kill_daemon(stage.daemon, &tracee);
        if (repair->after_kill != NULL)
            repair->after_kill();
        if (is_probed)
            stage_probe_locks();
        recover(repair->victims, repair->after_restart);
    }
    stage_close();
}

/* Shared libraries count as one step a call. By system call, the whole start is covered. */
static void kill_starting_daemon(struct daemon *daemon, struct sweep *sweep)
{
    pid_t pid = child_fork();

    if (pid == 0) {
        int log = open(daemon->log_path, O_WRONLY | O_APPEND | O_CLOEXEC);

        REQUIRE(dup2(log, STDERR_FILENO) >= 0 && ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0);
        execvp(daemon->argv[0], (char *const *)daemon->argv);
        _exit(1);
    }
    struct tracee tracee = tracee_adopt(pid);
    if (!sweep->by_syscall) {
        tracee.stepped = (struct range){daemon_symbol(pid, "_init"), daemon_symbol(pid, "_fini")};
        tracee_aim(&tracee, daemon_symbol(pid, "lifecycle_begin"));
        tracee_await_call(&tracee);
    }
    sweep_seek(sweep, &tracee);
    kill_daemon(daemon, &tracee);
}

static struct sweep start_sweep(const char *name, int index)
{
    tracing_require();
    return (struct sweep){.who = "killed daemon",
                          .name = name,
                          .least_effect = EFFECT_WRITE,
                          .sample_size = SAMPLE_SIZE,
                          .by_syscall = index == 1};
}

TEST_LOOP(a_daemon_killed_in_a_restart_loses_nothing, 2)
{
    struct sweep sweep = start_sweep("adopting a table", _i);

    stage_open(hf_name("a name that is long enough for two cells"));
    while (sweep_next(&sweep)) {
        /* The reaping of a client is swept by instruction above. */
        if (sweep.by_syscall) {
            start_client();
        } else {
            holder_lock(0, HF_EXCLUSIVE);
            waiter_start(0, (struct plea){.mode = HF_EXCLUSIVE});
        }
        daemon_kill(stage.daemon);
        if (sweep.by_syscall)
            kill_client();
        kill_starting_daemon(stage.daemon, &sweep);
        stage_probe_locks();
        recover(0, NULL);
    }
    stage_close();
}

TEST_LOOP(a_daemon_killed_in_its_first_start_leaves_nothing_in_the_way, 2)
{
    struct sweep sweep = start_sweep("making a table", _i);
    struct daemon *daemon = DAEMON_START("max_sessions=2", "max_locks=64", "xid_history=1000");

    while (sweep_next(&sweep)) {
        hf_session *s;
        hf_xid id;

        daemon_kill(daemon);
        tree_remove(daemon->dir);
        kill_starting_daemon(daemon, &sweep);
        daemon_launch(daemon);
        ASSERT_OK(hf_connect(NULL, "first", &s));
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_xid_assign(s, &id));
        ASSERT_OK(hf_lock(s, hf_name("first"), HF_EXCLUSIVE, 0, 0));
        assert_sound(s);
        hf_disconnect(s);
    }
}
