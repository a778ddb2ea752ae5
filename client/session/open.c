/* hf_open and hf_connect: their arguments, and how long they keep trying. */
#include "client/core/cancellation.h"
#include "client/session/connect.h"
#include "client/session/handle.h"
#include "protocol/transport.h"
#include "shm/core/futex.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    OPTIONS_SIZE_MAX = 4096,
    /* The pause between tries doubles, so a quick restart costs little and so does a long wait. */
    FIRST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 100,
};

/*
 * Whether a daemon has served at this path, and so may be restarting. One that was killed leaves
 * its socket. One that stopped has removed that, but leaves its table in the same directory.
 */
static bool daemon_left_files(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    char table[PATH_MAX];
    struct stat file;

    if (stat(path, &file) == 0)
        return S_ISSOCK(file.st_mode);
    snprintf(table, sizeof table, "%.*stable", (int)(name - path), path);
    return strcmp(name, "socket") == 0 && stat(table, &file) == 0 && S_ISREG(file.st_mode);
}

/* Whether to try again after HF_UNAVAILABLE, if there is time. Keeps errno. */
static bool may_retry(const struct exchange *hello, bool has_timeout)
{
    int saved = errno;
    bool may;

    switch (-hello->transport_error) {
    case 0: /* A daemon answered that it has no table at present. */
        return has_timeout;
    case ENOENT:
    case ECONNREFUSED:
    case ECONNRESET:
        may = has_timeout || daemon_left_files(hello->path);
        errno = saved;
        return may;
    default:
        return false;
    }
}

static hf_status keep_trying(struct hello *hello, bool has_timeout, hf_session **out)
{
    for (int64_t pause_ms = FIRST_PAUSE_MS;; pause_ms = earlier(2 * pause_ms, LONGEST_PAUSE_MS)) {
        hf_status status = session_new(hello, out);
        int64_t left_ns = hello->exchange->deadline_ns - clock_now_ns();

        if (status != HF_UNAVAILABLE || left_ns <= 0 || !may_retry(hello->exchange, has_timeout))
            return status;
        poll(NULL, 0, (int)earlier(pause_ms, left_ns / MILLISECOND_NS + 1));
    }
}

static hf_status read_parent(const hf_options *options, struct hello *hello)
{
    struct hello_details *details = &hello->text.details;

    if (options->flags & ~HF_DETACHED)
        return fail(NULL, HF_INVALID, "hf_open takes only HF_DETACHED: clear the other flags");
    if (options->parent == NULL)
        return options->flags == 0 ? HF_OK
                                   : fail(NULL, HF_INVALID,
                                          "HF_DETACHED needs a parent: set one, or leave flags 0");
    if (!handle_parse(options->parent, &details->parent_table, &details->parent_session))
        return fail(NULL, HF_INVALID,
                    "the parent is not a session's handle: pass what hf_session_handle gave");
    hello->flags |= HELLO_NESTED | (options->flags & HF_DETACHED ? HELLO_DETACHED : 0);
    return HF_OK;
}

static hf_status open_session(const hf_options *options, hf_session **out)
{
    DEFER_CANCELLATION();
    const char *label = options->label != NULL ? options->label : program_invocation_short_name;
    const char *path = transport_path(options->socket);
    struct hello hello = {.flags = HELLO_RELEASE_0_2};
    hf_status status;

    if (out == NULL)
        return fail(NULL, HF_INVALID, "out is NULL: pass where to store the session");
    if (options->timeout_ms < 0)
        return fail(NULL, HF_INVALID,
                    "timeout_ms is negative: pass milliseconds, 0 for the default, or HF_FOREVER");
    status = read_parent(options, &hello);
    if (status != HF_OK)
        return status;
    if (options->socket == NULL && path[0] == '\0')
        return fail(NULL, HF_INVALID, TRANSPORT_EMPTY_VARIABLE);
    hello.exchange = exchange_new(NULL, path, MESSAGE_HELLO);
    if (hello.exchange == NULL)
        return fail_memory(NULL);
    if (options->timeout_ms > 0)
        hello.exchange->deadline_ns = transport_deadline(options->timeout_ms);
    memcpy(hello.text.label, label, strnlen(label, LABEL_SIZE - 1));
    hello.exchange->text = &hello.text;
    hello.exchange->request.text_length = sizeof hello.text;
    status = keep_trying(&hello, options->timeout_ms > 0, out);
    free(hello.exchange);
    return status;
}

/* Copies the fields that both the caller and this library know into *known, which is zeroed. */
static hf_status read_options(const hf_options *given, hf_options *known)
{
    const unsigned char *bytes = (const unsigned char *)given;
    size_t size;

    if (given == NULL)
        return fail(NULL, HF_INVALID, "options is NULL: pass an hf_options with its size set");
    memcpy(&size, bytes, sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > OPTIONS_SIZE_MAX)
        return fail(NULL, HF_INVALID, "the options' size is %zu: set it to sizeof(hf_options)",
                    size);
    memcpy(known, bytes, size < sizeof *known ? size : sizeof *known);
    for (size_t i = sizeof *known; i < size; i++)
        if (bytes[i] != 0)
            return fail(NULL, HF_INVALID,
                        "the options set a field, at byte %zu, that this library does not know: "
                        "leave it zero, or install a later libholdfast",
                        i);
    return HF_OK;
}

/* Cuts between characters. size is at least 1. */
static void copy_message(char *out, size_t size, const char *message)
{
    size_t length = strnlen(message, size - 1);

    while (length > 0 && ((unsigned char)message[length] & 0xc0) == 0x80)
        length--;
    memcpy(out, message, length);
    out[length] = '\0';
}

hf_status hf_open(const hf_options *options, hf_session **out)
{
    hf_options known = {0};
    hf_status status = read_options(options, &known);

    if (status == HF_OK)
        status = open_session(&known, out);
    if (status != HF_OK && known.error != NULL && known.error_size > 0)
        copy_message(known.error, known.error_size, hf_errmsg(NULL));
    return status;
}

hf_status hf_connect(const char *socket, const char *label, hf_session **out)
{
    return open_session(&(hf_options){.socket = socket, .label = label}, out);
}
