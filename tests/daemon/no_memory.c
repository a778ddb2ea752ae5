/* Each allocation of the daemon fails in turn. */
#include "tests/daemon/famine.h"
#include "tests/daemon/fixture.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct famine *famine;

/* Not yet started. */
static struct daemon *frugal_daemon(void)
{
    const char *path = scratch_path("famine");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct daemon *daemon;

    if (SANITIZED || daemon_is_under_tsan())
        test_skip("a sanitizer has an allocator of its own");
    REQUIRE(fd >= 0 && ftruncate(fd, sizeof *famine) == 0);
    famine = mmap(NULL, sizeof *famine, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(famine != MAP_FAILED);
    close(fd);
    setenv(FAMINE_VARIABLE, path, 1);

    daemon = fixture_new();
    memmove(daemon->argv + 2, daemon->argv, daemon->argc * sizeof *daemon->argv);
    daemon->argc += 2;
    daemon->argv[0] = "env";
    daemon->argv[1] = scratch_printf("LD_PRELOAD=%s", build_path("tests/daemon/.libs/famine.so"));
    return daemon;
}

/* Ends the famine, and says whether its allocation was reached. */
static bool has_struck(void)
{
    return atomic_exchange(&famine->countdown, 0) <= 0;
}

static bool strike_next_at(long allocation)
{
    if (allocation > 1 && !has_struck())
        return false;
    famine->countdown = allocation;
    return true;
}

TEST(a_start_without_memory_says_so_and_loses_no_lock)
{
    struct daemon *daemon = frugal_daemon();
    long refusals = 0;

    daemon_launch(daemon);
    start_holder(1);
    daemon_stop(daemon);
    for (long n = 1; strike_next_at(n); n++) {
        file_write(daemon->log_path, "");
        daemon_spawn(daemon);
        WAIT_UNTIL(child_has_ended(daemon->pid) || daemon_answers(daemon->socket));
        REQUIRE(kill(daemon->pid, SIGTERM) == 0);

        int status = daemon_wait(daemon);
        if (status >= 128 || daemon_log(daemon)[0] == '\0')
            FAIL("allocation %ld: status %d: %s", n, status, daemon_log(daemon));
        refusals += status != 0;
    }
    ck_assert_int_gt(refusals, 0);
    daemon_launch(daemon);
    ck_assert(!newcomer_can_lock(hf_id(1)));
}

/* An answer without what changes from one to the next. */
static char *without_numbers(char *text)
{
    char *to = text;

    for (const char *from = text; *from != '\0'; from++)
        if (!isdigit((unsigned char)*from) && !strchr(".-e", *from))
            *to++ = *from;
    *to = '\0';
    return text;
}

static void cause_deadlock(struct actor *first, struct actor *second)
{
    actor_queue(first, hf_id(2), HF_EXCLUSIVE);
    ASSERT_STATUS(actor_lock(second, hf_id(1), HF_EXCLUSIVE, 0), HF_DEADLOCK);
    ASSERT_OK(actor_unlock(second, hf_id(2), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_result(first));
    ASSERT_OK(actor_unlock(first, hf_id(2), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(second, hf_id(2), HF_EXCLUSIVE, 0));
}

static const char *const queries[] = {"status",    "locks",   "sessions", "blockers",
                                      "deadlocks", "metrics", "verify"};

/* The whole output, or NULL if the daemon said that it failed. */
static char *ask(const char *command)
{
    struct program *tool = strcmp(command, "metrics") ? TOOL(command, "--json") : TOOL(command);

    if (tool->status == 0)
        return without_numbers(tool->out);
    if (!strstr(tool->err, "memory") && !strstr(tool->err, "resource"))
        FAIL("holdfast %s: status %d: %s", command, tool->status, tool->err);
    return NULL;
}

TEST_LOOP(a_query_without_memory_is_answered_whole_or_refused, COUNT_OF(queries))
{
    struct daemon *daemon = frugal_daemon();
    long refusals = 0;

    daemon_launch(daemon);
    struct actor *first = start_holder(1), *second = start_holder(2);
    cause_deadlock(first, second);
    ASSERT_OK(actor_lock(first, hf_name("name"), HF_SHARE, 0));
    actor_queue(second, hf_name("name"), HF_EXCLUSIVE);
    const char *whole = ask(queries[_i]);

    for (long n = 1; strike_next_at(n); n++) {
        const char *answer = ask(queries[_i]);

        if (answer == NULL)
            refusals++;
        else if (strcmp(answer, whole) != 0)
            FAIL("allocation %ld gave\n%.1500s\nfor\n%.1500s", n, answer, whole);
    }
    ck_assert_int_gt(refusals, 0);
}

TEST(a_deadlock_is_resolved_although_memory_ran_out)
{
    struct daemon *daemon = frugal_daemon();

    daemon_launch(daemon);
    struct actor *first = start_holder(1), *second = start_holder(2);
    cause_deadlock(first, second); /* which also opens the session that watches the actors */
    for (long n = 1, is_reached = true; is_reached; n++) {
        /* A new daemon each time, since the detector keeps the room that it has once needed. */
        daemon_stop(daemon);
        daemon_launch(daemon);
        famine->countdown = n;
        cause_deadlock(first, second);
        is_reached = has_struck();
    }
    ck_assert_int_gt(famine->failures, 0);
}

TEST(an_admission_without_memory_is_refused_and_deaths_are_still_reaped)
{
    struct daemon *daemon = frugal_daemon();
    long refusals = 0;

    daemon_launch(daemon);
    for (long n = 1; strike_next_at(n); n++) {
        if (try_connect() == HF_OK)
            continue;
        ASSERT_CONTAINS(hf_errmsg(NULL), "memory");
        refusals++;
    }
    ck_assert_int_gt(refusals, 0);

    hf_session *s = session_open("successor");
    for (long n = 1, is_reached = true; is_reached; n++) {
        struct actor *holder = start_holder(1);

        famine->countdown = n;
        child_kill(holder->pid);
        ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
        is_reached = has_struck();
    }
}

TEST(a_reload_without_memory_keeps_the_daemon_serving)
{
    struct daemon *daemon = frugal_daemon();

    file_write(scratch_path("conf"), "allow_users = 1, 2\nmax_overtakes = 3\n");
    daemon_add_args(daemon, ARGS("--config", scratch_path("conf")));
    daemon_launch(daemon);
    for (long n = 1; strike_next_at(n); n++)
        daemon_reload(daemon);
    ASSERT_CONTAINS(daemon_log(daemon), "memory");
    ASSERT_OK(try_connect());
}
