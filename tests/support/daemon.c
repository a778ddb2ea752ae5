#include "tests/support/daemon.h"

#include "process/private_daemon.h"
#include "protocol/transport.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct daemon *daemons;

struct daemon *daemon_new(void)
{
    static unsigned serial;
    struct daemon *daemon = scratch_alloc(sizeof *daemon);

    daemon->dir = scratch_printf("%s/d%u", scratch_dir(), ++serial);
    daemon->socket = scratch_printf("%s" PRIVATE_DAEMON_SOCKET, daemon->dir);
    daemon->log_path = scratch_printf("%s.log", daemon->dir);
    private_daemon_command(daemon->argv, daemon->dir);
    daemon->argv[0] = "holdfastd"; /* see programs_locate for which one PATH has first */
    daemon->argc = PRIVATE_DAEMON_WORDS;
    daemon->next = daemons;
    daemons = daemon;
    return daemon;
}

void daemon_add_args(struct daemon *daemon, const char *const *args)
{
    for (; *args != NULL; args++) {
        REQUIRE(daemon->argc < DAEMON_ARGS_MAX);
        daemon->argv[daemon->argc++] = *args;
    }
}

/* The status of the daemon's answer, or -1 for none. *output is the start of its output. */
static int ask(const char *socket, const char *query, const char **output)
{
    static struct message reply, first;
    struct message_head head = message_head_for(MESSAGE_QUERY);
    int64_t deadline_ns = clock_now_ns() + WAIT_LIMIT_MS * MILLISECOND_NS;
    int fd = transport_socket();

    REQUIRE(fd >= 0);
    head.text_length = (uint32_t)strlen(query);
    bool sent = transport_connect(fd, socket, deadline_ns) == 0 &&
                transport_send(fd, &head, query, NULL, 0) == 0;
    int status = -1;
    first.text[0] = '\0';
    while (sent && status < 0 && transport_wait(fd, POLLIN, deadline_ns) == 0 &&
           transport_receive(fd, &reply, NULL, 0) == 0) {
        if (!first.text[0])
            first = reply;
        if (reply.head.type == MESSAGE_RESULT)
            status = (int)reply.head.status;
    }
    close(fd);
    *output = first.text;
    return status;
}

bool daemon_answers(const char *socket)
{
    const char *output;

    return ask(socket, "{\"command\":\"status\"}", &output) >= 0;
}

void daemon_spawn(struct daemon *daemon)
{
    REQUIRE(daemon->pid == 0);
    daemon->pid = child_exec(daemon->argv, daemon->log_path, daemon->log_path);
    child_disown(daemon->pid);
    setenv("HOLDFAST_SOCKET", daemon->socket, 1);
}

void daemon_launch(struct daemon *daemon)
{
    daemon_spawn(daemon);
    WAIT_UNTIL(child_has_ended(daemon->pid) || daemon_answers(daemon->socket));
    if (child_has_ended(daemon->pid))
        FAIL("holdfastd did not start: %s", daemon_log(daemon));
}

struct daemon *daemon_start(const char *const *settings)
{
    struct daemon *daemon = daemon_new();

    for (; *settings != NULL; settings++)
        daemon_add_args(daemon, ARGS("--set", *settings));
    daemon_launch(daemon);
    return daemon;
}

int daemon_wait(struct daemon *daemon)
{
    int status = child_wait(daemon->pid);

    daemon->pid = 0;
    return status;
}

void daemon_stop(struct daemon *daemon)
{
    REQUIRE(daemon->pid > 0);
    /* First: a later SIGCONT can discard the SIGSTOP that LeakSanitizer awaits at the exit. */
    child_continue(daemon->pid);
    REQUIRE(kill(daemon->pid, SIGTERM) == 0);
    int status = daemon_wait(daemon);
    if (status != 0)
        FAIL("holdfastd ended with status %d", status);
}

void daemon_kill(struct daemon *daemon)
{
    child_kill(daemon->pid);
    daemon->pid = 0;
}

char *daemon_log(const struct daemon *daemon)
{
    return file_read(daemon->log_path);
}

void daemon_await_log(const struct daemon *daemon, const char *part)
{
    struct backoff backoff = {0};

    while (strstr(daemon_log(daemon), part) == NULL)
        if (!backoff_pause(&backoff))
            FAIL("holdfastd never logged \"%s\"", part);
}

/* Runs after every scenario, on the table as the test left it. */
static void daemon_verify(const struct daemon *daemon)
{
    const char *output;

    child_continue(daemon->pid);
    int status = ask(daemon->socket, "{\"command\":\"verify\"}", &output);
    if (status < 0)
        FAIL("holdfastd no longer answers");
    /* The test may have left it without a table, or shut itself out. */
    if (status != MESSAGE_UNAVAILABLE && status != MESSAGE_DENIED &&
        strstr(output, "\"violations\":[]") == NULL)
        FAIL("the table's invariants do not hold: %s", output);
}

void daemons_verify(void)
{
    for (const struct daemon *daemon = daemons; daemon != NULL; daemon = daemon->next)
        if (daemon->pid && !daemon->damaged)
            daemon_verify(daemon);
}

void daemons_stop(void)
{
    for (struct daemon *daemon = daemons; daemon != NULL; daemon = daemon->next) {
        if (daemon->pid && daemon->damaged)
            daemon_kill(daemon);
        else if (daemon->pid)
            daemon_stop(daemon);
    }
}
