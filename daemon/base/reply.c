#include "daemon/base/reply.h"

#include "daemon/base/log.h"
#include "daemon/base/problem.h"
#include "protocol/transport.h"
#include "shm/core/layout.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct message_head reply_head(enum message_status status)
{
    struct message_head head = message_head_for(MESSAGE_RESULT);

    head.status = status;
    head.layout = TABLE_LAYOUT_VERSION;
    return head;
}

void reply_send(int socket, enum message_status status, const char *format, ...)
{
    struct message_head head = reply_head(status);
    struct problem problem;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    head.text_length = (uint32_t)strlen(problem.text);
    transport_send(socket, &head, problem.text, NULL, 0);
}

void reply_shortage(int socket, int error)
{
    static struct log_limit limit;
    struct problem problem;

    if (error == -EMFILE || error == -ETOOMANYREFS)
        problem_set(&problem, "holdfastd has run out of file descriptors; raise its RLIMIT_NOFILE "
                              "(LimitNOFILE= in its unit)");
    else
        problem_set(&problem, "holdfastd has run out of a resource: %s", strerror(-error));
    log_event(&limit, LOG_ERR, &(struct log_fields){.event = "shortage"},
              "refused a connection: %s", problem.text);
    reply_send(socket, MESSAGE_FULL, "%s", problem.text);
}
