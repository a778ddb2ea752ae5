/* Which sessions the daemon takes for dead, and when. */
#include "tests/daemon/fixture.h"

#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

TEST_LOOP(whoever_connects_after_a_death_finds_the_lock_free, 2)
{
    struct daemon *daemon = fixture_start();
    struct actor *holders[30];

    for (size_t i = 0; i < COUNT_OF(holders); i++)
        holders[i] = start_holder(i);
    if (_i == 1) {
        daemon_kill(daemon);
        daemon_launch(daemon);
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        ck_assert(!newcomer_can_lock(hf_id(i)));
        child_kill(holders[i]->pid);
        ck_assert(newcomer_can_lock(hf_id(i)));
    }
}

TEST(the_only_slot_is_free_again_at_once)
{
    struct daemon *daemon = DAEMON_START("max_sessions=1", "max_locks=10");
    hf_session *s;

    for (int i = 0; i < 200; i++)
        ASSERT_OK(try_connect());
    s = session_open("adopted");
    daemon_kill(daemon);
    daemon_launch(daemon);
    ASSERT_STATUS(try_connect(), HF_FULL);
    session_close(s);
    ASSERT_OK(try_connect());
}

static hf_status close_everything(hf_session *s, struct call *call)
{
    (void)call;
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        close(fd);
    return hf_check(s);
}

TEST(the_end_of_a_connection_is_no_death)
{
    struct actor *holder, *waiter;

    fixture_start();
    holder = start_holder(1);
    waiter = actor_start("waiter");
    actor_queue(waiter, hf_id(1), HF_EXCLUSIVE);
    actor_send(holder, close_everything, (struct call){0});
    ASSERT_OK(actor_result(holder));
    ASSERT_OK(try_connect());
    ASSERT_OK(actor_do(holder, hf_check));
    ck_assert(!actor_has_result(waiter));
    child_kill(holder->pid);
    ASSERT_OK(actor_result(waiter));
}

static hf_status exec_sleep(hf_session *s, struct call *call)
{
    (void)s;
    (void)call;
    execlp("sleep", "sleep", "100", (char *)NULL);
    return HF_SYSTEM;
}

/* After a restart, only the sweep can notice. */
TEST_LOOP(exec_ends_a_session, 2)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);
    struct actor *waiter = actor_start("waiter");

    actor_queue(waiter, hf_id(1), HF_EXCLUSIVE);
    if (_i == 1) {
        daemon_kill(daemon);
        daemon_launch(daemon);
    }
    actor_send(holder, exec_sleep, (struct call){0});
    ASSERT_OK(actor_result(waiter));
    ck_assert(!child_has_ended(holder->pid));
}

static hf_status hand_to_child(hf_session *s, struct call *call)
{
    int fd = -1;
    hf_status status = hf_keep_fd(s, &fd);
    pid_t child = fork();

    if (child == 0) {
        poll(NULL, 0, 2 * WAIT_LIMIT_MS);
        _exit(0);
    }
    call->value = (uint64_t)child;
    return status;
}

TEST_LOOP(kept_holds_last_until_the_descriptor_closes, 2)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);
    struct actor *waiter = actor_start("waiter");
    hf_session *other = session_open("other");
    pid_t keeper;

    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    actor_send(holder, hand_to_child, (struct call){0});
    ASSERT_OK(actor_result(holder));
    keeper = (pid_t)actor_value(holder);
    ASSERT_OK(hf_lock(other, hf_id(2), HF_SHARE, 0, 0));
    actor_queue(holder, hf_id(2), HF_EXCLUSIVE);
    actor_queue(waiter, hf_id(1), HF_EXCLUSIVE);
    child_kill(holder->pid);
    if (_i == 1) {
        daemon_kill(daemon);
        daemon_launch(daemon);
    }
    /* Its request has gone, and its hold has not. */
    WAIT_UNTIL(session_can_lock(session_open("reader"), hf_id(2), HF_SHARE));
    ck_assert_uint_eq(session_blocker_count(other, waiter->id), 1);
    child_kill(keeper);
    ASSERT_OK(actor_result(waiter));
}

/* The thread that trims the table is left out: it has a round each second. */
static uint64_t count_other_wakeups(pid_t pid)
{
    static const char field[] = "ctxt_switches:";
    uint64_t count = count_wakeups(pid);
    glob_t found;

    REQUIRE(glob(scratch_printf("/proc/%d/task/*/status", pid), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *at = strstr(file_read(found.gl_pathv[i]), "hf-trimmer");

        while (at != NULL && (at = strstr(at + 1, field)) != NULL)
            count -= strtoull(at + strlen(field), NULL, 10);
    }
    globfree(&found);
    return count;
}

static bool sleeps_through(pid_t pid, int ms)
{
    uint64_t before = count_other_wakeups(pid);

    poll(NULL, 0, ms);
    return count_other_wakeups(pid) == before;
}

TEST(an_idle_daemon_does_not_wake)
{
    struct daemon *daemon;
    struct actor *adopted;

    if (daemon_is_under_tsan())
        test_skip("ThreadSanitizer has a thread that wakes");
    daemon = fixture_start();
    adopted = start_holder(1);
    daemon_stop(daemon);
    daemon_launch(daemon);
    start_holder(2);
    child_kill(adopted->pid);
    WAIT_UNTIL(sleeps_through(daemon->pid, 1200));
}

TEST(sessions_leave_no_descriptors_behind)
{
    struct daemon *daemon = fixture_start();
    size_t before = count_descriptors(daemon->pid);

    for (int i = 0; i < 20; i++) {
        hf_session *s = session_open("s");
        int fd = -1;

        ASSERT_OK(hf_keep_fd(s, &fd));
        session_close(s);
        close(fd);
        child_kill(start_holder(1)->pid);
    }
    WAIT_UNTIL(count_descriptors(daemon->pid) <= before);
}
