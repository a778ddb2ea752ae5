/* The configuration file, --set, --check and reloading. */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <netinet/in.h>
#include <sysexits.h>
#include <unistd.h>

static struct program *check_text(const char *text)
{
    file_write(scratch_path("conf"), text);
    return RUN("holdfastd", "--check", "--config", scratch_path("conf"));
}

TEST(check_prints_the_defaults)
{
    ck_assert_str_eq(check_text("")->out,
                     "max_sessions = 4096\nmax_locks = 4000000\nrelext_slots = 1024\n"
                     "xid_history = 64000000\nmax_locks_per_session = 2000000\nmax_overtakes = 16\n"
                     "claim_timeout = 1s\nfast_path = on\ndeadlock_timeout = 2ms\n"
                     "log_lock_waits = 1s\nallow_users =\nallow_groups =\nmetrics_listen = off\n");
}

static const char *const accepted[][2] = {
    {"max_locks = 10\r\nmax_sessions = 7\r\n", "max_sessions = 7\nmax_locks = 10\n"},
    {"max_locks = 10\rmax_sessions = 7", "max_sessions = 7\nmax_locks = 10\n"},
    {"\xef\xbb\xbfmax_sessions = 7", "max_sessions = 7\n"},
    {"MAX_Sessions=7", "max_sessions = 7\n"},
    {"max-sessions: 7", "max_sessions = 7\n"},
    {"max_locks = 10\n \t max_sessions \t=\xc2\xa0 7 \n", "max_sessions = 7\nmax_locks = 10\n"},
    {"max_sessions = \"7\" # it's seven", "max_sessions = 7\n"},
    {"; a comment\n\n  # another\nmax_sessions = ' 7 ';seven", "max_sessions = 7\n"},
    {"max_sessions = 5\nmax_sessions = 007", "max_sessions = 7\n"},
    {"max_sessions = 65000", "max_sessions = 65000\n"},
    {"max_locks = 1", "max_locks_per_session = 1\n"},
    {"max_locks = 10\nmax_locks_per_session = Half", "max_locks_per_session = 5\n"},
    {"deadlock_timeout = 5ms", "deadlock_timeout = 5ms\n"},
    {"deadlock_timeout = 5 MS", "deadlock_timeout = 5ms\n"},
    {"deadlock_timeout = .25 seconds", "deadlock_timeout = 250ms\n"},
    {"deadlock_timeout = 1.5min", "deadlock_timeout = 90s\n"},
    {"deadlock_timeout = 10m", "deadlock_timeout = 600s\n"},
    {"deadlock_timeout = 1.1s", "deadlock_timeout = 1100ms\n"},
    {"deadlock_timeout = 24h", "deadlock_timeout = 86400s\n"},
    {"log_lock_waits = Off", "log_lock_waits = off\n"},
    {"log_lock_waits = 0", "log_lock_waits = off\n"},
    {"log_lock_waits = off\nlog_lock_waits = yes", "log_lock_waits = 1s\n"},
    {"fast_path = no", "fast_path = off\n"},
    {"fast_path = off\nfast_path = TRUE", "fast_path = on\n"},
    {"allow_users = root, 12 13,12\nallow_users = \"14\", '15'", "allow_users = 0 12 13 14 15\n"},
    {"allow_groups = 5\nallow_groups =\nallow_groups = \"6, root\"", "allow_groups = 6 0\n"},
    {"metrics_listen = [::1]:9755", "metrics_listen = [::1]:9755\n"},
};

TEST(files_work_as_people_save_them)
{
    for (size_t i = 0; i < COUNT_OF(accepted); i++) {
        struct program *run = check_text(accepted[i][0]);

        ck_assert_msg(run->status == 0, "case %zu: %s", i, run->err);
        ASSERT_CONTAINS(run->out, accepted[i][1]);
    }
}

static const char *const refused[][2] = {
    {"\r\n# x\r\nmax_sesions = 7",
     "conf:3: unknown setting \"max_sesions\"; did you mean max_sessions?"},
    {"colour\033 = red", "conf:1: unknown setting \"colour\\x1b\"; holdfastd.conf(5)"},
    {"max_sessions 7", "conf:1: \"max_sessions 7\" has no \"=\""},
    {"max_locks = 1\n[daemon]", "conf:2: the file has no sections"},
    {"\xff\xfem", "conf:1: this is not UTF-8 text"},
    {"max_sessions = 0", "use a whole number from 1 to 65000"},
    {"max_sessions = 65001", "use a whole number from 1 to 65000"},
    {"max_sessions = -1", "cannot be \"-1\""},
    {"max_sessions = 4294967303", "cannot be \"4294967303\""},
    {"max_sessions = 1.000", "cannot be \"1.000\""},
    {"max_sessions = \"7", "cannot be \"\\\"7\""},
    {"max_sessions = \"", "cannot be \"\\\"\""},
    {"max_sessions =", "cannot be \"\""},
    {"deadlock_timeout = 5", "with a unit, such as 5ms"},
    {"deadlock_timeout = nan s", "with a unit, such as 5ms"},
    {"deadlock_timeout = 1e30h", "from 1ms to 24h"},
    {"deadlock_timeout = 1.5ms", "from 1ms to 24h"},
    {"deadlock_timeout = 0ms", "from 1ms to 24h"},
    {"deadlock_timeout = 25h", "from 1ms to 24h"},
    {"log_lock_waits = 1", "or off"},
    {"fast_path = maybe", "use on or off"},
    {"allow_users = no-such-user", "there is no user \"no-such-user\""},
    {"metrics_listen = localhost:9755", "use a numeric address and a port"},
    {"metrics_listen = ::1", "use a numeric address and a port"},
    {"metrics_listen = 127.0.0.1:96a", "use a numeric address and a port"},
};

