/* What a session's death does to its locks, and what does not count as death. */
#include "tests/client/common.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Once another session's death has been cleaned up, an earlier one would have been too. */
static void let_the_daemon_catch_up(hf_session *s)
{
    struct actor *canary = actor_start("canary");

    ASSERT_OK(actor_lock(canary, hf_name("canary"), HF_EXCLUSIVE, 0));
    child_kill(canary->pid);
    ASSERT_OK(hf_lock(s, hf_name("canary"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_unlock(s, hf_name("canary"), HF_EXCLUSIVE, 0));
}

TEST_LOOP(a_writer_is_granted_when_the_last_of_three_readers_is_killed, 2)
{
    struct actor *readers[3];

    daemon_start_either_path(_i);
    hf_session *observer = session_open("observer");
    struct actor *writer = actor_start("writer");
    for (size_t i = 0; i < 3; i++) {
        readers[i] = actor_start("reader");
        ASSERT_OK(actor_lock(readers[i], hf_name("cache"), HF_SHARE, 0));
    }
    actor_queue(writer, hf_name("cache"), HF_EXCLUSIVE);
    REQUIRE(kill(readers[0]->pid, SIGKILL) == 0 && kill(readers[2]->pid, SIGKILL) == 0);
    WAIT_UNTIL(session_blocker_count(observer, writer->id) == 1);
    ck_assert(!actor_has_result(writer));
    child_kill(readers[1]->pid);
    ASSERT_OK(actor_result(writer));
}

TEST(a_reader_queued_behind_a_killed_writer_is_granted)
{
    DAEMON_START("max_locks=1000");
    struct actor *writer = actor_start("writer"), *reader = actor_start("reader");

    ASSERT_OK(hf_lock(session_open("holder"), hf_id(1), HF_SHARE, 0, 0));
    actor_queue(writer, hf_id(1), HF_EXCLUSIVE);
    actor_queue(reader, hf_id(1), HF_SHARE);
    child_kill(writer->pid);
    ASSERT_OK(actor_result(reader));
}

TEST(a_waiter_killed_after_it_was_woken_passes_the_lock_on)
{
    DAEMON_START("max_locks=1000");
    struct actor *first = actor_start("first"), *second = actor_start("second");
    hf_session *holder = session_open("holder");

    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    actor_queue(first, hf_id(1), HF_EXCLUSIVE);
    actor_queue(second, hf_id(1), HF_EXCLUSIVE);
    child_stop(first->pid);
    ASSERT_OK(hf_unlock_all(holder));
    child_kill(first->pid);
    ASSERT_OK(actor_result(second));
}

static hf_status take_many(hf_session *s, struct call *call)
{
    for (uint32_t i = 0; i < call->value; i++)
        ASSERT_OK(hf_lock(s, key_of_kind((int)i % KEY_KINDS, i), HF_ROW_SHARE,
                          i % 2 ? HF_SESSION : 0, 0));
    return HF_OK;
}

TEST_LOOP(a_death_frees_all_its_locks_and_none_of_the_survivors, 2)
{
    const uint32_t count = 2000;

    daemon_start_either_path(_i);
    struct actor *victim = actor_start("victim");
    hf_session *survivor = session_open("survivor"), *s = session_open("prober");
    ASSERT_OK(actor_do(victim, hf_begin));
    actor_send(victim, take_many, (struct call){.value = count});
    ASSERT_OK(actor_result(victim));
    ASSERT_OK(take_many(survivor, &(struct call){.value = count / 2}));
    child_kill(victim->pid);

    for (uint32_t i = count / 2; i < count; i++)
        ASSERT_OK(hf_lock(s, key_of_kind((int)i % KEY_KINDS, i), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    let_the_daemon_catch_up(s);
    for (uint32_t i = 0; i < count / 2; i++)
        REQUIRE(!session_can_lock(s, key_of_kind((int)i % KEY_KINDS, i), HF_EXCLUSIVE));
    ASSERT_OK(hf_check(survivor));
}

static void assert_all_calls_are_forked(hf_session *s)
{
    const hf_resource_kind *kind = journal_kind(NULL, HF_AFTER_LOCKS, 0);
    hf_key key = hf_id(1);
    size_t count;
    int fd;

    ASSERT_STATUS(hf_check(s), HF_FORKED);
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, 0, 0), HF_FORKED);
    ASSERT_CONTAINS(hf_errmsg(s), "parent");
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_EXCLUSIVE, 0, 0), HF_FORKED);
    ASSERT_STATUS(hf_unlock(s, key, HF_EXCLUSIVE, 0), HF_FORKED);
    ASSERT_STATUS(hf_lock_many(s, &key, 1, HF_SHARE, 0, 0), HF_FORKED);
    ASSERT_STATUS(hf_unlock_all(s), HF_FORKED);
    ASSERT_STATUS(hf_blockers(s, 1, NULL, 0, &count), HF_FORKED);
    ASSERT_STATUS(hf_keep_fd(s, &fd), HF_FORKED);
    ASSERT_STATUS(hf_finish(s), HF_FORKED);
    ASSERT_STATUS(hf_mark_abandoned(s, key), HF_FORKED);
    ASSERT_STATUS(hf_mark_consistent(s, key), HF_FORKED);
    ASSERT_STATUS(hf_extend_lock(s, key, 0, 0), HF_FORKED);
    ASSERT_STATUS(hf_extend_unlock(s, key), HF_FORKED);
    ASSERT_STATUS(hf_begin(s), HF_FORKED);
    ASSERT_STATUS(hf_commit(s), HF_FORKED);
    ASSERT_STATUS(hf_abort(s), HF_FORKED);
    ASSERT_STATUS(hf_remember(hf_owner_current(s), kind, 1), HF_FORKED);
    REQUIRE(!hf_holds(s, key, HF_EXCLUSIVE));
    REQUIRE(hf_fd(s) == -1);
    REQUIRE(hf_extend_waiters(s, key) == 0);
    hf_cancel(s);
}

