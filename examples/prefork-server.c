/*
 * A prefork server of counters, each in a file with a lock of its own.
 *
 *   prefork-server DIRECTORY
 *
 * It listens on DIRECTORY/counters.sock until it is signaled. A connection sends one line,
 * "get KEY" or "add KEY", and is answered with the counter's value. A worker that dies is replaced,
 * and its lock goes with it.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <holdfast.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    WORKER_COUNT = 4,
    LOCK_TIMEOUT_MS = 60000,
};

/* Reads the counter and adds to it. The one write is all or nothing to a killed process. */
static bool update_file(const char *path, long amount, long *value)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    *value = 0;
    if (file < 0)
        return false;
    bool done = pread(file, value, sizeof *value, 0) >= 0;
    *value += amount;
    if (done && amount)
        done = pwrite(file, value, sizeof *value, 0) == sizeof *value;
    close(file);
    return done;
}

static void serve(hf_session *session, const char *directory, int client)
{
    char line[128] = "", verb[4], key[65], path[PATH_MAX + sizeof key + sizeof "/.count"];
    long value;

    for (size_t length = 0; length < sizeof line - 1 && !strchr(line, '\n'); length++) {
        if (read(client, line + length, 1) != 1)
            break;
    }
    if (sscanf(line, "%3s %64[a-z0-9]", verb, key) != 2 ||
        (strcmp(verb, "get") != 0 && strcmp(verb, "add") != 0)) {
        dprintf(client, "error: send \"get KEY\" or \"add KEY\", in lower case and digits\n");
        return;
    }
    /* The full path names the lock, so servers of other directories do not share it. */
    snprintf(path, sizeof path, "%s/%s.count", directory, key);
    bool adds = strcmp(verb, "add") == 0;
    hf_mode mode = adds ? HF_EXCLUSIVE : HF_SHARE;
    hf_status status = hf_lock(session, hf_name(path), mode, 0, LOCK_TIMEOUT_MS);
    if (status != HF_OK) {
        dprintf(client, "error: %s\n", hf_errmsg(session));
        return;
    }
    int error = update_file(path, adds, &value) ? 0 : errno;
    hf_unlock(session, hf_name(path), mode, 0);
    if (error)
        dprintf(client, "error: %s\n", strerror(error));
    else
        dprintf(client, "%ld\n", value);
}

static void start_worker(int listener, const char *directory)
{
    static const struct timeval deadline = {.tv_sec = 10};
    pid_t parent = getpid();
    pid_t pid = fork();
    hf_session *session;

    if (pid < 0)
        err(EXIT_FAILURE, "cannot start a worker");
    if (pid > 0)
        return;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);

    /* Connect after the fork. A parent's session would give the child HF_FORKED. */
    if (hf_connect(NULL, "counter worker", &session) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(NULL));
    while (hf_check(session) == HF_OK) {
        int client = accept(listener, NULL, NULL);

        if (client < 0)
            err(EXIT_FAILURE, "cannot accept");
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline);
        serve(session, directory, client);
        close(client);
    }
    errx(EXIT_FAILURE, "%s", hf_errmsg(session));
}

int main(int argc, char **argv)
{
    static const struct sockaddr_un address = {AF_UNIX, "counters.sock"};
    char directory[PATH_MAX];
    hf_session *session;
    int status;

    if (argc != 2)
        errx(EX_USAGE, "usage: prefork-server DIRECTORY");
    if (!realpath(argv[1], directory) || chdir(directory) < 0)
        err(EXIT_FAILURE, "cannot enter the directory");

    /* In place of a pid file: with this lock, a socket that is there must be a dead server's. */
    if (hf_connect(NULL, NULL, &session) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(NULL));
    if (hf_lock(session, hf_name(directory), HF_EXCLUSIVE, 0, 0) != HF_OK)
        errx(EXIT_FAILURE, "%s", hf_errmsg(session));
    unlink(address.sun_path);

    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(EXIT_FAILURE, "cannot listen");
    signal(SIGPIPE, SIG_IGN);
    for (int i = 0; i < WORKER_COUNT; i++)
        start_worker(listener, directory);
    while (wait(&status) > 0 && WIFSIGNALED(status))
        start_worker(listener, directory);
    hf_disconnect(session);
    return EXIT_FAILURE;
}
