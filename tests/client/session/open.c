/* hf_open's options, and how long a connect keeps trying. */
#include "client/core/session.h"
#include "tests/client/common.h"
#include "tests/client/session/spy.h"

#include <errno.h>
#include <stdlib.h>

#define OPTIONS(...) (&(hf_options){.size = sizeof(hf_options), __VA_ARGS__})

static void assert_open_fails(const hf_options *options, hf_status status, const char *part)
{
    size_t descriptors = proc_entry_count("fd");
    hf_session *s = NULL;

    ASSERT_STATUS(hf_open(options, &s), status);
    ASSERT_CONTAINS(hf_errmsg(NULL), part);
    ck_assert_ptr_null(s);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
}

static hf_status open_and_close(hf_session *s, struct call *call)
{
    hf_status status = hf_open(OPTIONS(.timeout_ms = call->timeout_ms), &s);

    if (status == HF_OK)
        hf_disconnect(s);
    return status;
}

/* Starts an hf_open in a thread, and returns once it has tried a few times. */
static struct background *start_trying(int64_t timeout_ms)
{
    struct background *opener;

    spy.connects = 0;
    opener = background_start(NULL, open_and_close, (struct call){.timeout_ms = timeout_ms});
    WAIT_UNTIL(spy.connects >= 3 || opener->returned);
    return opener;
}

TEST(hf_open_uses_its_socket_and_label)
{
    const char *socket = DAEMON_START("max_locks=1000")->socket;
    hf_session *rival = session_open("rival"), *s;
    char error[] = "untouched";

    setenv("HOLDFAST_SOCKET", scratch_path("nothing"), 1);
    ASSERT_OK(hf_open(
        OPTIONS(.socket = socket, .label = "opened", .error = error, .error_size = sizeof error),
        &s));
    ck_assert_str_eq(error, "untouched");
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(rival, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(rival), "\"opened\"");
    hf_disconnect(s);
}

TEST(hf_open_refuses_what_it_does_not_know)
{
    DAEMON_START("max_locks=1000");
    assert_open_fails(NULL, HF_INVALID, "options is NULL");
    assert_open_fails(&(hf_options){0}, HF_INVALID, "sizeof");
    assert_open_fails(&(hf_options){.size = 13}, HF_INVALID, "sizeof");
    assert_open_fails(&(hf_options){.size = 4104}, HF_INVALID, "sizeof");
    assert_open_fails(OPTIONS(.timeout_ms = -1), HF_INVALID, "negative");
    assert_open_fails(OPTIONS(.parent = ""), HF_INVALID, "parent");
    assert_open_fails(OPTIONS(.flags = UINT64_C(1) << 63), HF_INVALID, "flags");
    ASSERT_STATUS(hf_open(OPTIONS(.label = "nowhere to go"), NULL), HF_INVALID);
}

TEST(options_of_an_earlier_or_later_release_work)
{
    hf_options *options = scratch_alloc(4096);
    hf_session *s;

    DAEMON_START("max_locks=1000");
    *options = (hf_options){.size = offsetof(hf_options, parent), .parent = "beyond the size"};
    ASSERT_OK(hf_open(options, &s));
    hf_disconnect(s);
    *options = (hf_options){.size = 4096};
    ASSERT_OK(hf_open(options, &s));
    hf_disconnect(s);
    ((char *)options)[4095] = 1;
    assert_open_fails(options, HF_INVALID, "byte 4095");
}

TEST(the_error_is_cut_to_fit_between_characters)
{
    const char *socket = scratch_path("\xc3\xa9\xe2\x82\xac");
    char error[400];
    uint32_t character;

    for (size_t size = 0; size < sizeof error; size++) {
        memset(error, '#', sizeof error);
        assert_open_fails(OPTIONS(.socket = socket, .error = error, .error_size = size),
                          HF_UNAVAILABLE, socket);
        REQUIRE(error[size] == '#');
        if (size == 0)
            continue;
        size_t length = strlen(error);
        REQUIRE(strncmp(error, hf_errmsg(NULL), length) == 0);
        REQUIRE(length + 3 >= size || hf_errmsg(NULL)[length] == '\0');
        for (size_t at = 0, step; at < length; at += step)
            REQUIRE((step = text_decode(error + at, length - at, &character)) > 0);
    }
    ck_assert_str_eq(error, hf_errmsg(NULL));
}

TEST(with_no_sign_of_a_daemon_there_is_one_try)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    const char *paths[] = {scratch_path("socket"), scratch_path("no/socket"), daemon->log_path,
                           scratch_printf("%s/misspelt", daemon->dir)};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        spy.connects = 0;
        assert_open_fails(OPTIONS(.socket = paths[i]), HF_UNAVAILABLE, paths[i]);
        ck_assert_uint_eq(spy.connects, 1);
    }
}

TEST_LOOP(a_connect_waits_for_a_daemon_that_left_its_files, 2)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");

    (_i == 0 ? daemon_stop : daemon_kill)(daemon);
    struct background *opener = start_trying(0);
    daemon_launch(daemon);
    ASSERT_OK(background_result(opener));
}

TEST(with_a_timeout_it_waits_for_a_daemon_that_never_ran)
{
    struct daemon *daemon = daemon_new();

    setenv("HOLDFAST_SOCKET", daemon->socket, 1);
    struct background *opener = start_trying(HF_FOREVER);
    daemon_launch(daemon);
    ASSERT_OK(background_result(opener));
}

TEST(the_timeout_ends_the_wait_for_a_missing_or_stopped_daemon)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    int64_t start_ms = now_ms();

    assert_open_fails(OPTIONS(.socket = scratch_path("nothing"), .timeout_ms = 50), HF_UNAVAILABLE,
                      "nothing");
    child_stop(daemon->pid);
    assert_open_fails(OPTIONS(.timeout_ms = 50), HF_UNAVAILABLE, daemon->socket);
    ck_assert_int_ge(now_ms() - start_ms, 100);
}

TEST(a_refusal_is_not_tried_again)
{
    DAEMON_START("max_locks=1000", "max_sessions=1");
    session_open("the only one");
    assert_open_fails(OPTIONS(.timeout_ms = HF_FOREVER), HF_FULL, "max_sessions");
}

TEST(an_empty_variable_is_named)
{
    setenv("HOLDFAST_SOCKET", "", 1);
    assert_open_fails(OPTIONS(.timeout_ms = HF_FOREVER), HF_INVALID,
                      "HOLDFAST_SOCKET is set but empty");
    assert_open_fails(OPTIONS(.socket = ""), HF_INVALID, "1 to 107 bytes");
}

TEST(a_withheld_descriptor_is_not_blamed_on_the_limit)
{
    DAEMON_START("max_locks=1000");
    int fd;

    spy.drops_descriptors = true;
    assert_open_fails(OPTIONS(.label = "confined"), HF_SYSTEM, "security module");
    spy.drops_descriptors = false;
    hf_session *s = session_open("free");
    spy.drops_descriptors = true;
    ASSERT_STATUS(hf_keep_fd(s, &fd), HF_SYSTEM);
    ck_assert_int_eq(errno, EACCES);
    ck_assert_ptr_null(strstr(hf_errmsg(s), "ulimit"));
}

TEST(a_session_tells_the_daemon_and_its_peers_that_its_library_is_new)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("new");

    ck_assert_uint_eq(spy.hello.value, HELLO_RELEASE_0_2);
    ck_assert_uint_eq(GET(s->agent.slot->new_library), hf_session_id(s));
}