/* The second round forks behind the C library's back, so that no atfork handler runs. */
TEST_LOOP(a_fork_child_cannot_touch_the_parents_session, 2)
{
    struct journal *journal = scratch_shared(sizeof(*journal));

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("parent"), *other = session_open("other");
    ASSERT_OK(hf_lock(other, hf_id(3), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_remember(hf_owner_current(s), journal_kind(journal, HF_AFTER_LOCKS, 0), 1));

    pid_t child = _i ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : child_fork();
    if (child == 0) {
        assert_all_calls_are_forked(s);
        hf_session *own = session_open("child");
        ASSERT_STATUS(hf_check(s), HF_FORKED);
        hf_disconnect(s);
        REQUIRE(!session_can_lock(own, hf_id(1), HF_SHARE));
        hf_disconnect(own);
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    let_the_daemon_catch_up(other);
    ck_assert(!session_can_lock(other, hf_id(1), HF_SHARE));
    ck_assert_str_eq(journal_take(journal), "");
    ASSERT_STATUS(hf_lock(s, hf_id(3), HF_SHARE, 0, 1), HF_TIMEOUT);
    ASSERT_OK(hf_commit(s));
}

/* Leaves a child that waits for the end of the pipe in value, and then exits. */
static hf_status fork_a_lingerer(hf_session *s, struct call *call)
{
    int ends[2] = {(int)call->value, (int)(call->value >> 32)};
    char byte;

    (void)s;
    if (fork() == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &byte, 1));
    }
    return HF_OK;
}

/* An actor that holds id 1 and has a child. The child lives until *leash is closed. */
static struct actor *start_parent(actor_function *forker, int *leash)
{
    int ends[2];

