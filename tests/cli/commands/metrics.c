/* holdfast metrics, and the daemon's HTTP listener. */
#include "tests/cli/tool.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char scrape_request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";

static double metric_in(const char *text, const char *name)
{
    const char *start = scratch_printf("\nholdfast_%s ", name);

    ASSERT_CONTAINS(text, start);
    return strtod(strstr(text, start) + strlen(start), NULL);
}

static uint64_t metric(const char *name)
{
    return (uint64_t)metric_in(EXPECT(0, "metrics")->out, name);
}

TEST(counts_outlast_their_session_and_the_daemon)
{
    struct daemon *daemon = DAEMON_START();
    struct actor *holder = actor_start("holder");
    hf_session *s = session_open("counted");

    ASSERT_OK(actor_lock(holder, hf_id(0), HF_EXCLUSIVE, 0));
    for (uint64_t id = 1; id < 10; id++)
        ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(0), HF_SHARE, 0, 20), HF_TIMEOUT);
    ck_assert_uint_eq(metric("locks"), 10);
    ck_assert_uint_eq(metric("sessions"), 2);
    session_close(s);
    child_kill(holder->pid);
    WAIT_UNTIL(metric("sessions") == 0);
    daemon_stop(daemon);
    daemon_launch(daemon);

    const char *text = EXPECT(0, "metrics")->out;
    REQUIRE(metric_in(text, "grants_total") == 10);
    REQUIRE(metric_in(text, "timeouts_total") == 1);
    REQUIRE(metric_in(text, "reaped_sessions_total") == 1);
    REQUIRE(metric_in(text, "locks") == 0);
    REQUIRE(metric_in(text, "wait_duration_seconds_bucket{le=\"0.01\"}") == 0);
    REQUIRE(metric_in(text, "wait_duration_seconds_bucket{le=\"+Inf\"}") == 1);
    REQUIRE(metric_in(text, "wait_duration_seconds_count") == 1);
    REQUIRE(metric_in(text, "wait_duration_seconds_sum") > 0.01);
}

TEST(counters_never_fall_while_sessions_come_and_go)
{
    enum {
        SESSIONS = 400
    };
    uint64_t before = 0;

    DAEMON_START();
    pid_t churn = child_fork();
    for (int i = 0; churn == 0 && i < SESSIONS; i++) {
        hf_session *s = NULL;

        ASSERT_OK(hf_connect(NULL, "brief", &s));
        ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
        hf_disconnect(s);
    }
    if (churn == 0)
        _exit(0);
    while (!child_has_ended(churn)) {
        uint64_t now = metric("grants_total");

        REQUIRE(now >= before);
        before = now;
    }
    ck_assert_int_eq(child_wait(churn), 0);
    WAIT_UNTIL(metric("grants_total") == SESSIONS);
}

TEST(promtool_accepts_the_metrics)
{
    require_program("promtool");
    DAEMON_START();
    file_write(scratch_path("metrics"), EXPECT(0, "metrics")->out);
    struct program *check =
        RUN("sh", "-c", "promtool check metrics <\"$0\"", scratch_path("metrics"));
    ck_assert_msg(check->status == 0, "%s", check->err);
}

TEST(the_alerts_fire_when_they_should)
{
    require_program("promtool");
    struct program *check =
        RUN("promtool", "test", "rules", source_path("tests/cli/commands/alerts_test.yml"));

    ck_assert_msg(check->status == 0, "%.1000s%.1000s", check->out, check->err);
}

TEST(the_alerts_use_only_metrics_that_exist)
{
    const char *rules = file_read(source_path("daemon/report/alerts.yml"));

    DAEMON_START();
    const char *metrics = EXPECT(0, "metrics")->out;

    ASSERT_CONTAINS(rules, "holdfast_");
    for (const char *name = rules; (name = strstr(name + 1, "holdfast_")) != NULL;) {
        int length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz_");

        ASSERT_CONTAINS(metrics, scratch_printf("\n%.*s ", length, name));
    }
}

TEST(the_tables_bytes_follow_the_locks_that_are_held)
{
    enum {
        LOCKS = 50000,
        RECORD_BYTES = 64,
    };
    struct statvfs system;

    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("many");
    uint64_t before = metric("table_bytes");

    for (uint64_t id = 0; id < LOCKS; id++)
        ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
    json_object *status = JSON("status");
    ck_assert_uint_gt(before, 0);
    ck_assert_uint_ge(number_at(status, "table_bytes"), before + LOCKS * RECORD_BYTES * 9 / 10);
    REQUIRE(statvfs(daemon->dir, &system) == 0);
    ck_assert_uint_eq(number_at(status, "file_system_bytes"), system.f_blocks * system.f_frsize);
    ck_assert_uint_eq(metric("file_system_bytes"), system.f_blocks * system.f_frsize);
    ck_assert_uint_lt(metric("file_system_free_bytes"), metric("file_system_bytes"));
    ck_assert_uint_gt(number_at(status, "file_system_free_bytes"), 0);
    ASSERT_CONTAINS(EXPECT(0, "status")->out, " MiB; its file system has ");
}

