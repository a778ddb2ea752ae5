/*
 * This build's daemon takes over from that of release 0.1: its live table, its state directory and
 * its configuration. tests/compat/run runs these tests once with each library.
 */
#include "tests/compat/release.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCKS_PER_SESSION = 3000,
    MANY = 2500,
};

/* Every setting of 0.1, in the forms of line and value that it took. */
static const char configuration[] = "# A comment\n"
                                    "; and another\n"
                                    "\n"
                                    "allow_users = root, 4242 4243\n"
                                    "allow_groups = 4242\n"
                                    "max_sessions=50\n"
                                    "max_locks: 100000\n"
                                    "max_locks_per_session = 3000 ; a comment after a value\n"
                                    "relext_slots = 64\r\n"
                                    "xid_history\t=\t100000\n"
                                    "deadlock_timeout = 5ms\n"
                                    "max_overtakes = 4\n"
                                    "fast_path = on\n"
                                    "log_lock_waits = 2s\n"
                                    "metrics_listen = off";

static struct daemon *start_release(const char *settings)
{
    struct daemon *daemon = daemon_new();

    file_write(scratch_path("holdfastd.conf"), settings);
    REQUIRE(mkdir(scratch_path("state"), 0700) == 0);
    daemon_add_args(daemon, ARGS("--config", scratch_path("holdfastd.conf"), "--state-dir",
                                 scratch_path("state")));
    daemon_launch_release(daemon);
    return daemon;
}

/* The tests that loop end the old daemon both ways. */
static void end_release(struct daemon *daemon, bool is_killed)
{
    if (is_killed)
        daemon_kill(daemon);
    else
        daemon_stop(daemon);
}

static void upgrade(struct daemon *daemon, bool is_killed)
{
    end_release(daemon, is_killed);
    daemon_launch_current(daemon);
}

static hf_xid begin_with_id(hf_session *s)
{
    hf_xid xid;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    return xid;
}

static hf_xid_state state_of(hf_session *s, hf_xid xid)
{
    hf_xid_state state;

    ASSERT_OK(hf_xid_status(s, xid, &state));
    return state;
}

TEST_LOOP(holds_of_every_kind_stay_held, 2)
{
    struct daemon *daemon = start_release(configuration);
    hf_session *holder = session_open("holder"), *extender = session_open("extender");
    char *long_name = memset(scratch_alloc(4097), 'n', 4096);
    const hf_key keys[] = {hf_name("job"), hf_name(long_name), hf_relation(1, 2), hf_page(1, 2, 3),
                           hf_tuple(1, 2, 3, 4)};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ASSERT_OK(hf_lock(holder, keys[i], HF_ROW_EXCLUSIVE, 0, 0));
    for (uint64_t id = 0; id < MANY; id++)
        ASSERT_OK(hf_lock(holder, hf_id(id), HF_EXCLUSIVE, 0, 0));
    ck_assert(session_can_lock(holder, hf_relation(1, 9), HF_ACCESS_SHARE)); /* leaves it cached */
    ASSERT_OK(hf_extend_lock(extender, hf_relation(1, 2), 0, 0));
    upgrade(daemon, _i);

    hf_session *other = session_open("other");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ck_assert(!session_can_lock(other, keys[i], HF_SHARE));
    for (uint64_t id = 0; id < MANY; id++)
        REQUIRE(!session_can_lock(other, hf_id(id), HF_SHARE));
    ASSERT_STATUS(hf_extend_lock(other, hf_relation(1, 2), 0, 0), HF_BUSY);
    ASSERT_OK(hf_lock(other, hf_relation(1, 9), HF_ACCESS_EXCLUSIVE, 0, 0));
    ck_assert(!session_can_lock(holder, hf_relation(1, 9), HF_ACCESS_SHARE));
    ASSERT_CONTAINS(TOOL("sessions")->out, "extender");

    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(hf_extend_unlock(extender, hf_relation(1, 2)));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ck_assert(session_can_lock(other, keys[i], HF_ACCESS_EXCLUSIVE));
    ASSERT_OK(hf_extend_lock(other, hf_relation(1, 2), 0, 0));
}

TEST_LOOP(deaths_before_during_and_after_the_upgrade_leave_their_marks, 2)
{
    struct daemon *daemon = start_release(configuration);
    hf_session *s = session_open("survivor");
    struct actor *holders[3], *waiter = actor_start("waiter");

    for (uint64_t i = 0; i < COUNT_OF(holders); i++) {
        holders[i] = actor_start("holder");
        ASSERT_OK(actor_lock(holders[i], hf_id(i), HF_EXCLUSIVE, HF_ROBUST));
    }
    actor_queue(waiter, hf_id(2), HF_EXCLUSIVE);
    child_kill(holders[0]->pid);
    WAIT_UNTIL(session_can_lock(s, hf_id(0), HF_EXCLUSIVE));
    end_release(daemon, _i);
    child_kill(holders[1]->pid);
    daemon_launch_current(daemon);

    ck_assert_uint_eq(session_blocker_count(s, waiter->id), 1);
    child_kill(holders[2]->pid);
    ASSERT_OK(actor_result(waiter));
    actor_finish(waiter);
    for (uint64_t i = 0; i < COUNT_OF(holders); i++) {
        ASSERT_STATUS(hf_lock(s, hf_id(i), HF_EXCLUSIVE, HF_ROBUST, WAIT_LIMIT_MS), HF_ABANDONED);
        ASSERT_OK(hf_mark_consistent(s, hf_id(i)));
        ASSERT_OK(hf_unlock(s, hf_id(i), HF_EXCLUSIVE, 0));
        ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, HF_ROBUST, 0));
    }
}

