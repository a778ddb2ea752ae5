#include "cli/common/query.h"

#include "protocol/transport.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SILENCE_TIMEOUT_MS = 5000, /* as hf_connect */
};

json_object *request_new(const char *command)
{
    json_object *request = need(json_object_new_object());

    request_string(request, "command", command);
    return request;
}

static void request_add(json_object *request, const char *name, json_object *value)
{
    if (json_object_object_add(request, name, need(value)) != 0)
        need(NULL);
}

void request_number(json_object *request, const char *name, uint64_t value)
{
    request_add(request, name, json_object_new_uint64(value));
}

void request_string(json_object *request, const char *name, const char *text)
{
    request_add(request, name, json_object_new_string(text));
}

void request_key(json_object *request, const char *name, const char *text, bool is_hex)
{
    char hex[2 * KEY_NAME_MAX + 1];
    size_t length = strlen(text), bytes = is_hex ? length / 2 : length;

    if (is_hex && (length % 2 != 0 || strspn(text, "0123456789abcdefABCDEF") != length))
        fail_usage("with --hex a %s needs two hex digits for each byte, not %s", name,
                   quoted(text));
    if (bytes > KEY_NAME_MAX || (bytes == 0 && strcmp(name, "prefix") != 0))
        fail_usage("a %s has 1 to %d bytes, not %zu", name, KEY_NAME_MAX, bytes);
    hex[0] = '\0';
    for (size_t i = 0; !is_hex && i < length; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)text[i]);
    request_string(request, name, is_hex ? text : hex);
}

void request_kind(json_object *request, const char *kind)
{
    static const char *const kinds[] = {"name", "cluster", "id",  "relation",
                                        "page", "tuple",   "xid", "extension"};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kind, kinds[i]) == 0) {
            request_string(request, "kind", kind);
            return;
        }
    }
    fail_usage("--kind must be name, cluster, id, relation, page, tuple, xid or extension, not %s",
               quoted(kind));
}

static void answer_append(struct answer *answer, const char *bytes, size_t size)
{
    if (answer->size + size >= answer->capacity) {
        answer->capacity = 2 * (answer->size + size) + 1;
        answer->text = need(realloc(answer->text, answer->capacity));
    }
    memcpy(answer->text + answer->size, bytes, size);
    answer->size += size;
    answer->text[answer->size] = '\0';
}

__attribute__((format(printf, 3, 4))) static int answer_fail(struct answer *answer, int code,
                                                             const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    answer->size = 0;
    answer_append(answer, text, strlen(text));
    return code;
}

static int exit_code_of(const struct message *result)
{
    switch (result->head.status) {
    case MESSAGE_NOT_FOUND:
    case MESSAGE_STATE:
        return EXIT_NO;
    case MESSAGE_INVALID:
        return EXIT_USAGE;
    case MESSAGE_DENIED:
    case MESSAGE_UNAVAILABLE:
    case MESSAGE_VERSION:
    case MESSAGE_LOST:
        return EXIT_NO_DAEMON;
    default:
        return EXIT_SYSTEM;
    }
}

/* Collects the rows, and leaves the result in message. 0 or a negative errno. */
static int exchange(int fd, const char *request, int silence_ms, struct message *message,
                    struct answer *answer)
{
    struct message_head head = message_head_for(MESSAGE_QUERY);
    int error =
        transport_connect(fd, transport_path(option_socket()), transport_deadline(silence_ms));

    if (error < 0)
        return error;
    head.text_length = (uint32_t)strlen(request);
    error = transport_send(fd, &head, request, NULL, 0);
    /* A daemon that refuses a peer says why and closes, without waiting for the request. */
    if (error < 0 && error != -EPIPE && error != -ECONNRESET)
        return error;
    for (;;) {
        error = transport_wait(fd, POLLIN, transport_deadline(silence_ms));
        if (error == 0)
            error = transport_receive(fd, message, NULL, 0);
        if (error == -EAGAIN)
            continue;
        if (error < 0 || message->head.type == MESSAGE_RESULT)
            return error;
        if (message->head.type != MESSAGE_ROWS)
            return -EBADMSG;
        answer_append(answer, message->text, message->head.text_length);
    }
}

