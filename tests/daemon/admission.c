/* Who is let in, with real users. */
#include "tests/daemon/fixture.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DAEMON_ID = 64101, /* its user and its group */
    USER = 64102,
    OTHER_GROUP = 64103,
    LISTED_GROUP = 64104,
    NOBODY = 65534,
    MANY_GROUPS = 2000,
};

/* Only the caller's own ids get one in the new namespace, and that is the overflow id. */
static void enter_user_namespace(void)
{
    REQUIRE(prctl(PR_SET_DUMPABLE, 1) == 0 && unshare(CLONE_NEWUSER) == 0);
    file_write("/proc/self/setgroups", "deny");
    file_write("/proc/self/uid_map", scratch_printf("%d %d 1", NOBODY, DAEMON_ID));
    file_write("/proc/self/gid_map", scratch_printf("%d %d 1", NOBODY, DAEMON_ID));
}

static void become_daemon(void)
{
    REQUIRE(become(DAEMON_ID, DAEMON_ID, NULL, 0));
}

static void become_nobody_in_namespace(void)
{
    become_daemon();
    enter_user_namespace();
}

static struct daemon *start_as(void (*change_user)(void), const char *config)
{
    struct daemon *daemon = fixture_new();
    const char *path = scratch_path("conf");
    /* The build tree may lie where only root can go. */
    int program = open(build_path("holdfastd"), O_RDONLY | O_CLOEXEC);

