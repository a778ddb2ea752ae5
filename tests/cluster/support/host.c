#include "tests/cluster/support/host.h"

#undef fail /* check and the library each have one */
#include "client/core/state.h"
#include "shm/cluster/host.h"

#include <signal.h>
#include <stdlib.h>

static void add_option(struct test_host *host, const char *option, const char *value)
{
    REQUIRE(host->argc + 2 <= DAEMON_ARGS_MAX);
    host->argv[host->argc++] = option;
    host->argv[host->argc++] = value;
}

void host_set(struct test_host *host, const char *setting)
{
    add_option(host, "--set", setting);
}

struct test_host *host_new(struct daemon *daemon, const char *endpoints)
{
    static unsigned serial;
    struct test_host *host = scratch_alloc(sizeof *host);

    host->daemon = daemon;
    host->name = scratch_printf("host%u", ++serial);
    host->state_dir = scratch_path(host->name);
    host->log_path = scratch_printf("%s.log", host->state_dir);
    host->argv[host->argc++] = "holdfast-etcd";
    add_option(host, "--config", "/dev/null");
    add_option(host, "--socket", daemon->socket);
    host_set(host, scratch_printf("endpoints=%s", endpoints));
    host_set(host, scratch_printf("host=%s", host->name));
    host_set(host, scratch_printf("state_dir=%s", host->state_dir));
    return host;
}

void host_spawn(struct test_host *host)
{
    REQUIRE(host->pid == 0);
    host->pid = child_exec(host->argv, host->log_path, host->log_path);
}

/* 0 if the host is in no cluster. */
static int64_t deadline_of(const hf_session *observer)
{
    struct standing standing = {0};

    if (cluster_is_joined(observer->agent.table))
        cluster_standing(observer->agent.table, &standing);
    return standing.deadline_ns;
}

void host_launch(struct test_host *host)
{
    hf_session *observer;
    int64_t before_ns, deadline_ns;

    ASSERT_OK(hf_connect(host->daemon->socket, "observer", &observer));
    before_ns = deadline_of(observer);
    host_spawn(host);
    WAIT_UNTIL(child_has_ended(host->pid) ||
               ((deadline_ns = deadline_of(observer)) != 0 && deadline_ns != before_ns));
    hf_disconnect(observer);
    if (child_has_ended(host->pid))
        FAIL("holdfast-etcd did not start: %s", host_log(host));
}

struct test_host *host_start(const struct etcd_server *etcd, const char *const *settings)
{
    struct test_host *host = host_new(DAEMON_START(), etcd->url);

    for (; *settings != NULL; settings++)
        host_set(host, *settings);
    host_launch(host);
    return host;
}

int host_wait(struct test_host *host)
{
    int status = child_wait(host->pid);

    host->pid = 0;
    return status;
}

void host_stop(struct test_host *host)
{
    int status;

    child_continue(host->pid);
    REQUIRE(kill(host->pid, SIGTERM) == 0);
    status = host_wait(host);
    if (status != 0)
        FAIL("holdfast-etcd ended with status %d", status);
}

void host_kill(struct test_host *host)
{
    child_kill(host->pid);
    host->pid = 0;
}

void host_select(const struct test_host *host)
{
    REQUIRE(setenv("HOLDFAST_SOCKET", host->daemon->socket, 1) == 0);
}

hf_session *host_session(const struct test_host *host, const char *label)
{
    host_select(host);
    return session_open(label);
}

char *host_log(const struct test_host *host)
{
    return file_read(host->log_path);
}

void host_await_log(const struct test_host *host, const char *part)
{
    struct backoff backoff = {0};

    while (strstr(host_log(host), part) == NULL)
        if (!backoff_pause(&backoff))
            FAIL("holdfast-etcd never logged \"%s\"", part);
}
