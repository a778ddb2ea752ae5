/* Opening and closing sessions. */
#include "protocol/transport.h"
#include "tests/client/common.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void assert_connect_fails(const char *socket, hf_status status, const char *part)
{
    hf_session *s = NULL;
    size_t descriptors = proc_entry_count("fd");

    ASSERT_STATUS(hf_connect(socket, "refused", &s), status);
    ASSERT_CONTAINS(hf_errmsg(NULL), part);
    ck_assert_ptr_null(s);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
}

TEST(a_missing_daemon_is_unavailable)
{
    assert_connect_fails(scratch_path("nothing"), HF_UNAVAILABLE, scratch_path("nothing"));
    assert_connect_fails(NULL, HF_UNAVAILABLE, getenv("HOLDFAST_SOCKET"));
    file_write(scratch_path("file"), "not a socket");
    assert_connect_fails(scratch_path("file"), HF_UNAVAILABLE, scratch_path("file"));

    struct daemon *daemon = DAEMON_START("max_locks=1000");
    daemon_kill(daemon);
    assert_connect_fails(NULL, HF_UNAVAILABLE, daemon->socket);
}

TEST(a_path_that_no_socket_can_have_is_invalid)
{
    assert_connect_fails(scratch_printf("%s/%0108d", scratch_dir(), 0), HF_INVALID, "path");
}

TEST(a_named_socket_has_no_fallback)
{
    DAEMON_START("max_locks=1000");
    assert_connect_fails(scratch_path("nothing"), HF_UNAVAILABLE, "nothing");
}

TEST(a_silent_daemon_is_given_up_on_after_five_seconds)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    int64_t start_ms = now_ms();

    child_stop(daemon->pid);
    assert_connect_fails(NULL, HF_UNAVAILABLE, daemon->socket);
    ck_assert_int_ge(now_ms() - start_ms, 5000);
    child_continue(daemon->pid);
    ASSERT_OK(hf_check(session_open("later")));
}

/* A stand-in daemon that gives one client this answer. */
static const char *answer_once(struct message_head head, const char *text)
{
    static struct message request;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = scratch_path("mock");
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);

    unlink(path);
    REQUIRE(listener >= 0 && strlen(path) < sizeof(address.sun_path));
    memcpy(address.sun_path, path, strlen(path) + 1);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0);
    REQUIRE(listen(listener, 1) == 0);
    if (child_fork() == 0) {
        int fd = accept(listener, NULL, NULL);

        REQUIRE(transport_wait(fd, POLLIN, INT64_MAX) == 0);
        REQUIRE(transport_receive(fd, &request, NULL, 0) == 0);
        head.text_length = (uint32_t)strlen(text);
        _exit(transport_send(fd, &head, text, NULL, 0));
    }
    close(listener);
    return path;
}

TEST(a_refusal_carries_the_daemons_reason)
{
    struct message_head head = message_head_for(MESSAGE_RESULT);

    head.status = MESSAGE_DENIED;
    assert_connect_fails(answer_once(head, "join the group"), HF_DENIED, "join the group");
}

TEST(another_protocol_version_is_reported)
{
    struct message_head head = message_head_for(MESSAGE_RESULT);

    head.version = 77;
    assert_connect_fails(answer_once(head, ""), HF_VERSION, "77");
}

TEST_LOOP(a_senseless_answer_gives_no_session, 4)
{
    struct message_head head = message_head_for(_i == 1 ? MESSAGE_ROWS : MESSAGE_RESULT);
    hf_session *s = NULL;

    /* The first is a success that lacks its descriptors. */
    head.magic += _i == 2;
    head.status = _i == 3 ? HF_PENDING : MESSAGE_OK;
    hf_status status = hf_connect(answer_once(head, ""), "misled", &s);
    ck_assert_msg(status == HF_UNAVAILABLE || status == HF_VERSION || status == HF_SYSTEM,
                  "status %d", status);
    ck_assert_ptr_null(s);
}

static hf_status connect_to_nothing(hf_session *s, struct call *call)
{
    (void)call;
    ASSERT_STATUS(hf_connect(scratch_dir(), NULL, &s), HF_UNAVAILABLE);
    return HF_OK;
}

TEST(the_message_of_a_failed_connect_belongs_to_its_thread)
{
    assert_connect_fails(scratch_path("mine"), HF_UNAVAILABLE, "/mine");
    ASSERT_OK(background_result(background_start(NULL, connect_to_nothing, (struct call){0})));
    ASSERT_CONTAINS(hf_errmsg(NULL), "/mine");
}

TEST(running_out_of_descriptors_is_a_system_error)
{
    struct rlimit original, limit;
    hf_session *s = NULL;
    hf_status status;

    DAEMON_START("max_locks=1000");
    size_t descriptors = proc_entry_count("fd");
    REQUIRE(getrlimit(RLIMIT_NOFILE, &original) == 0);
    limit = (struct rlimit){1, original.rlim_max};
    do {
        REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
        status = hf_connect(NULL, "short", &s);
        int error = errno;
        REQUIRE(setrlimit(RLIMIT_NOFILE, &original) == 0);
        if (status != HF_OK) {
            ASSERT_STATUS(status, HF_SYSTEM);
            ck_assert_int_eq(error, EMFILE);
            ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
        }
        limit.rlim_cur++;
    } while (status != HF_OK);
    hf_disconnect(s);
}

