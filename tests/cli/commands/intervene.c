/* holdfast cancel, terminate and clear. */
#include "tests/cli/tool.h"

#include <signal.h>
#include <unistd.h>

TEST(cancel_ends_a_wait_and_leaves_the_locks)
{
    DAEMON_START();
    struct actor *holder = actor_start("holder"), *waiter = actor_start("waiter");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(waiter, hf_id(2), HF_EXCLUSIVE, 0));
    actor_queue(waiter, hf_id(1), HF_SHARE);
    EXPECT(0, "cancel", decimal(waiter->id));
    ASSERT_STATUS(actor_result(waiter), HF_CANCELED);
    ck_assert_uint_eq(length_of(JSON("locks")), 2);
    ck_assert_uint_eq(number_at(JSON("status"), "counters/cancels"), 1);
}

TEST(cancel_does_not_reach_a_later_wait)
{
    DAEMON_START();
    hf_session *holder = session_open("holder"), *s = session_open("idle");

    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_CONTAINS(EXPECT(1, "cancel", decimal(hf_session_id(s)))->err, "not waiting");
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 5), HF_TIMEOUT);
    ASSERT_CONTAINS(EXPECT(1, "cancel", "999999")->err, "no session 999999");
}

TEST(a_canceled_run_exits_with_the_conflict_code)
{
    DAEMON_START();
    ASSERT_OK(hf_lock(session_open("holder"), hf_name("k"), HF_SHARE, 0, 0));
    struct program *run = program_start(ARGS("holdfast", "run", "-E", "9", "k", "echo", "ran"));
    WAIT_UNTIL(number_at(JSON("status"), "waiting") == 1);
    EXPECT(0, "cancel", text_at(JSON("locks", "--waiting"), "0/session"));
    ck_assert_int_eq(program_finish(run)->status, 9);
    ck_assert_str_eq(run->out, "");
    ASSERT_CONTAINS(run->err, "cancel");
}

TEST(terminate_signals_the_process_and_its_locks_go)
{
    struct daemon *daemon = DAEMON_START();
    struct actor *holder = actor_start("holder"), *waiter = actor_start("waiter");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    actor_queue(waiter, hf_id(1), HF_SHARE);
    EXPECT(0, "terminate", decimal(holder->id));
    ck_assert_int_eq(child_wait(holder->pid), 128 + SIGTERM);
    ASSERT_OK(actor_result(waiter));
    EXPECT(1, "terminate", decimal(holder->id));

    daemon_kill(daemon);
    daemon_launch(daemon);
    EXPECT(0, "terminate", "--signal", "sigkill", decimal(waiter->id));
    ck_assert_int_eq(child_wait(waiter->pid), 128 + SIGKILL);
}

#define IN_A_NEW_NAMESPACE "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"

TEST(terminate_refuses_a_pid_of_another_namespace)
{
    if (RUN(IN_A_NEW_NAMESPACE, "true")->status != 0)
        test_skip("cannot make a PID namespace");
    DAEMON_START();
    struct actor *actor = actor_start("outside");
    struct program *result = RUN(IN_A_NEW_NAMESPACE, "holdfast", "terminate", decimal(actor->id));

    ck_assert_int_eq(result->status, 1);
    ASSERT_CONTAINS(result->err, "PID namespace");
    ASSERT_OK(actor_lock(actor, hf_id(1), HF_SHARE, 0));
}

/* The build tree may be out of another user's reach, so that user gets a copy. */
static struct program *start_as(const char *uid, const char *arguments)
{
    static const char copy[] = "cp \"$0\"/holdfast \"$0\"/libholdfast.so.* \"$1\" && "
                               "chmod -R a+rX \"$1\" && chmod a+x \"$1\"/..";
    const char *dir = scratch_dir();

    if (access(scratch_path("holdfast"), F_OK) != 0)
        REQUIRE(RUN("sh", "-c", copy, build_path(".libs"), dir)->status == 0);
    return program_start(
        ARGS("setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "sh", "-c",
             scratch_printf("LD_LIBRARY_PATH=$0 exec \"$0\"/holdfast %s", arguments), dir));
}

