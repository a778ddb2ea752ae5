/* Peers that break the protocol, say nothing or never read cost only their own connection. */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct message *answer_to(const struct daemon *daemon, const void *bytes, size_t size)
{
    int socket = raw_connect(daemon);
    const struct message *result;

    REQUIRE(send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
    result = raw_result(socket);
    close(socket);
    return result;
}

TEST(malformed_messages_are_refused)
{
    struct daemon *daemon = fixture_start();
    struct message *message = scratch_alloc(2 * sizeof *message);
    struct message_head *head = &message->head;

    *head = raw_hello();
    for (size_t size = 1; size < sizeof *head; size++)
        ck_assert_uint_eq(answer_to(daemon, head, size)->head.status, MESSAGE_INVALID);
    head->text_length = MESSAGE_TEXT_MAX + 1;
    ASSERT_CONTAINS(answer_to(daemon, head, sizeof *head + head->text_length)->text, "more than");
    ck_assert_uint_eq(answer_to(daemon, head, sizeof *head + 1)->head.status, MESSAGE_INVALID);
    head->text_length = MESSAGE_TEXT_MAX;
    ck_assert_uint_eq(answer_to(daemon, head, sizeof *head + head->text_length)->head.status,
                      MESSAGE_OK);
    *head = message_head_for(MESSAGE_RESULT);
    ck_assert_uint_eq(answer_to(daemon, head, sizeof *head)->head.status, MESSAGE_INVALID);
    *head = message_head_for(MESSAGE_KEEP);
    ck_assert_uint_eq(answer_to(daemon, head, sizeof *head)->head.status, MESSAGE_LOST);
    ASSERT_OK(try_connect());
}

TEST(other_versions_are_told_both_numbers)
{
    struct daemon *daemon = fixture_start();
    struct message_head head = raw_hello();
    const struct message *result;

    head.layout = 77;
    result = answer_to(daemon, &head, sizeof head);
    ck_assert_uint_eq(result->head.status, MESSAGE_VERSION);
    ASSERT_CONTAINS(result->text, "layout 77");
    ASSERT_CONTAINS(result->text, scratch_printf("layout %d", TABLE_LAYOUT_VERSION));
    head.version = 88;
    result = answer_to(daemon, &head, sizeof head);
    ck_assert_uint_eq(result->head.status, MESSAGE_VERSION);
    ASSERT_CONTAINS(result->text, "protocol version 88");
}

TEST(peers_that_leave_early_or_send_descriptors_leak_nothing)
{
    struct daemon *daemon = DAEMON_START("max_sessions=1", "max_locks=10");
    size_t before = count_descriptors(daemon->pid);
    struct message_head head = raw_hello();

    for (int i = 0; i < 90; i++) {
        int socket = raw_connect(daemon);

        if (i % 3 != 0)
            REQUIRE(transport_send(socket, &head, "", (int[]){0, 0}, i % 3 == 1 ? 2 : 0) == 0);
        close(socket);
    }
    WAIT_UNTIL(try_connect() == HF_OK);
    WAIT_UNTIL(count_descriptors(daemon->pid) <= before);
}

/* In a program that has closed its standard output, the table may arrive under that number. */
TEST(stray_output_to_the_tables_descriptor_harms_nobody)
{
    static const char output[] = "a line that another thread prints just then\n";
    static struct message answer;
    struct daemon *daemon = fixture_start();
    hf_session *bystander = session_open("bystander");
    int socket = raw_connect(daemon);
    int fds[MESSAGE_FDS_MAX];

    raw_send(socket, raw_hello(), "");
    REQUIRE(transport_wait(socket, POLLIN, transport_deadline(WAIT_LIMIT_MS)) == 0);
    REQUIRE(transport_receive(socket, &answer, fds, MESSAGE_FDS_MAX) == 0);
    REQUIRE(write(fds[0], output, sizeof output) == sizeof output);
    close(fds[0]);
    close(fds[1]);
    close(socket);
    ASSERT_OK(try_connect());
    daemon_stop(daemon);
    daemon_launch(daemon);
    ASSERT_OK(try_connect());
    ASSERT_OK(hf_check(bystander));
}

static struct daemon *new_with_descriptors(const char *limit_option, int limit)
{
    struct daemon *daemon = daemon_new();

    daemon->argc = 0;
    daemon_add_args(
        daemon, ARGS("sh", "-c", scratch_printf("ulimit %s %d && exec \"$@\"", limit_option, limit),
                     "sh", "holdfastd", "--runtime-dir", daemon->dir, "--set", "max_locks=100"));
    return daemon;
}

static struct daemon *start_with_descriptors(const char *limit_option, int limit)
{
    struct daemon *daemon = new_with_descriptors(limit_option, limit);

    daemon_launch(daemon);
    return daemon;
}

TEST(a_start_with_too_few_descriptors_says_so)
{
    struct daemon *daemon = new_with_descriptors("-n", 63);

    ck_assert_int_eq(daemon_fails(daemon), EXIT_FAILURE);
    ASSERT_CONTAINS(daemon_log(daemon), "raise its hard RLIMIT_NOFILE");
}

TEST(the_limit_on_descriptors_is_raised)
{
    struct rlimit limit;

    REQUIRE(prlimit(start_with_descriptors("-Sn", 64)->pid, RLIMIT_NOFILE, NULL, &limit) == 0);
    ck_assert_uint_eq(limit.rlim_cur, limit.rlim_max);
}

TEST(silent_peers_cannot_use_up_the_descriptors)
{
    struct daemon *daemon = start_with_descriptors("-n", 64);
    int first = raw_connect(daemon), last = -1;

    for (int i = 0; i < 200; i++)
        last = raw_connect(daemon);
    ASSERT_OK(try_connect());
    ck_assert_uint_eq(raw_result(first)->head.status, MESSAGE_UNAVAILABLE);
    raw_send(last, raw_hello(), "slow");
    ck_assert_uint_eq(raw_result(last)->head.status, MESSAGE_OK);
}

/* A process that stays connected, or 0 if the daemon has no descriptor for it. */
static pid_t start_connected_process(void)
{
    atomic_bool *is_connected = scratch_shared(sizeof *is_connected);
    pid_t child = child_fork();
    hf_session *s;

    if (child == 0) {
        if (hf_connect(NULL, "s", &s) != HF_OK) {
            ASSERT_CONTAINS(hf_errmsg(NULL), "RLIMIT_NOFILE");
            _exit(0);
        }
        *is_connected = true;
        for (;;)
            pause();
    }
    WAIT_UNTIL(*is_connected || child_has_ended(child));
    if (*is_connected)
        return child;
    ck_assert_int_eq(child_wait(child), 0);
    return 0;
}

TEST(running_out_of_descriptors_costs_only_the_newcomer)
{
    struct daemon *daemon = start_with_descriptors("-n", 64);
    struct actor *holder = actor_start("holder");
    struct actor *waiter = actor_start("waiter");
    pid_t others[64];
    size_t count = 0;

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    while ((others[count] = start_connected_process()) != 0)
        REQUIRE(++count < COUNT_OF(others));
    /* These take the last, so that even accept fails. */
    for (int i = 0; i < 4; i++)
        raw_connect(daemon);
    for (int i = 0; i < 20; i++)
        ASSERT_STATUS(try_connect(), HF_FULL);
    child_kill(holder->pid);
    ASSERT_OK(actor_lock(waiter, hf_id(1), HF_EXCLUSIVE, 0));
    while (count > 0)
        child_kill(others[--count]);
    WAIT_UNTIL(try_connect() == HF_OK);
}

/* Returns once the listing, which is far larger than a socket's buffer, has begun. */
static int start_unread_listing(const struct daemon *daemon)
{
    int socket = raw_connect(daemon);

    raw_send(socket, message_head_for(MESSAGE_QUERY), "{\"command\":\"locks\"}");
    REQUIRE(transport_wait(socket, POLLIN, transport_deadline(WAIT_LIMIT_MS)) == 0);
    return socket;
}

static struct daemon *start_with_long_listing(void)
{
    struct daemon *daemon = DAEMON_START("max_locks=100000");
    hf_session *s = session_open("many");

    for (int i = 0; i < 500; i++)
        ASSERT_OK(hf_lock(s, hf_name(scratch_printf("%04000d", i)), HF_EXCLUSIVE, 0, 0));
    return daemon;
}

TEST(a_slow_reader_blocks_nobody_and_loses_nothing)
{
    struct daemon *daemon = start_with_long_listing();
    int socket = start_unread_listing(daemon);

    ck_assert_int_eq(TOOL("status")->status, 0);
    ASSERT_OK(try_connect());
    ck_assert_uint_eq(raw_result(socket)->head.status, MESSAGE_OK);
}

TEST(readers_that_never_read_make_way_for_others)
{
    struct daemon *daemon = start_with_long_listing();
    int sockets[12];
    int dropped = 0;

    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = start_unread_listing(daemon);
    ck_assert_int_eq(TOOL("status")->status, 0);
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        const struct message *result = raw_result(sockets[i]);

        if (result->head.status != MESSAGE_OK) {
            ASSERT_CONTAINS(result->text, "it was not being read");
            dropped++;
        }
    }
    ck_assert_int_ge(dropped, 4);
    ck_assert_int_le(dropped, 5);
}

TEST(a_reader_that_never_reads_delays_neither_a_new_table_nor_the_exit)
{
    struct daemon *daemon = start_with_long_listing();

    start_unread_listing(daemon);
    daemon_stop(daemon);
    daemon_launch(daemon);
    start_unread_listing(daemon);
    REQUIRE(unlink(runtime_file(daemon, "table")) == 0);
    sessions_close();
    WAIT_UNTIL(count_occurrences(daemon_log(daemon), "made table") == 2);
}

TEST(an_advance_beyond_the_limit_is_refused_by_the_daemon_too)
{
    struct daemon *daemon = fixture_start();
    struct message_head advance = message_head_for(MESSAGE_ADVANCE);
    int socket = raw_connect(daemon);

    advance.table = table_id(daemon);
    advance.session = hf_session_id(session_open("s"));
    advance.value = UINT64_MAX;
    raw_send(socket, advance, "");
    ck_assert_int_eq(raw_result(socket)->head.status, MESSAGE_INVALID);
    ck_assert_uint_lt(new_xid(), UINT32_MAX);
}
