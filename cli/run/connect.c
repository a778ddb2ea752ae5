#include "cli/run/connect.h"

#include "cli/run/deadline.h"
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
        return INT64_MAX;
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

/* A socket of the wrong type learns whether something is bound to the path, and wakes nobody. */
static bool daemon_listens(void)
{
    const char *path = transport_path(option_socket());
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool absent;

    if (fd < 0)
        return true;
    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    absent = connect(fd, (struct sockaddr *)&address, sizeof address) < 0 &&
             (errno == ENOENT || errno == ECONNREFUSED);
    close(fd);
    return !absent;
}

/* For hf_open, to which 0 means its own few seconds. */
static int64_t open_timeout_ms(const struct job *job)
{
    int64_t left_ms = deadline_left_ms(job->deadline_ns);

    if (job->timeout_ms == HF_FOREVER)
        return 0;
    if (left_ms < ANSWER_LEAST_MS && daemon_listens())
        return has_timeout(job) ? ANSWER_LEAST_MS : 0;
    return left_ms > 0 ? left_ms : 1;
}

int connect_session(const struct job *job, hf_session **session, int *keep_fd)
{
    int64_t deadline_ns = retry_deadline(job);

    for (;;) {
        hf_options options = {.size = sizeof options,
                              .socket = option_socket(),
                              .label = job->label,
                              .timeout_ms = open_timeout_ms(job)};
        hf_status status = hf_open(&options, session);

        if (status == HF_INVALID)
            return fail(EXIT_NO_DAEMON, "%s", hf_errmsg(NULL));
        if (status != HF_OK)
            return fail_call(NULL, status);
        if (keep_fd == NULL)
            return EXIT_OK;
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
