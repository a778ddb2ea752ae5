/* Temporary directories and servers, none of which outlives a run that ends or is interrupted. */
#include "bench/harness/site.h"

#include "bench/harness/job.h"
#include "common/text.h"
#include "process/private_daemon.h"
#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define SERVER_TIMEOUT_NS (60 * SECOND_NS)

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    interruption = number;
}

static void handle_fatal_signals(void (*handler)(int))
{
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

void bench_defer_signals(void)
{
    handle_fatal_signals(note_signal);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no child could be waited for */
}

int bench_interruption(void)
{
    return interruption;
}

void bench_resume_signals(void)
{
    handle_fatal_signals(SIG_DFL);
    if (interruption)
        raise(interruption);
}

pid_t bench_fork(int death_signal)
{
    pid_t child = spawn_fork(death_signal);

    if (child < 0)
        bench_complain("cannot fork: %s", strerror(errno));
    return child;
}

bool site_create(struct site *site, const char *parent)
{
    char shown[256];

    parent = temporary_parent(parent);
    if (temporary_create(site->directory, parent, "holdfast-bench"))
        return true;
    bench_complain("cannot make a directory in \"%s\": %s; set TMPDIR to another place",
                   text_escape(shown, sizeof shown, parent, strlen(parent)), strerror(errno));
    return false;
}

static int log_open(const struct site *site, int flags)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/log", site->directory);
    return open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static bool report_failure(const struct site *site, const char *program)
{
    char output[4096];

    if (interruption)
        return false;

    int fd = log_open(site, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, output, sizeof output);
    bench_complain("%s did not start:", program);
    fwrite(output, 1, length > 0 ? (size_t)length : 0, stderr);
    if (fd >= 0)
        close(fd);
    return false;
}

static pid_t spawn(const struct site *site, const char *const *argv)
{
    pid_t parent = getpid();
    pid_t child = bench_fork(SIGINT);

    if (child != 0)
        return child;

    int fd = log_open(site, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        bench_fail("cannot make a log for %s: %s", argv[0], strerror(errno));
    if (site->uid) {
        if (chdir(site->directory) || setgroups(0, NULL) || setgid(site->gid) || setuid(site->uid))
            bench_fail("cannot give up root for %s: %s", argv[0], strerror(errno));
        spawn_follow_parent(parent, SIGINT);
    }
    spawn_exec(argv, fd);
}

bool site_run(struct site *site, const char *const *argv)
{
    pid_t child = spawn(site, argv);
    int status = -1;

    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        kill(child, SIGINT);
    return status == 0 || report_failure(site, argv[0]);
}

static bool await_server(struct site *site, const char *program,
                         bool (*answers)(const char *address), const char *address)
{
    int64_t deadline_ns = clock_now_ns() + SERVER_TIMEOUT_NS;

    while (site->server > 0 && !interruption && clock_now_ns() < deadline_ns) {
        if (answers(address))
            return true;
        if (waitpid(site->server, NULL, WNOHANG) > 0)
            site->server = 0;
        bench_sleep_us(5000);
    }
    return report_failure(site, program);
}

bool site_serve(struct site *site, const char *const *argv, bool (*answers)(const char *address),
                const char *address)
{
    site->server = spawn(site, argv);
    return await_server(site, argv[0], answers, address);
}

static bool socket_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool site_serve_holdfast(struct site *site, const char *setting, const char *socket)
{
    int fd = log_open(site, O_WRONLY | O_CREAT | O_TRUNC);

    site->server =
        fd < 0 ? -1 : private_daemon_start(site->directory, &setting, setting != NULL, fd);
    if (site->server < 0)
        bench_complain("cannot start holdfastd: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return site->server > 0 && await_server(site, "holdfastd", socket_exists, socket);
}

void site_stop(struct site *site)
{
    int64_t deadline_ns = clock_now_ns() + SERVER_TIMEOUT_NS;

    if (site->server <= 0)
        return;
    kill(site->server, SIGINT);
    while (waitpid(site->server, NULL, WNOHANG) == 0) {
        if (clock_now_ns() > deadline_ns)
            kill(site->server, SIGKILL);
        bench_sleep_us(2000);
    }
    site->server = 0;
}

void site_destroy(struct site *site)
{
    site_stop(site);
    if (site->directory[0])
        tree_remove(site->directory);
    *site = (struct site){0};
}