TEST(a_dead_session_that_a_descriptor_keeps_stays_kept)
{
    struct daemon *daemon = start_release(configuration);
    hf_session *s = session_open("survivor");
    int gate[2], fd;

    REQUIRE(pipe2(gate, O_CLOEXEC) == 0);
    pid_t holder = child_fork();
    if (holder == 0) {
        hf_session *kept = session_open("kept");

        ASSERT_OK(hf_lock(kept, hf_name("job"), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_keep_fd(kept, &fd));
        close(gate[1]);
        /* The grandchild has the descriptor until the test closes the gate. */
        _exit(fork() == 0 ? (int)read(gate[0], &fd, 1) : 0);
    }
    ck_assert_int_eq(child_wait(holder), 0);
    upgrade(daemon, false);

    ck_assert(!session_can_lock(session_open("other"), hf_name("job"), HF_SHARE));
    close(gate[1]);
    ASSERT_OK(hf_lock(s, hf_name("job"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}

TEST(a_cycle_that_closed_between_the_daemons_is_broken)
{
    struct daemon *daemon = start_release(configuration);
    struct actor *first = actor_start("first"), *second = actor_start("second");

    ASSERT_OK(actor_lock(first, hf_id(1), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(second, hf_id(2), HF_EXCLUSIVE, 0));
    actor_queue(first, hf_id(2), HF_EXCLUSIVE);
    daemon_stop(daemon);
    actor_queue(second, hf_id(1), HF_EXCLUSIVE);
    daemon_launch_current(daemon);

    ASSERT_STATUS(actor_result(second), HF_DEADLOCK);
    actor_finish(second);
    ASSERT_OK(actor_result(first));
}

TEST_LOOP(ids_and_snapshots_carry_on, 2)
{
    struct daemon *daemon = start_release(configuration);
    hf_session *writer = session_open("writer"), *reader = session_open("reader");
    hf_snapshot *before, *after;
    hf_xid horizon;

    hf_xid committed = begin_with_id(writer);
    ASSERT_OK(hf_commit(writer));
    hf_xid running = begin_with_id(writer);
    ASSERT_OK(hf_snapshot_take(reader, &before));
    upgrade(daemon, _i);

    hf_session *other = session_open("other");
    ck_assert_int_eq(state_of(other, committed), HF_XID_COMMITTED);
    ck_assert_int_eq(state_of(other, running), HF_XID_RUNNING);
    ASSERT_OK(hf_commit(writer));
    ck_assert_uint_gt(begin_with_id(other), running);
    ASSERT_OK(hf_snapshot_take(other, &after));
    ck_assert_int_eq(hf_snapshot_visible(after, running), HF_VISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(before, running), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(before, committed), HF_VISIBLE);
    ASSERT_OK(hf_horizon(other, &horizon));
    ck_assert_uint_le(horizon, running);
}

TEST(the_state_directory_keeps_ids_from_repeating_after_a_reboot)
{
    struct daemon *daemon = start_release(configuration);
    hf_session *s = session_open("before");

    /* Beyond any id that a daemon without the state would start from. */
    ASSERT_OK(hf_xid_advance(s, UINT64_C(1) << 60));
    hf_xid last = begin_with_id(s);
    session_close(s);
    daemon_kill(daemon);
    tree_remove(daemon->dir);
    daemon_launch_current(daemon);

    ck_assert_uint_gt(begin_with_id(session_open("after")), last);
}

static uint64_t locks_until_full(void)
{
    hf_session *s = session_open("greedy");
    uint64_t count = 0;
    hf_status status;

    while ((status = hf_lock(s, hf_id(count), HF_EXCLUSIVE, 0, 0)) == HF_OK)
        count++;
    ASSERT_STATUS(status, HF_FULL);
    session_close(s);
    return count;
}

TEST(the_configuration_means_what_it_did)
{
    struct daemon *daemon = start_release(configuration);

    ck_assert_uint_eq(locks_until_full(), LOCKS_PER_SESSION);
    daemon_stop(daemon);
    tree_remove(daemon->dir); /* so that the limit cannot come from the old table */
    daemon_launch_current(daemon);
    ck_assert_uint_eq(locks_until_full(), LOCKS_PER_SESSION);
}

TEST(the_installed_configuration_is_taken_with_every_line_in_use)
{
    const struct program *edit =
        RUN("sed", "s/^#\\([a-z]\\)/\\1/", release_path("etc/holdfastd.conf"));

    ASSERT_CONTAINS(edit->out, "\nmax_locks = ");
    struct daemon *daemon = start_release(edit->out);
    hf_session *s = session_open("holder");
    ASSERT_OK(hf_lock(s, hf_name("job"), HF_EXCLUSIVE, 0, 0));
    upgrade(daemon, false);
    ck_assert(!session_can_lock(session_open("other"), hf_name("job"), HF_SHARE));
}