    REQUIRE(pipe(ends) == 0);
    struct actor *parent = actor_start("parent");
    ASSERT_OK(actor_lock(parent, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(parent, forker, (struct call){.value = (uint64_t)ends[1] << 32 | (uint64_t)ends[0]});
    ASSERT_OK(actor_result(parent));
    *leash = ends[1];
    return parent;
}

TEST(a_fork_child_does_not_keep_a_dead_parents_lock)
{
    int leash;

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("heir");
    child_kill(start_parent(fork_a_lingerer, &leash)->pid);
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}

enum {
    CONNECTS = 40
};

static hf_status connect_often(hf_session *s, struct call *call)
{
    (void)call;
    for (uint64_t id = 1; id <= CONNECTS; id++) {
        ASSERT_OK(hf_connect(NULL, "born during a fork", &s));
        ASSERT_OK(hf_lock(s, hf_id_in(1, id), HF_EXCLUSIVE, 0, 0));
    }
    return HF_OK;
}

static hf_status fork_while_connecting(hf_session *s, struct call *call)
{
    struct background *connects = background_start(s, connect_often, *call);

    for (int forks = 0; forks < 2 * CONNECTS && !connects->returned; forks++)
        fork_a_lingerer(s, call);
    return background_result(connects);
}

TEST(a_fork_during_a_connect_keeps_no_session_alive)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("heir");
    int leash;

    child_kill(start_parent(fork_while_connecting, &leash)->pid);
    for (uint64_t id = 1; id <= CONNECTS; id++)
        ASSERT_OK(hf_lock(s, hf_id_in(1, id), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}

static hf_status keep_and_fork(hf_session *s, struct call *call)
{
    int fd;

    ASSERT_OK(hf_keep_fd(s, &fd));
    return fork_a_lingerer(s, call);
}

TEST(a_kept_descriptor_prolongs_holds_but_not_a_wait)
{
    int leash;

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("heir"), *reader = session_open("reader");
    ASSERT_OK(hf_lock(reader, hf_id(2), HF_SHARE, 0, 0));
    struct actor *parent = start_parent(keep_and_fork, &leash);
    actor_queue(parent, hf_id(2), HF_EXCLUSIVE);
    child_kill(parent->pid);

    ASSERT_OK(hf_lock(s, hf_id(2), HF_SHARE, 0, WAIT_LIMIT_MS));
    let_the_daemon_catch_up(s);
    ck_assert(!session_can_lock(s, hf_id(1), HF_SHARE));
    ASSERT_CONTAINS(hf_errmsg(s), "hf_keep_fd");
    close(leash);
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}

TEST(disconnecting_ends_holds_despite_a_kept_descriptor)
{
    int leash;

    DAEMON_START("max_locks=1000", "max_sessions=2");
    hf_session *s = session_open("heir");
    actor_finish(start_parent(keep_and_fork, &leash));
    ck_assert(session_can_lock(s, hf_id(1), HF_EXCLUSIVE));
    session_open("takes the freed place");
}

TEST(closing_a_kept_descriptor_does_nothing_to_a_live_session)
{
    int first, second;

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("keeper"), *other = session_open("other");
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_keep_fd(s, &first));
    ASSERT_OK(hf_keep_fd(s, &second));
    REQUIRE(close(first) == 0 && close(second) == 0);
    let_the_daemon_catch_up(other);
    ck_assert(!session_can_lock(other, hf_id(1), HF_SHARE));
    ASSERT_OK(hf_check(s));
}

static hf_status become_sleep(hf_session *s, struct call *call)
{
    (void)s, (void)call;
    execlp("sleep", "sleep", "600", (char *)NULL);
    return HF_SYSTEM;
}

TEST(exec_ends_the_session)
{
    DAEMON_START("max_locks=1000");
    struct actor *actor = actor_start("execs");

    ASSERT_OK(actor_lock(actor, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(actor, become_sleep, (struct call){0});
    ASSERT_OK(hf_lock(session_open("heir"), hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ck_assert(!child_has_ended(actor->pid));
}

TEST(running_a_command_does_not_end_the_session)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("runs commands"), *other = session_open("other");

    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ck_assert_int_eq(RUN("true")->status, 0);
    let_the_daemon_catch_up(other);
    ck_assert(!session_can_lock(other, hf_id(1), HF_SHARE));
    ASSERT_OK(hf_check(s));
}

enum {
    DESCRIPTORS = 64,
    OVERLAYFS_MAGIC = 0x794c7630,
};

/* As a program that closes everything and then opens files of its own. */
static hf_status replace_descriptors(hf_session *s, struct call *call)
{
    (void)call;
    REQUIRE(hf_fd(s) >= 0);
    for (int fd = 3; fd < DESCRIPTORS; fd++)
        REQUIRE(dup2(STDERR_FILENO, fd) == fd);
    return hf_check(s);
}

static hf_status fork_and_disconnect(hf_session *s, struct call *call)
{
    pid_t child = child_fork();

    (void)call;
    if (child > 0)
        REQUIRE(child_wait(child) == 0);
    hf_disconnect(s);
    for (int fd = 3; fd < DESCRIPTORS; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            _exit(1);
    _exit(0);
}

TEST_LOOP(closing_every_descriptor_keeps_the_session, 2)
{
    struct statfs where;

    REQUIRE(statfs(scratch_dir(), &where) == 0);
    if (where.f_type == OVERLAYFS_MAGIC)
        test_skip("on overlayfs only a descriptor keeps a session; set TMPDIR to a tmpfs");
    DAEMON_START("max_locks=1000");
    struct actor *actor = actor_start("closes all");
    hf_session *s = session_open("other");

    ASSERT_OK(actor_lock(actor, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(actor, replace_descriptors, (struct call){0});
    ASSERT_OK(actor_result(actor));
    let_the_daemon_catch_up(s);
    ck_assert(!session_can_lock(s, hf_id(1), HF_SHARE));
    ASSERT_OK(actor_lock(actor, hf_id(2), HF_EXCLUSIVE, 0));
    if (_i == 0) {
        child_kill(actor->pid);
    } else {
        /* The library must not close numbers that are no longer its own. */
        actor_send(actor, fork_and_disconnect, (struct call){0});
        ck_assert_int_eq(child_wait(actor->pid), 0);
    }
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}
