/* The daemon killed, under ptrace, at each step of its start-up and of the clean-up in it. */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NO_PTRACE = 77,
    EXTENTS_MAX = 64,
    SWEEP_STRIDE = 29,
};

static void await_stop(pid_t pid)
{
    int status;

    REQUIRE(waitpid(pid, &status, 0) == pid);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_PTRACE)
        test_skip("needs ptrace");
    REQUIRE(WIFSTOPPED(status));
}

/* Returns once it has been executed. Start-up runs on this first thread. */
static pid_t start_traced(const struct daemon *daemon)
{
    pid_t pid = child_fork();

    if (pid == 0) {
        dup2(open(daemon->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
             STDERR_FILENO);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
            _exit(EXIT_NO_PTRACE);
        execv(build_path("holdfastd"), (char *const *)daemon->argv);
        _exit(EXIT_FAILURE);
    }
    await_stop(pid);
    REQUIRE(ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0);
    return pid;
}

/* Runs it to the brink of its next system call. */
static struct __ptrace_syscall_info next_call(pid_t pid)
{
    struct __ptrace_syscall_info info = {0};

    while (info.op != PTRACE_SYSCALL_INFO_ENTRY) {
        REQUIRE(ptrace(PTRACE_SYSCALL, pid, NULL, NULL) == 0);
        await_stop(pid);
        REQUIRE(ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) > 0);
    }
    return info;
}

static bool is_fcntl(struct __ptrace_syscall_info info, int command)
{
    return info.entry.nr == SYS_fcntl && info.entry.args[1] == (uint64_t)command;
}

/* A kill before a call that only reads leaves the same as a kill before the next one. */
static bool leaves_a_trace(struct __ptrace_syscall_info info)
{
    switch (info.entry.nr) {
    case SYS_openat:
        return (info.entry.args[2] & O_CREAT) != 0;
    case SYS_flock:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_ftruncate:
    case SYS_madvise:
    case SYS_unlinkat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_bind:
    case SYS_listen:
        return true;
    default:
        return is_fcntl(info, F_OFD_SETLK);
    }
}

/* Kills it before that step. False if it was the last. */
static bool kill_before_call(const struct daemon *daemon, int step)
{
    pid_t pid = start_traced(daemon);
    struct __ptrace_syscall_info info;

    while (next_call(pid).entry.nr != SYS_flock)
        continue;
    do
        info = next_call(pid);
    while (info.entry.nr != SYS_listen && (!leaves_a_trace(info) || step-- > 0));
    child_kill(pid);
    return info.entry.nr != SYS_listen;
}

/* The first start of all, and one that replaces a lost table. */
TEST_LOOP(a_daemon_killed_while_making_a_table_is_followed_by_another, 2)
{
    struct daemon *daemon = fixture_new();
    hf_xid last = 0;
    bool more = true;
    int step = 0;

    for (; more; step++) {
        hf_xid xid;

        more = kill_before_call(daemon, step);
        daemon_launch(daemon);
        xid = new_xid();
        ck_assert_uint_gt(xid, last);
        daemon_kill(daemon);
        tree_remove(daemon->dir);
        if (_i == 0)
            tree_remove(scratch_path("state"));
        else
            last = xid;
    }
    ck_assert_int_gt(step, 20);
}

struct scene {
    struct daemon *daemon;
    struct actor *bystander, *waiter;
};

static struct scene scene_new(void)
{
    struct scene scene = {.daemon = fixture_start()};

    scene.bystander = actor_start("bystander");
    scene.waiter = actor_start("waiter");
    ASSERT_OK(actor_lock(scene.bystander, hf_name("shared"), HF_SHARE, 0));
    return scene;
}

static hf_status take_xid(hf_session *s)
{
    hf_xid xid;

    return hf_begin(s) != HF_OK ? HF_STATE : hf_xid_assign(s, &xid);
}

/* Leaves no daemon, and a dead session with holds, a request and a transaction id. */
static void leave_a_death(const struct scene *scene)
{
    struct actor *doomed = actor_start("doomed");

    ASSERT_OK(actor_do(doomed, take_xid));
    ASSERT_OK(actor_lock(doomed, hf_name("robust"), HF_EXCLUSIVE, HF_ROBUST));
    ASSERT_OK(actor_lock(doomed, hf_name("shared"), HF_SHARE, 0));
    actor_queue(doomed, hf_name("shared"), HF_EXCLUSIVE);
    actor_request(scene->waiter, hf_name("robust"), HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);
    actor_await_blocked(scene->waiter);
    daemon_kill(scene->daemon);
    child_kill(doomed->pid);
}