static const char *expect_as(const char *uid, int code, const char *command, const char *operand)
{
    struct program *program = start_as(uid, scratch_printf("%s %s", command, operand));

    return program_expect(__FILE__, __LINE__, program_finish(program), code)->err;
}

TEST(only_root_and_its_own_user_may_cancel_or_terminate_a_session)
{
    if (RUN("setpriv", "--reuid", "60001", "--regid", "60001", "--clear-groups", "true")->status)
        test_skip("cannot become another user");
    DAEMON_START("allow_users=60001,60002");
    ASSERT_OK(hf_lock(session_open("holder"), hf_name("k"), HF_SHARE, 0, 0));
    ASSERT_CONTAINS(expect_as("60003", 66, "status", ""), "allow_users");
    ASSERT_CONTAINS(expect_as("60003", 66, "run", "k true"), "allow_users");

    for (int round = 0; round < 3; round++) {
        struct program *run = start_as("60001", "run k true");

        WAIT_UNTIL(number_at(JSON("status"), "waiting") == 1);
        const char *session = text_at(JSON("locks", "--waiting"), "0/session");
        ASSERT_CONTAINS(expect_as("60002", 1, "cancel", session), "uid 60001");
        ASSERT_CONTAINS(expect_as("60002", 1, "terminate", session), "as its user or as root");
        ck_assert_uint_eq(number_at(JSON("status"), "waiting"), 1);
        expect_as(round == 0 ? "0" : "60001", 0, round < 2 ? "cancel" : "terminate", session);
        ck_assert_int_eq(program_finish(run)->status, round < 2 ? 1 : 128 + SIGTERM);
    }
}

TEST(abandoned_keys_of_every_kind_are_listed_and_can_be_cleared)
{
    const struct {
        hf_key key;
        const char *kind, *text, *option;
    } keys[] = {
        {hf_name("-n"), "name", "-n", "--"},
        {hf_bytes("\0\377", 2), "name", "00ff", "--hex"},
        {hf_id(7), "id", "7", "--"},
        {hf_id_in(3, 7), "id", "3/7", "--"},
        {hf_relation(3, 7), "relation", "3/7", "--"},
        {hf_page(1, 2, 3), "page", "1/2/3", "--"},
        {hf_tuple(1, 2, 3, 4), "tuple", "1/2/3/4", "--"},
    };

    DAEMON_START();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        abandon(keys[i].key);
    ck_assert_uint_eq(occurrences(EXPECT(0, "locks")->out, " abandoned "), COUNT_OF(keys));
    hf_session *s = session_open("next");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        ck_assert_uint_eq(number_at(JSON("status"), "abandoned"), COUNT_OF(keys) - i);
        EXPECT(0, "clear", "--kind", keys[i].kind, keys[i].option, keys[i].text);
        EXPECT(1, "clear", "--kind", keys[i].kind, keys[i].option, keys[i].text);
        ASSERT_OK(hf_lock(s, keys[i].key, HF_EXCLUSIVE, HF_ROBUST, 0));
    }
    EXPECT(64, "clear", "--kind", "page", "1/2");
}

TEST(clearing_a_key_leaves_its_holder_alone)
{
    DAEMON_START();
    abandon(hf_name("k"));
    ASSERT_STATUS(hf_lock(session_open("mender"), hf_name("k"), HF_EXCLUSIVE, HF_ROBUST, 0),
                  HF_ABANDONED);
    json_object *locks = JSON("locks");
    ck_assert_str_eq(text_at(locks, "0/mode"), "abandoned");
    ck_assert_str_eq(text_at(locks, "0/granted"), "false");
    ck_assert_uint_eq(number_at(locks, "0/session"), 0);
    ck_assert_str_eq(text_at(locks, "1/abandoned"), "true");
    EXPECT(0, "clear", "k");
    locks = JSON("locks");
    ck_assert_str_eq(text_at(locks, "0/label"), "mender");
    ck_assert_str_eq(text_at(locks, "0/abandoned"), "false");
}