TEST(the_label_defaults_to_the_programs_name_and_is_cut_at_63_bytes)
{
    const char *label = scratch_printf("%063d", 7);

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("asker");
    ASSERT_OK(hf_lock(session_open(NULL), hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(session_open(scratch_printf("%s%099999d", label, 0)), hf_id(2), HF_EXCLUSIVE,
                      0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(s), program_invocation_short_name);
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(s), label);
    ck_assert_ptr_null(strstr(hf_errmsg(s), scratch_printf("%s0", label)));
}

TEST(one_session_past_the_limit_is_refused_and_ids_are_never_reused)
{
    uint64_t ids[200];

    DAEMON_START("max_locks=1000", "max_sessions=2");
    ids[0] = hf_session_id(session_open("stays"));
    for (size_t i = 1; i < COUNT_OF(ids); i++) {
        hf_session *s = session_open("comes and goes");

        ids[i] = hf_session_id(s);
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(ids[i] != ids[earlier] && ids[earlier] != 0);
        if (i == 1)
            assert_connect_fails(NULL, HF_FULL, "max_sessions");
        session_close(s);
    }
}

TEST(two_daemons_are_independent)
{
    const char *first = DAEMON_START("max_locks=1000")->socket;
    hf_session *rival;

    ASSERT_OK(hf_lock(session_open("first"), hf_name("key"), HF_EXCLUSIVE, 0, 0));
    DAEMON_START("max_locks=1000");
    ASSERT_OK(hf_lock(session_open("second"), hf_name("key"), HF_SHARE, 0, 0));
    ASSERT_OK(hf_connect(first, "rival", &rival));
    ck_assert(!session_can_lock(rival, hf_name("key"), HF_SHARE));
    hf_disconnect(rival);
}

TEST_LOOP(disconnecting_releases_everything_without_the_daemon, 2)
{
    struct journal journal = {0};
    struct daemon *daemon = daemon_start_either_path(_i);
    hf_session *s = session_open("leaver"), *other = session_open("other");
    const hf_resource_kind *kind = journal_kind(&journal, HF_AFTER_LOCKS, 0);

    for (uint32_t depth = 0; depth < 3; depth++) {
        for (int key_kind = 0; key_kind < KEY_KINDS; key_kind++)
            ASSERT_OK(hf_lock(s, key_of_kind(key_kind, depth), HF_ROW_SHARE, 0, 0));
        ASSERT_OK(hf_remember(hf_owner_current(s), kind, depth));
        ASSERT_OK(hf_begin(s));
    }
    ASSERT_OK(hf_extend_lock(s, hf_relation(1, 1), 0, 0));
    child_stop(daemon->pid);
    session_close(s);

    ck_assert_str_eq(journal_take(&journal), "2 1 0");
    ck_assert(!journal.commits[0] && !journal.commits[1] && !journal.commits[2]);
    for (uint32_t depth = 0; depth < 3; depth++)
        for (int key_kind = 0; key_kind < KEY_KINDS; key_kind++)
            ck_assert(session_can_lock(other, key_of_kind(key_kind, depth), HF_ACCESS_EXCLUSIVE));
    ASSERT_OK(hf_extend_lock(other, hf_relation(1, 1), 0, 0));
}

TEST(disconnecting_leaves_no_descriptor_thread_or_mapping)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    size_t descriptors = proc_entry_count("fd");
    hf_session *holder = session_open("holder"), *s = session_open("leaver");

    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ck_assert_uint_eq(proc_entry_count("task"), 1);
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    session_close(s);
    session_close(holder);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
    WAIT_UNTIL(proc_entry_count("task") == 1);
    ck_assert_ptr_null(strstr(file_read("/proc/self/maps"), daemon->dir));
}

TEST(a_process_maps_the_table_once)
{
    const char *table = scratch_printf("%s/table", DAEMON_START("max_locks=1000")->dir);
    size_t counts[2] = {0};

    for (size_t i = 0; i < 2; i++) {
        session_open("one of several");
        for (const char *at = file_read("/proc/self/maps"); (at = strstr(at, table)); at++)
            counts[i]++;
    }
    ck_assert_uint_gt(counts[0], 0);
    ck_assert_uint_eq(counts[1], counts[0]);
}

TEST(every_descriptor_is_close_on_exec)
{
    bool was_open[256];
    int kept, opened = 0;

    DAEMON_START("max_locks=1000");
    for (int fd = 0; fd < 256; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
    hf_session *s = session_open("tidy");
    ASSERT_OK(hf_keep_fd(s, &kept));
    ck_assert_int_ge(hf_fd(s), 0);
    for (int fd = 0; fd < 256; fd++) {
        if (!was_open[fd] && fcntl(fd, F_GETFD) >= 0) {
            ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
            opened++;
        }
    }
    ck_assert_int_ge(opened, 3);
}

TEST(any_thread_may_use_a_session)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("shared"), *other = session_open("other");

    /* The thread that took the lock has ended by the time it is tested. */
    ASSERT_OK(background_result(background_lock(s, hf_id(1), HF_EXCLUSIVE)));
    ck_assert(!session_can_lock(other, hf_id(1), HF_SHARE));
    ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    ck_assert(session_can_lock(other, hf_id(1), HF_SHARE));
}
