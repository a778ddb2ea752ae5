/* holdfast-etcd as a service: its start and end, its metrics, and what it says of trouble. */
#include "tests/client/retire.h"
#include "tests/cluster/support/host.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

static const char *closed_endpoint(void)
{
    return scratch_printf("http://127.0.0.1:%d", port_reserve());
}

/* The body of /metrics, or "" if nothing listens. */
static char *scrape(int port)
{
    static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    size_t room = 16384;
    char *reply = scratch_alloc(room + 1);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) {
        REQUIRE(send(fd, request, strlen(request), MSG_NOSIGNAL) > 0);
        REQUIRE(recv(fd, reply, room, MSG_WAITALL) > 0);
        ASSERT_CONTAINS(reply, " 200 OK\r\n");
        reply = strstr(reply, "\r\n\r\n") + 4;
    }
    close(fd);
    return reply;
}

static int serve_metrics(struct test_host *host)
{
    int port = port_reserve();

    host_set(host, scratch_printf("metrics_listen=127.0.0.1:%d", port));
    return port;
}

TEST(it_waits_for_the_daemon_and_for_etcd_and_then_serves)
{
    struct etcd_server *etcd = etcd_new("http");
    struct test_host *host = host_new(daemon_new(), etcd->url);
    int port = serve_metrics(host);

    host_spawn(host);
    host_await_log(host, "holdfast-etcd: waiting for holdfastd: ");
    daemon_launch(host->daemon);
    host_await_log(host, "check that it is running");
    ASSERT_CONTAINS(scrape(port), "\nholdfast_etcd_in_touch 0\n");
    etcd_launch(etcd);
    REQUIRE(kill(host->pid, SIGHUP) == 0);
    ASSERT_OK(
        hf_lock(host_session(host, "s"), hf_cluster_name("k"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_CONTAINS(scrape(port), "\nholdfast_etcd_in_touch 1\n");
    ASSERT_CONTAINS(scrape(port), "\nholdfast_etcd_grants_total 1\n");
    host_await_log(host, "restart to change them");
    host_stop(host);
}

TEST(a_second_one_for_a_table_is_refused_and_a_new_table_is_joined)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd), *second = host_new(host->daemon, etcd->url);
    hf_session *s;
    hf_status status;

    host_spawn(second);
    ck_assert_int_eq(host_wait(second), 1);
    ASSERT_CONTAINS(host_log(second), "another holdfast-etcd");

    retire(host->daemon);
    host_await_log(host, "the lock table was replaced");
    /* It says so before it leaves the old table, and only then can the daemon make the new one. */
    WAIT_UNTIL(hf_connect(host->daemon->socket, "s", &s) == HF_OK);
    WAIT_UNTIL((status = hf_lock(s, hf_cluster_name("k"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS)) !=
               HF_UNAVAILABLE);
    ASSERT_OK(status);
    hf_disconnect(s);
    host_stop(host);
}

TEST(a_state_directory_that_cannot_be_made_is_named)
{
    struct test_host *host = host_new(daemon_new(), closed_endpoint());

    host_set(host, "state_dir=/dev/null/state");
    host_spawn(host);
    ck_assert_int_eq(host_wait(host), 1);
    ASSERT_CONTAINS(host_log(host), "or set state_dir");
}

#ifdef HAVE_LIBSYSTEMD
static void await_notice(int fd, const char *part)
{
    char text[2048] = "";
    ssize_t size;

    WAIT_UNTIL((size = recv(fd, text, sizeof text, MSG_DONTWAIT)) > 0 &&
               memmem(text, (size_t)size, part, strlen(part)) != NULL);
}

TEST(the_service_manager_hears_of_the_start_the_trouble_and_the_end)
{
    struct test_host *host = host_new(DAEMON_START(), closed_endpoint());
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    strncpy(address.sun_path, scratch_path("notify"), sizeof address.sun_path - 1);
    REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(setenv("NOTIFY_SOCKET", address.sun_path, 1) == 0);
    REQUIRE(setenv("WATCHDOG_USEC", "30000000", 1) == 0);
    host_spawn(host);
    await_notice(fd, "READY=1");
    await_notice(fd, "STATUS=etcd at http://127.0.0.1");
    await_notice(fd, "WATCHDOG=1");
    REQUIRE(kill(host->pid, SIGINT) == 0);
    await_notice(fd, "STOPPING=1");
    ck_assert_int_eq(host_wait(host), 0);
}
#endif

/* Adds a line for each of the text's that begins with start, up to one of the characters in end. */
static const char *note(const char *found, const char *kind, char *text, const char *start,
                        const char *end)
{
    for (char *line; (line = strtok_r(text, "\n", &text)) != NULL;) {
        if (strncmp(line, start, strlen(start)) != 0)
            continue;
        line += strlen(start);
        found = scratch_printf("%s%s%.*s\n", found, kind, (int)strcspn(line, end), line);
    }
    return found;
}

/* Options, settings and metrics are permanent: one may be added to surface.txt, and none changed.
 */
TEST(what_scripts_rely_on_is_as_recorded_and_in_the_manual)
{
    struct test_host *host = host_new(daemon_new(), closed_endpoint());
    const char *page = file_read(source_path("man/holdfast-etcd.8.scd"));
    const char *found;
    int port = serve_metrics(host);
    char *metrics, *names;

    host_spawn(host);
    WAIT_UNTIL((metrics = scrape(port))[0] != '\0');
    found = note("", "option --", RUN("holdfast-etcd", "--help")->out, "  --", " ");
    found = note(found, "metric ", metrics, "# TYPE holdfast_etcd_", "");
    names = scratch_printf("%s", found);
    found = note(found, "setting ",
                 RUN("holdfast-etcd", "--check", "--config", "/dev/null", "--set",
                     "endpoints=http://etcd.invalid")
                     ->out,
                 "", " ");
    ck_assert_str_eq(found, file_read(source_path("tests/cluster/etcd/surface.txt")));
    for (char *line; (line = strtok_r(names, "\n", &names)) != NULL;) {
        strsep(&line, " ");
        ASSERT_CONTAINS(page, strsep(&line, " "));
    }
    host_stop(host);
}

TEST(the_demonstration_ends_with_a_stale_token_refused)
{
    struct program *demo;

    etcd_new("http"); /* skips the test if there is no etcd */
    REQUIRE(setenv("PATH", scratch_printf("%s:%s", build_path("tools"), getenv("PATH")), 1) == 0);
    REQUIRE(setenv("TMPDIR", scratch_dir(), 1) == 0);
    demo = RUN("sh", source_path("examples/cluster-demo.sh"));
    if (demo->status != 0)
        FAIL("%s%s", demo->out, demo->err);
    ASSERT_CONTAINS(demo->out, "The store REFUSES a write from alpha");
}
