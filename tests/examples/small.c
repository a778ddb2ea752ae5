/* The examples of one file each. */
#include "tests/support/harness.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define EXAMPLE(name, ...) program_start(ARGS(build_path("examples/" name), __VA_ARGS__))

/* The examples name their locks by real paths. */
static const char *real_path(const char *name)
{
    char *directory = realpath(scratch_dir(), scratch_alloc(4096));

    REQUIRE(directory);
    return scratch_printf("%s/%s", directory, name);
}

TEST_LOOP(the_event_loop_ticks_until_it_is_granted_or_interrupted, 2)
{
    DAEMON_START();
    hf_session *s = session_open("holder");

    ASSERT_OK(hf_lock(s, hf_name("door"), HF_EXCLUSIVE, 0, 0));
    struct program *loop = EXAMPLE("event-loop", "door");
    WAIT_UNTIL(strstr(file_read(loop->out_path), "waiting"));
    if (_i)
        kill(loop->pid, SIGINT);
    else
        ASSERT_OK(hf_unlock_all(s));
    ck_assert_int_eq(program_finish(loop)->status, _i);
    ASSERT_CONTAINS(_i ? loop->err : loop->out, _i ? "cancel" : "locked");
}

TEST(the_event_loop_gets_each_lock_as_it_comes_free)
{
    DAEMON_START();
    hf_session *s = session_open("holder");

    ASSERT_OK(hf_lock(s, hf_name("a"), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(s, hf_name("b"), HF_EXCLUSIVE, 0, 0));
    struct program *loop = EXAMPLE("event-loop", "a", "b", "c");
    WAIT_UNTIL(strstr(file_read(loop->out_path), "locked c"));
    ASSERT_OK(hf_unlock(s, hf_name("b"), HF_EXCLUSIVE, 0));
    WAIT_UNTIL(strstr(file_read(loop->out_path), "locked b"));
    ASSERT_OK(hf_unlock(s, hf_name("a"), HF_EXCLUSIVE, 0));
    ck_assert_int_eq(program_finish(loop)->status, 0);
    ASSERT_CONTAINS(loop->out, "locked a");
}

/* Returns the connection, or -1 if the server is not listening. */
static int send_request(const char *line)
{
    static const struct sockaddr_un address = {AF_UNIX, "counters.sock"};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0) {
        close(fd);
        return -1;
    }
    REQUIRE(write(fd, line, strlen(line)) == (ssize_t)strlen(line));
    return fd;
}

static const char *read_answer(int fd)
{
    char *answer = scratch_alloc(256);

    REQUIRE(read(fd, answer, 255) > 0);
    close(fd);
    return answer;
}

TEST(the_prefork_server_locks_each_key_by_itself)
{
    enum {
        ADDERS = 4,
        ADDS = 100
    };
    DAEMON_START();
    hf_session *s = session_open("holder");
    const char *held = real_path("held.count");
    pid_t adders[ADDERS];
    int waiting;

    REQUIRE(chdir(scratch_dir()) == 0);
    ASSERT_OK(hf_lock(s, hf_name(held), HF_SHARE, 0, 0));
    EXAMPLE("prefork-server", ".");
    WAIT_UNTIL((waiting = send_request("add held\n")) >= 0);
    for (int i = 0; i < ADDERS; i++) {
        adders[i] = child_fork();
        for (int n = 0; adders[i] == 0 && n < ADDS; n++)
            read_answer(send_request("add hits\n"));
        if (adders[i] == 0)
            _exit(0);
    }
    for (int i = 0; i < ADDERS; i++)
        ck_assert_int_eq(child_wait(adders[i]), 0);
    ck_assert_str_eq(read_answer(send_request("get hits\n")), "400\n");
    ASSERT_CONTAINS(read_answer(send_request("add ../x\n")), "error");
    ck_assert_int_eq(program_finish(EXAMPLE("prefork-server", "."))->status, 1);

    ck_assert_int_ne(access(held, F_OK), 0);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_str_eq(read_answer(waiting), "1\n");
}

TEST(job_runners_run_each_job_once_and_skip_what_is_locked)
{
    DAEMON_START();
    hf_session *s = session_open("holder");
    struct program *runners[3];

    for (int job = 0; job < 20; job++)
        file_write(scratch_path(scratch_printf("%d.job", job)), "printf x >>runs\n");
    file_write(scratch_path("bad.job"), "exit 1\n");
    ASSERT_OK(hf_lock(s, hf_name(real_path("bad.job")), HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        runners[i] = EXAMPLE("job-runner", scratch_dir());
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        ASSERT_CONTAINS(program_finish(runners[i])->out, "skipped bad.job");
    ck_assert_uint_eq(strlen(file_read(scratch_path("runs"))), 20);

    ASSERT_OK(hf_unlock_all(s));
    ck_assert_str_eq(program_finish(EXAMPLE("job-runner", scratch_dir()))->out, "failed bad.job\n");
}

TEST(a_killed_runners_job_stays_locked_until_its_script_ends)
{
    DAEMON_START();
    hf_session *s = session_open("observer");

    file_write(scratch_path("slow.job"),
               ": >started; for i in $(seq 3000); do [ -e go ] && break; sleep 0.01; done\n");
    struct program *runner = EXAMPLE("job-runner", scratch_dir());
    WAIT_UNTIL(access(scratch_path("started"), F_OK) == 0);
    child_kill(runner->pid);
    ASSERT_CONTAINS(program_finish(EXAMPLE("job-runner", scratch_dir()))->out, "skipped");
    file_write(scratch_path("go"), "");
    WAIT_UNTIL(session_can_lock(s, hf_name(real_path("slow.job")), HF_EXCLUSIVE));
    ASSERT_CONTAINS(program_finish(EXAMPLE("job-runner", scratch_dir()))->out, "done");
}

#define LIST(...) program_finish(EXAMPLE("robust-list", scratch_path("list"), __VA_ARGS__))

TEST(the_robust_list_is_mended_once_after_a_writers_death)
{
    DAEMON_START();
    ck_assert_int_eq(LIST("add", "3")->status, 0);
    ck_assert_str_eq(LIST("add", "1")->err, "");
    ck_assert_int_eq(LIST("crash", "2")->status, 128 + SIGKILL);

    struct program *first = LIST("show"), *second = LIST("show");
    ASSERT_CONTAINS(first->err, "mending");
    ck_assert_str_eq(first->out, "1\n2\n3\n");
    ck_assert_str_eq(second->err, "");
    ck_assert_str_eq(second->out, "1\n2\n3\n");
}