static hf_status mend_and_unlock(hf_session *s)
{
    hf_status status = hf_mark_consistent(s, hf_name("robust"));

    return status != HF_OK ? status : hf_unlock(s, hf_name("robust"), HF_EXCLUSIVE, 0);
}

static void check_recovery(const struct scene *scene)
{
    hf_session *s;

    daemon_launch(scene->daemon);
    ASSERT_STATUS(actor_result(scene->waiter), HF_ABANDONED);
    ASSERT_OK(actor_do(scene->waiter, mend_and_unlock));
    s = session_open("newcomer");
    ck_assert(session_can_lock(s, hf_name("shared"), HF_SHARE));
    ck_assert(!session_can_lock(s, hf_name("shared"), HF_EXCLUSIVE));
    session_close(s);
    ck_assert_int_eq(TOOL("verify")->status, 0);
}

TEST(a_daemon_killed_while_adopting_a_table_loses_nothing)
{
    struct scene scene = scene_new();
    bool more = true;

    for (int step = 0; more; step++) {
        leave_a_death(&scene);
        more = kill_before_call(scene.daemon, step);
        check_recovery(&scene);
    }
}

TEST(repeated_kills_do_not_use_up_the_daemons_slots)
{
    struct scene scene = scene_new();

    leave_a_death(&scene);
    for (int i = 0; i < 40; i++)
        kill_before_call(scene.daemon, 3 + i % 5);
    check_recovery(&scene);
}

/* The pages of the table that have memory, and what was last seen in them. */
struct view {
    const char *table;
    char *copy;
    size_t size, count;
    struct {
        off_t from, to;
    } extents[EXTENTS_MAX];
};

static void view_init(struct view *view, const struct daemon *daemon)
{
    int fd = open(runtime_file(daemon, "table"), O_RDONLY | O_CLOEXEC);

    *view = (struct view){.size = (size_t)lseek(fd, 0, SEEK_END)};
    view->table = mmap(NULL, view->size, PROT_READ, MAP_SHARED, fd, 0);
    view->copy = calloc(1, view->size);
    REQUIRE(view->table != MAP_FAILED && view->copy != NULL);
    for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0; view->count++) {
        REQUIRE(view->count < EXTENTS_MAX);
        view->extents[view->count].from = at;
        view->extents[view->count].to = at = lseek(fd, at, SEEK_HOLE);
    }
    close(fd);
}

static bool view_has_changed(struct view *view)
{
    bool changed = false;

    for (size_t i = 0; i < view->count; i++) {
        off_t from = view->extents[i].from;
        size_t size = (size_t)(view->extents[i].to - from);

        if (memcmp(view->copy + from, view->table + from, size) != 0) {
            memcpy(view->copy + from, view->table + from, size);
            changed = true;
        }
    }
    return changed;
}

/*
 * Kills it just after it has changed the table so many times in its clean-up, which lies between
 * its taking a first slot and a second. A kill at any other instruction leaves the same as one of
 * these. False if that was past the end.
 */
static bool kill_after_changes(const struct daemon *daemon, int changes)
{
    pid_t pid = start_traced(daemon);
    const struct table_header *header;
    struct view view;
    uint64_t session;
    bool more;

    while (!is_fcntl(next_call(pid), F_OFD_SETLK))
        continue;
    view_init(&view, daemon);
    view_has_changed(&view);
    header = (const struct table_header *)view.table;
    session = header->last_session;
    while (changes > 0 && header->last_session == session) {
        REQUIRE(ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL) == 0);
        await_stop(pid);
        changes -= view_has_changed(&view);
    }
    child_kill(pid);
    more = header->last_session == session;
    munmap((void *)view.table, view.size);
    free(view.copy);
    return more;
}

/* Round i kills after changes i + 1, i + 1 + SWEEP_STRIDE and so on. DAEMON_SWEEP=all runs all. */
TEST_LOOP(a_daemon_killed_while_reaping_loses_nothing, getenv("DAEMON_SWEEP") ? SWEEP_STRIDE : 1)
{
    if (SANITIZED)
        test_skip("a sanitizer makes stepping too slow");
    if (test_is_emulated())
        test_skip("an emulator makes stepping too slow");

    struct scene scene = scene_new();
    bool more = true;
    int kills = 0;

    for (; more; kills++) {
        leave_a_death(&scene);
        more = kill_after_changes(scene.daemon, 1 + _i + kills * SWEEP_STRIDE);
        check_recovery(&scene);
    }
    ck_assert_int_gt(kills, 1);
}