TEST(a_bad_file_is_reported_with_its_line)
{
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct program *run = check_text(refused[i][0]);

        ASSERT_CONTAINS(run->err, refused[i][1]);
        ck_assert_int_eq(run->status, EX_CONFIG);
        ck_assert_str_eq(run->out, "");
    }
}

TEST(limits_hold_at_their_edges)
{
    const char *text = "";
    const char *printed;

    ck_assert_int_eq(check_text(scratch_printf("max_locks=%04086d #%0500d", 1, 0))->status, 0);
    ASSERT_CONTAINS(check_text(scratch_printf("max_locks=%04087d", 1))->err, "longer than 4096");
    for (int i = 0; i < 64; i++)
        text = scratch_printf("%sallow_users = %d\n", text, 2000000000 + i);
    printed = check_text(text)->out;
    ASSERT_CONTAINS(printed, " 2000000063\n");
    ck_assert_str_eq(check_text(printed)->out, printed);
    ASSERT_CONTAINS(check_text(scratch_printf("%sallow_users = 1", text))->err, "room for 64");
    ASSERT_CONTAINS(RUN("holdfastd", "--check", "--config", "/dev/zero")->err, "larger than 1 MiB");
    ASSERT_CONTAINS(RUN("holdfastd", "--check", "--config", scratch_path("none"))->err,
                    "cannot read");
}

TEST(set_overrides_the_file)
{
    const char *path = scratch_path("conf");

    file_write(path, "max_locks = 10\nmax_sessions = 3\n");
    ASSERT_CONTAINS(RUN("holdfastd", "--set", "max_locks=20", "--config", path, "--check")->out,
                    "max_sessions = 3\nmax_locks = 20\n");
    ASSERT_CONTAINS(RUN("holdfastd", "--check", "--config", path, "--set", "max_locks")->err,
                    "write KEY=VALUE");
}

static struct daemon *start_with(const char *text)
{
    struct daemon *daemon = daemon_new();

    file_write(scratch_path("conf"), text);
    daemon_add_args(daemon, ARGS("--config", scratch_path("conf")));
    daemon_launch(daemon);
    return daemon;
}

static void reload_with(const struct daemon *daemon, const char *text)
{
    file_write(scratch_path("conf"), text);
    daemon_reload(daemon);
}

TEST(a_reload_reaches_connected_sessions)
{
    struct daemon *daemon = start_with("max_locks = 100\nmax_locks_per_session = 1\n");
    hf_session *s = session_open("s");
    struct tunables tunables;

    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_EXCLUSIVE, 0, 0), HF_FULL);
    reload_with(daemon, "max_locks = 100\nmax_overtakes = 3\nfast_path = off\nlog_lock_waits = 7s");
    ASSERT_OK(hf_lock(s, hf_id(2), HF_EXCLUSIVE, 0, 0));
    file_peek(runtime_file(daemon, "table"), offsetof(struct table_header, tunables), &tunables,
              sizeof tunables);
    ck_assert_uint_eq(tunables.max_locks_per_session, 50);
    ck_assert_uint_eq(tunables.max_overtakes, 3);
    ck_assert_uint_eq(tunables.fast_path, 0);
    ck_assert_uint_eq(tunables.long_wait_ms, 7000);
}

TEST(a_bad_reload_changes_nothing)
{
    struct daemon *daemon = start_with("max_locks = 100\nmax_locks_per_session = 1\n");
    hf_session *s;

    reload_with(daemon, "max_locks_per_session = 9\nfast_paht = on\n");
    ASSERT_CONTAINS(daemon_log(daemon),
                    "conf:2: unknown setting \"fast_paht\"; did you mean fast_path?");
    s = session_open("s");
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(2), HF_EXCLUSIVE, 0, 0), HF_FULL);
}

TEST(a_setting_that_needs_a_new_table_says_so_and_waits)
{
    struct daemon *daemon = start_with("max_locks = 100\nmax_sessions = 1\n");
    hf_session *s = session_open("s");

    reload_with(daemon, "max_locks = 100\nmax_sessions = 2\n");
    ASSERT_CONTAINS(daemon_log(daemon), "max_sessions = 2 needs a new table, so it stays 1");
    daemon_stop(daemon);
    daemon_launch(daemon);
    ASSERT_STATUS(try_connect(), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(NULL), "max_sessions");
    ASSERT_OK(hf_check(s));
    session_close(s);
    daemon_stop(daemon);
    daemon_launch(daemon);
    session_open("s");
    ASSERT_OK(try_connect());
}

TEST(a_metrics_port_that_is_taken_is_shown_and_tried_again)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int taker = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof address;
    struct daemon *daemon;

    if (taker < 0 || bind(taker, (struct sockaddr *)&address, size) < 0)
        test_skip("there is no loopback interface");
    REQUIRE(getsockname(taker, (struct sockaddr *)&address, &size) == 0);
    daemon = start_with(scratch_printf("metrics_listen = 127.0.0.1:%d", ntohs(address.sin_port)));
    ASSERT_CONTAINS(TOOL("status")->out, "warning    metrics_listen: cannot serve metrics at");
    /* This lets the daemon have the port, and still keeps it from other tests. */
    REQUIRE(setsockopt(taker, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    daemon_await_log(daemon, "serving metrics at");
    ck_assert_ptr_null(strstr(TOOL("status")->out, "warning    metrics_listen"));
    close(taker);
}