struct port {
    int fd;
    struct sockaddr_in address;
    const char *setting;
};

/* A socket that is bound but does not listen keeps the port from others, but not from the daemon.
 */
static struct port reserve_port(void)
{
    struct port port = {
        .fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)},
    };
    socklen_t size = sizeof port.address;

    if (port.fd < 0 || bind(port.fd, (struct sockaddr *)&port.address, size) < 0)
        test_skip("there is no loopback interface");
    REQUIRE(setsockopt(port.fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    REQUIRE(getsockname(port.fd, (struct sockaddr *)&port.address, &size) == 0);
    port.setting = scratch_printf("metrics_listen=127.0.0.1:%d", ntohs(port.address.sin_port));
    return port;
}

/* Connects and sends, as far as the daemon listens. -1 if it refuses the connection. */
static int send_to(const struct port *port, const char *request)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    REQUIRE(fd >= 0);
    if (connect(fd, (const struct sockaddr *)&port->address, sizeof port->address) < 0) {
        close(fd);
        return -1;
    }
    (void)send(fd, request, strlen(request), MSG_NOSIGNAL);
    return fd;
}

/* Reads until the daemon closes the connection. */
static const char *response_on(int fd)
{
    const size_t capacity = 16384;
    char *text = scratch_alloc(capacity);
    ssize_t got = fd >= 0;

    for (size_t size = 0; got > 0; size += (size_t)got) {
        REQUIRE(poll(&(struct pollfd){fd, POLLIN, 0}, 1, WAIT_LIMIT_MS) == 1);
        got = read(fd, text + size, capacity - 1 - size);
    }
    if (fd >= 0)
        close(fd);
    return text;
}

static bool serves(const struct port *port)
{
    return strstr(response_on(send_to(port, scrape_request)), " 200 OK") != NULL;
}

TEST(the_listener_serves_the_metrics_and_nothing_else)
{
    struct port port = reserve_port();

    DAEMON_START(port.setting);
    session_open("one");
    const char *response = response_on(send_to(&port, scrape_request));
    ASSERT_CONTAINS(response, "Content-Type: text/plain; version=0.0.4");
    char *printed = EXPECT(0, "metrics")->out;
    *strstr(printed, "# HELP holdfast_table_bytes") = '\0'; /* free space changes by itself */
    ASSERT_CONTAINS(response, printed);
    ASSERT_CONTAINS(response_on(send_to(&port, "GET /locks HTTP/1.0\r\n\r\n")), " 404 ");
    REQUIRE(!strstr(response_on(send_to(&port, "POST /metrics HTTP/1.0\r\n\r\n")), " 200 "));
}

TEST(oversized_requests_cost_only_their_connection)
{
    const char *const requests[] = {
        scratch_printf("GET /metrics HTTP/1.1\r\nX: %09000d\r\n\r\n", 0),
        "GET /metrics HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n",
        scratch_printf(
            "GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%0100000d\r\n\r\n", 0),
    };
    struct port port = reserve_port();

    DAEMON_START(port.setting);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        REQUIRE(!strstr(response_on(send_to(&port, requests[i])), " 200 "));
        REQUIRE(serves(&port));
    }
}

TEST(silent_and_vanishing_peers_do_not_pile_up)
{
    struct port port = reserve_port();
    struct pollfd silent[24];

    DAEMON_START(port.setting);
    for (size_t i = 0; i < COUNT_OF(silent); i++) {
        silent[i] = (struct pollfd){send_to(&port, "GET /met"), POLLIN, 0};
        close(send_to(&port, scrape_request));
        REQUIRE(serves(&port));
    }
    /* The later scrape was answered, so those that had to make room have been told. */
    ck_assert_int_ge(poll(silent, COUNT_OF(silent), 0), COUNT_OF(silent) - 16);
}

TEST(a_reload_starts_moves_and_stops_the_listener)
{
    struct port first = reserve_port(), second = reserve_port(), taken = reserve_port();
    const char *config = scratch_path("holdfastd.conf");
    struct daemon *daemon = daemon_new();

    file_write(config, "");
    daemon_add_args(daemon, ARGS("--config", config));
    daemon_launch(daemon);
    file_write(config, first.setting);
    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    WAIT_UNTIL(serves(&first));

    REQUIRE(listen(taken.fd, 1) == 0);
    file_write(config, taken.setting);
    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    daemon_await_log(daemon, "cannot serve metrics");
    REQUIRE(serves(&first));

    file_write(config, second.setting);
    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    WAIT_UNTIL(serves(&second));
    REQUIRE(!serves(&first));

    file_write(config, "");
    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    WAIT_UNTIL(!serves(&second));
}