    open_scratch_to_users();
    REQUIRE(chown(scratch_dir(), DAEMON_ID, DAEMON_ID) == 0);
    file_write(path, config);
    file_write(daemon->log_path, "");
    REQUIRE(chmod(path, 0644) == 0 && program >= 0);
    daemon_add_args(daemon, ARGS("--config", path));
    daemon->pid = child_fork();
    if (daemon->pid == 0) {
        REQUIRE(dup2(open(daemon->log_path, O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO) >= 0);
        change_user();
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user cleared it */
        fexecve(program, (char *const *)daemon->argv, environ);
        _exit(EXIT_FAILURE);
    }
    close(program);
    child_disown(daemon->pid);
    setenv("HOLDFAST_SOCKET", daemon->socket, 1);
    WAIT_UNTIL(access(daemon->socket, F_OK) == 0);
    return daemon;
}

static struct daemon *start_unprivileged(const char *config)
{
    return start_as(become_daemon, config);
}

/* Connects and locks as another user. A refusal must name the remedy. */
static hf_status lock_as(uid_t user, gid_t group, const gid_t *groups, size_t count)
{
    pid_t pid = child_fork();
    hf_session *s = NULL;
    hf_status status;

    if (pid != 0)
        return (hf_status)(child_wait(pid) - 100);
    REQUIRE(become(user, group, groups, count));
    status = hf_connect(NULL, "user", &s);
    if (status == HF_OK)
        status = hf_lock(s, hf_name("key"), HF_SHARE, 0, 0);
    if (status == HF_DENIED)
        ASSERT_CONTAINS(hf_errmsg(NULL), "add the user to the group 64101");
    _exit(100 + (int)status);
}

TEST(root_and_the_daemons_user_and_group_are_admitted)
{
    struct daemon *daemon = start_unprivileged("");
    gid_t *groups = scratch_alloc(MANY_GROUPS * sizeof *groups);

    for (gid_t i = 0; i < MANY_GROUPS; i++)
        groups[i] = DAEMON_ID + 1 - MANY_GROUPS + i;
    ASSERT_OK(lock_as(0, OTHER_GROUP, NULL, 0));
    ASSERT_OK(lock_as(DAEMON_ID, OTHER_GROUP, NULL, 0));
    ASSERT_OK(lock_as(USER, DAEMON_ID, NULL, 0));
    ASSERT_OK(lock_as(USER, OTHER_GROUP, groups, MANY_GROUPS));
    ASSERT_STATUS(lock_as(USER, OTHER_GROUP, groups, MANY_GROUPS - 1), HF_DENIED);
    ASSERT_STATUS(lock_as(USER, 0, NULL, 0), HF_DENIED);
    ASSERT_CONTAINS(daemon_log(daemon), "refused uid 64102");
}

TEST(the_lists_admit_and_follow_reloads)
{
    struct daemon *daemon = start_unprivileged("allow_groups = 64104");

    ASSERT_OK(lock_as(USER, LISTED_GROUP, NULL, 0));
    ASSERT_OK(lock_as(USER, OTHER_GROUP, (gid_t[]){LISTED_GROUP}, 1));
    ASSERT_STATUS(lock_as(USER, OTHER_GROUP, NULL, 0), HF_DENIED);
    ASSERT_STATUS(lock_as(LISTED_GROUP, OTHER_GROUP, NULL, 0), HF_DENIED);
    file_write(scratch_path("conf"), "allow_users = 64102");
    daemon_reload(daemon);
    ASSERT_OK(lock_as(USER, OTHER_GROUP, NULL, 0));
    ASSERT_STATUS(lock_as(USER + 1, LISTED_GROUP, NULL, 0), HF_DENIED);
}

TEST(refusals_are_logged_at_a_limited_rate)
{
    struct daemon *daemon = start_unprivileged("");
    int64_t since_ms = now_ms();

    for (int i = 0; i < 40; i++)
        ASSERT_STATUS(lock_as(USER, OTHER_GROUP, NULL, 0), HF_DENIED);
    ck_assert_uint_le(count_occurrences(daemon_log(daemon), "refused uid"),
                      10 * (2 + (size_t)(now_ms() - since_ms) / 9000));
}

/* The status of a request that another user makes. */
static int request_as(const struct daemon *daemon, uid_t user, struct message_head head,
                      const char *text)
{
    pid_t pid = child_fork();
    int socket;

    if (pid != 0)
        return child_wait(pid) - 100;
    REQUIRE(become(user, user, NULL, 0));
    socket = raw_connect(daemon);
    head.text_length = (uint32_t)strlen(text);
    transport_send(socket, &head, text, NULL, 0); /* a refusal may have closed it already */
    _exit(100 + (int)raw_result(socket)->head.status);
}

TEST(only_its_user_may_keep_a_session_and_strangers_may_not_query)
{
    struct daemon *daemon = start_unprivileged("allow_users = 64102");
    struct message_head keep = message_head_for(MESSAGE_KEEP);
    struct message_head query = message_head_for(MESSAGE_QUERY);

    keep.table = table_id(daemon);
    keep.session = actor_start("root's")->id;
    ck_assert_int_eq(request_as(daemon, USER, keep, ""), MESSAGE_DENIED);
    ck_assert_int_eq(request_as(daemon, 0, keep, ""), MESSAGE_OK);
    ck_assert_int_eq(request_as(daemon, USER, query, STATUS_QUERY), MESSAGE_OK);
    ck_assert_int_eq(request_as(daemon, USER + 1, query, STATUS_QUERY), MESSAGE_DENIED);
}

TEST(a_socket_that_the_user_may_not_open_is_explained)
{
    struct daemon *daemon = start_unprivileged("allow_users = 64102");

    REQUIRE(chmod(daemon->socket, 0600) == 0);
    pid_t child = child_fork();
    if (child == 0) {
        REQUIRE(become(USER, USER, NULL, 0));
        ASSERT_STATUS(try_connect(), HF_DENIED);
        ASSERT_CONTAINS(hf_errmsg(NULL), "mend the permissions");
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
}

TEST(unmapped_users_do_not_pass_for_a_daemon_that_runs_under_the_overflow_id)
{
    struct message_head query = message_head_for(MESSAGE_QUERY);
    struct daemon *daemon;
    pid_t probe = child_fork();

    if (probe == 0)
        _exit(!become(DAEMON_ID, DAEMON_ID, NULL, 0) || unshare(CLONE_NEWUSER) < 0);
    if (child_wait(probe) != 0)
        test_skip("needs user namespaces");
    daemon = start_as(become_nobody_in_namespace, "");
    ck_assert_int_eq(request_as(daemon, USER, query, STATUS_QUERY), MESSAGE_DENIED);
    ASSERT_CONTAINS(daemon_log(daemon), "map the user into the daemon's user namespace");
    ck_assert_int_eq(request_as(daemon, DAEMON_ID, query, STATUS_QUERY), MESSAGE_OK);
    daemon_stop(daemon); /* the test itself is unmapped, so it cannot make the last checks */
}
