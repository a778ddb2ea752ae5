/* Temporary directories and servers, none of which outlives a run that ends or is interrupted. */
#include "bench/harness/site.h"

#include "bench/harness/job.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define SERVER_TIMEOUT_NS (60 * NS_PER_S)

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
static volatile sig_atomic_t interruption;

static void complain(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void complain(const char *format, va_list arguments)
{
    char line[1024];

    vsnprintf(line, sizeof line, format, arguments);
    fprintf(stderr, "holdfast bench: %s\n", line);
}

void bench_complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
}

void bench_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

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

static void follow_parent(pid_t parent, int death_signal)
{
    if (prctl(PR_SET_PDEATHSIG, death_signal) || getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t bench_fork(int death_signal)
{
    pid_t parent = getpid();
    pid_t child = fork();

    if (child < 0)
        bench_complain("cannot fork: %s", strerror(errno));
    if (child == 0) {
        handle_fatal_signals(SIG_DFL);
        follow_parent(parent, death_signal);
    }
    return child;
}

bool site_create(struct site *site, const char *parent)
{
    const char *chosen = getenv("TMPDIR");
    char shown[256];

    if (chosen && *chosen == '/')
        parent = chosen;
    else if (!parent)
        parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";

    int length = snprintf(site->directory, SITE_PATH_SIZE, "%s/holdfast-bench.XXXXXX", parent);
    errno = ENAMETOOLONG;
    if (length < SITE_PATH_SIZE && mkdtemp(site->directory))
        return true;
    bench_complain("cannot make a directory in \"%s\": %s; set TMPDIR to another place",
                   text_escape(shown, sizeof shown, parent, strlen(parent)), strerror(errno));
    site->directory[0] = '\0';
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
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0)
        bench_fail("cannot make a log for %s: %s", argv[0], strerror(errno));
    if (site->uid) {
        if (chdir(site->directory) || setgroups(0, NULL) || setgid(site->gid) || setuid(site->uid))
            bench_fail("cannot give up root for %s: %s", argv[0], strerror(errno));
        follow_parent(parent, SIGINT); /* a change of user clears it */
    }
    setpgid(0, 0); /* a terminal's interrupt is for the runner, which stops things in order */
    execvp(argv[0], (char *const *)argv);
    bench_fail("cannot run %s: %s; is it installed and in PATH?", argv[0], strerror(errno));
}

bool site_run(struct site *site, const char *const *argv)
{
    pid_t child = spawn(site, argv);
    int status = -1;

    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        kill(child, SIGINT);
    return status == 0 || report_failure(site, argv[0]);
}

bool site_serve(struct site *site, const char *const *argv, bool (*answers)(const char *address),
                const char *address)
{
    int64_t deadline_ns = bench_now_ns() + SERVER_TIMEOUT_NS;

    site->server = spawn(site, argv);
    while (site->server > 0 && !interruption && bench_now_ns() < deadline_ns) {
        if (answers(address))
            return true;
        if (waitpid(site->server, NULL, WNOHANG) > 0)
            site->server = 0;
        bench_sleep_us(5000);
    }
    return report_failure(site, argv[0]);
}

void site_stop(struct site *site)
{
    int64_t deadline_ns = bench_now_ns() + SERVER_TIMEOUT_NS;

    if (site->server <= 0)
        return;
    kill(site->server, SIGINT);
    while (waitpid(site->server, NULL, WNOHANG) == 0) {
        if (bench_now_ns() > deadline_ns)
            kill(site->server, SIGKILL);
        bench_sleep_us(2000);
    }
    site->server = 0;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    remove(path);
    return 0;
}

void site_destroy(struct site *site)
{
    site_stop(site);
    if (site->directory[0])
        nftw(site->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    *site = (struct site){0};
}