static int explain(struct answer *answer, int error, int silence_ms, const struct message *message)
{
    const char *path = quoted(transport_path(option_socket()));

    if (option_socket() == NULL && transport_path(NULL)[0] == '\0')
        return answer_fail(answer, EXIT_NO_DAEMON, "%s", TRANSPORT_EMPTY_VARIABLE);
    switch (-error) {
    case ETIMEDOUT:
        return answer_fail(answer, EXIT_NO_DAEMON,
                           "the daemon at %s said nothing for %g s; is it stopped?", path,
                           silence_ms / 1000.0);
    case ECONNRESET:
        return answer_fail(answer, EXIT_NO_DAEMON,
                           "the daemon at %s hung up before it had answered; see its log", path);
    case EPROTONOSUPPORT:
        return answer_fail(answer, EXIT_NO_DAEMON,
                           "the daemon at %s speaks protocol %u and this tool %d; use the tool "
                           "that came with it",
                           path, message->head.version, PROTOCOL_VERSION);
    case EACCES:
        return answer_fail(answer, EXIT_NO_DAEMON,
                           "this user may not open %s; check its permissions and its directory's",
                           path);
    default:
        return answer_fail(answer, EXIT_NO_DAEMON,
                           "no daemon answers at %s: %s. Start holdfastd, or name its socket with "
                           "--socket or HOLDFAST_SOCKET. Without an administrator, run holdfastd "
                           "--user and export "
                           "HOLDFAST_SOCKET=$XDG_RUNTIME_DIR/holdfast/socket",
                           path, strerror(-error));
    }
}

int query_within(json_object *request, struct answer *answer, int silence_ms)
{
    struct message message = {0};
    const char *text = json_object_to_json_string_ext(request, JSON_C_TO_STRING_PLAIN);
    int fd = transport_socket(), error;

    answer->size = answer->read = 0;
    answer_append(answer, "", 0);
    if (fd < 0)
        return answer_fail(answer, EXIT_SYSTEM, "cannot make a socket: %s", strerror(-fd));
    error = exchange(fd, need((void *)text), silence_ms, &message, answer);
    close(fd);
    if (error < 0)
        return explain(answer, error, silence_ms, &message);
    if (message.head.status != MESSAGE_OK)
        return answer_fail(answer, exit_code_of(&message), "%s", message.text);
    return EXIT_OK;
}

int query_quietly(json_object *request, struct answer *answer)
{
    return query_within(request, answer, SILENCE_TIMEOUT_MS);
}

int query(json_object *request, struct answer *answer)
{
    int code = query_quietly(request, answer);

    return code == EXIT_OK ? code : fail(code, "%s", answer->text);
}

int query_command(const char *command, struct answer *answer)
{
    json_object *request = request_new(command);
    int code = query(request, answer);

    json_object_put(request);
    return code;
}

int query_action(json_object *request)
{
    struct answer answer = {0};
    int code = query(request, &answer);

    answer_deinit(&answer);
    json_object_put(request);
    return code;
}

const char *answer_line(struct answer *answer)
{
    char *line = answer->text + answer->read;
    char *end = memchr(line, '\n', answer->size - answer->read);

    if (end == NULL)
        return NULL;
    *end = '\0';
    answer->read += (size_t)(end - line) + 1;
    return line;
}

json_object *row_parse(const char *line)
{
    json_object *row = line != NULL ? json_tokener_parse(line) : NULL;

    if (!json_object_is_type(row, json_type_object))
        exit(fail(EXIT_SYSTEM, "cannot parse the daemon's answer %s",
                  quoted(line != NULL ? line : "")));
    return row;
}

json_object *answer_rows(struct answer *answer)
{
    json_object *rows = need(json_object_new_array());

    for (const char *line; (line = answer_line(answer)) != NULL;) {
        if (json_object_array_add(rows, row_parse(line)) != 0)
            need(NULL);
    }
    return rows;
}

void answer_deinit(struct answer *answer)
{
    free(answer->text);
    *answer = (struct answer){0};
}
