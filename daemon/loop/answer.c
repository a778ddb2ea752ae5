#include "daemon/loop/answer.h"

#include "common/clock.h"
#include "daemon/base/reply.h"
#include "daemon/files/placement.h"
#include "daemon/jobs/workers.h"
#include "daemon/report/query.h"
#include "protocol/transport.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STALL_CHECK_MS = 100,
    STALL_ALLOWANCE_MS = 500, /* in all; after that a job that is queued may take the thread */
};

struct answer {
    struct job job; /* first */
    int socket;
    struct peer peer;
    size_t length;
    char request[];
};

struct stream {
    struct sink sink; /* first */
    const struct job_context *context;
    int socket;
    int error; /* -ETIMEDOUT if the peer was dropped */
    int64_t stalled_ns;
    size_t used;
    char text[MESSAGE_TEXT_MAX];
};

static int send_when_writable(struct stream *stream, const struct message_head *head,
                              const char *text)
{
    int error;

    while ((error = transport_send(stream->socket, head, text, NULL, 0)) == -EAGAIN) {
        int64_t since_ns = clock_now_ns();

        transport_wait(stream->socket, POLLOUT, transport_deadline(STALL_CHECK_MS));
        stream->stalled_ns += clock_now_ns() - since_ns;
        if (workers_need_back(stream->context,
                              stream->stalled_ns >= STALL_ALLOWANCE_MS * MILLISECOND_NS))
            return -ETIMEDOUT;
    }
    return error;
}

static void flush(struct stream *stream)
{
    struct message_head head = message_head_for(MESSAGE_ROWS);

    head.text_length = (uint32_t)stream->used;
    if (stream->error == 0 && stream->used > 0)
        stream->error = send_when_writable(stream, &head, stream->text);
    stream->used = 0;
}

static bool stream_write(struct sink *sink, const void *bytes, size_t size)
{
    struct stream *stream = (struct stream *)sink;
    const char *next = bytes;

    while (size > 0 && stream->error == 0) {
        size_t room = sizeof stream->text - stream->used;
        size_t taken = size < room ? size : room;

        memcpy(stream->text + stream->used, next, taken);
        stream->used += taken;
        next += taken;
        size -= taken;
        if (taken == room)
            flush(stream);
    }
    return stream->error == 0;
}

static void run_query(const struct answer *answer, const struct job_context *context)
{
    struct stream stream = {.sink = {stream_write}, .context = context, .socket = answer->socket};
    char error[QUERY_ERROR_SIZE] = "";
    struct message_head head = reply_head(
        query_run(context, &answer->peer, answer->request, answer->length, &stream.sink, error));

    flush(&stream);
    head.text_length = head.status == MESSAGE_OK ? 0 : (uint32_t)strlen(error);
    if (stream.error == 0)
        stream.error = send_when_writable(&stream, &head, error);
    if (stream.error == -ETIMEDOUT) {
        /* The kernel allows twice its default, which makes room to say why. */
        setsockopt(answer->socket, SOL_SOCKET, SO_SNDBUF, &(int){INT_MAX / 2}, sizeof(int));
        reply_send(answer->socket, MESSAGE_UNAVAILABLE,
                   "the output was cut short, because it was not being read and holdfastd could "
                   "not go on waiting; send it to a file");
    }
}

static void run(struct job *job, const struct job_context *context)
{
    struct answer *answer = (struct answer *)job;

    if (context != NULL) {
        placement_check(); /* so that status never shows a stale warning */
        run_query(answer, context);
    } else {
        reply_send(answer->socket, MESSAGE_UNAVAILABLE, "holdfastd is stopping");
    }
    close(answer->socket);
    free(answer);
}

void answer_submit(struct workers *workers, int socket, const struct peer *peer,
                   const struct message *query)
{
    size_t length = query->head.text_length;
    struct answer *answer = malloc(sizeof *answer + length + 1);

    if (answer == NULL) {
        reply_shortage(socket, -ENOMEM);
        close(socket);
        return;
    }
    *answer = (struct answer){.job.run = run, .socket = socket, .peer = *peer, .length = length};
    memcpy(answer->request, query->text, length + 1);
    if (workers_submit(workers, &answer->job) < 0) {
        reply_send(socket, MESSAGE_FULL, "holdfastd has too many queries waiting; try again");
        close(socket);
        free(answer);
    }
}
