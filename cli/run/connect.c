#include "cli/run/connect.h"

#include "cli/run/deadline.h"
#include "cli/run/nest.h"
#include "protocol/transport.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    /* A daemon that listens gets this long to answer, so that -w .01 works on a busy machine. */
    ANSWER_LEAST_MS = 1000,
    /* Without -w, a daemon that has answered once gets as long to return as hf_connect gives it. */
    RETURN_MS = 5000,
    RETRY_PAUSE_MS = 20,
};

static bool has_timeout(const struct job *job)
{
    return job->timeout_ms != 0 && job->timeout_ms != HF_FOREVER;
}

static int64_t answer_deadline(const struct job *job)
{
    int64_t least_ns = deadline_after(ANSWER_LEAST_MS);

    if (!has_timeout(job))
        return NO_DEADLINE;
    return job->deadline_ns > least_ns ? job->deadline_ns : least_ns;
}

static int64_t retry_deadline(const struct job *job)
{
    return job->timeout_ms == HF_FOREVER ? deadline_after(RETURN_MS) : job->deadline_ns;
}

static bool pause_for_retry(int64_t deadline_ns)
{
    int64_t left_ms = deadline_left_ms(deadline_ns);

    poll(NULL, 0, left_ms < RETRY_PAUSE_MS ? (int)left_ms : RETRY_PAUSE_MS);
    return left_ms > 0;
}

/* Ends the calls that take no timeout. Nothing is held yet, so exiting is all there is to do. */
static void give_up(int number)
{
    static const char text[] = "holdfast run: the daemon did not answer before the timeout; "
                               "is it stopped?\n";
    ssize_t ignored = write(STDERR_FILENO, text, sizeof text - 1);

    (void)number, (void)ignored;
    _exit(EXIT_NO_DAEMON);
}

/*
 * Why nothing listens at the path, as an errno, or 0 if something may. A socket of the wrong type
 * learns that without waking the daemon.
 */
static int probe(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    int fd, error;

    if (length == 0 || length >= sizeof address.sun_path)
        return 0; /* hf_open says what is wrong with it */
    memcpy(address.sun_path, path, length);
    fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    error = connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? errno : 0;
    close(fd);
    return error == ENOENT || error == ECONNREFUSED ? error : 0;
}

/* Returns an exit code. */
static int open_session(const struct job *job, hf_session **session)
{
    hf_options options = {.size = sizeof options, .socket = option_socket(), .label = job->label};
    const char *path = transport_path(option_socket());
    int64_t left_ms = deadline_left_ms(job->deadline_ns);
    int absence = left_ms < ANSWER_LEAST_MS ? probe(path) : 0;
    hf_status status;

    if (absence != 0 && left_ms == 0)
        return fail(EXIT_NO_DAEMON,
                    "no holdfast daemon answers at %s (%s): start holdfastd, or set "
                    "HOLDFAST_SOCKET to its socket. Without an administrator, see holdfastd --user",
                    quoted(path), strerror(absence));
    /* Without a timeout, hf_open has its own few seconds. */
    if (has_timeout(job))
        options.timeout_ms = absence == 0 && left_ms < ANSWER_LEAST_MS ? ANSWER_LEAST_MS : left_ms;
    status = nest_open(job, options, session);
    if (status == HF_INVALID)
        return fail(EXIT_NO_DAEMON, "%s", hf_errmsg(NULL));
    return status == HF_OK ? EXIT_OK : fail_call(NULL, status);
}

int connect_session(const struct job *job, hf_session **session, int *keep_fd)
{
    int64_t deadline_ns = retry_deadline(job);

    for (;;) {
        int code = open_session(job, session);
        hf_status status;

        if (code != EXIT_OK || keep_fd == NULL)
            return code;
        alarm_start(answer_deadline(job), give_up);
        status = hf_keep_fd(*session, keep_fd);
        alarm_stop();
        if (status == HF_OK)
            return EXIT_OK;
        if ((status != HF_UNAVAILABLE && status != HF_LOST) || !pause_for_retry(deadline_ns))
            return fail_call(*session, status);
        /* The next daemon may have another table. */
        hf_disconnect(*session);
        *session = NULL;
    }
}

int connect_query(const struct job *job, json_object *request, struct answer *answer)
{
    int64_t deadline_ns = retry_deadline(job);
    int code;

    do {
        alarm_start(answer_deadline(job), give_up);
        code = query_quietly(request, answer);
        alarm_stop();
    } while (code == EXIT_NO_DAEMON && pause_for_retry(deadline_ns));
    return code == EXIT_OK ? code : fail(code, "%s", answer->text);
}
