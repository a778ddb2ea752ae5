#include "daemon/base/log.h"

#include "common/clock.h"
#include "daemon/base/journal.h"

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    FIELD_SIZE = 1024,
    FIELDS_MAX = 10,
    STDERR_TIMEOUT_MS = 100,
};

/* Constant once a second thread logs. */
static bool to_journal;
static int least = LOG_INFO;
static const char *program = "holdfastd";

struct entry {
    const char *parts[FIELDS_MAX];
    char texts[FIELDS_MAX][FIELD_SIZE];
    int count;
};

__attribute__((format(printf, 2, 3))) static void entry_add(struct entry *entry, const char *format,
                                                            ...)
{
    char *text = entry->texts[entry->count];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, FIELD_SIZE, format, arguments);
    va_end(arguments);
    entry->parts[entry->count++] = text;
}

static void write_journal(int priority, const struct log_fields *fields, const char *message)
{
    struct entry entry = {.parts = {message}, .count = 1};

    entry_add(&entry, "PRIORITY=%d", priority);
    entry_add(&entry, "SYSLOG_IDENTIFIER=%s", program);
    if (fields->event != NULL)
        entry_add(&entry, "HOLDFAST_EVENT=%s", fields->event);
    if (fields->session != 0)
        entry_add(&entry, "HOLDFAST_SESSION=%" PRIu64, fields->session);
    if (fields->pid != 0)
        entry_add(&entry, "HOLDFAST_PID=%" PRId32, fields->pid);
    if (fields->label != NULL)
        entry_add(&entry, "HOLDFAST_LABEL=%s", fields->label);
    if (fields->key != NULL)
        entry_add(&entry, "HOLDFAST_KEY=%s", fields->key);
    if (fields->mode != NULL)
        entry_add(&entry, "HOLDFAST_MODE=%s", fields->mode);
    journal_send(entry.parts, entry.count);
}

/* Returns how much was written. A pipe or terminal that is not read must not hold up the caller. */
static size_t write_with_timeout(const char *text, size_t size, int timeout_ms)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    size_t done = 0;

    while (done < size) {
        /* A pipe that polls as writable takes this much without blocking. */
        size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        ssize_t result = poll(&output, 1, timeout_ms);

        if (result > 0)
            result = write(STDERR_FILENO, text + done, piece);
        if (result > 0)
            done += (size_t)result;
        else if (result == 0 || errno != EINTR)
            break;
    }
    return done;
}

static void write_stderr(const char *text)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* keeps lines whole; guards these */
    static char line[LOG_TEXT_MAX + 256];
    static uint64_t lost;
    static bool is_mid_line;
    size_t size = 0;
    size_t done;

    pthread_mutex_lock(&mutex);
    if (lost > 0)
        size = (size_t)snprintf(line, sizeof line,
                                "%s%s: %" PRIu64
                                " messages were lost, because standard error was not being read\n",
                                is_mid_line ? "\n" : "", program, lost);
    size += (size_t)snprintf(line + size, sizeof line - size, "%s: %s\n", program, text);
    done = write_with_timeout(line, size, lost > 0 ? 0 : STDERR_TIMEOUT_MS);
    if (done > 0)
        is_mid_line = line[done - 1] != '\n';
    lost = done == size ? 0 : lost + 1;
    pthread_mutex_unlock(&mutex);
}

void log_init(int least_priority)
{
    to_journal = journal_start(write_stderr);
    least = least_priority;
}

void log_set_program(const char *name)
{
    program = name;
}

void log_deinit(void)
{
    journal_drain();
}

__attribute__((format(printf, 4, 0))) static void emit(int priority,
                                                       const struct log_fields *fields,
                                                       uint32_t dropped, const char *format,
                                                       va_list arguments)
{
    static const struct log_fields none;
    char message[LOG_TEXT_MAX + 80] = "MESSAGE=";
    char *text = message + strlen(message);
    int saved_errno = errno;

    vsnprintf(text, LOG_TEXT_MAX, format, arguments);
    if (dropped > 0)
        snprintf(text + strlen(text), 64, " (%" PRIu32 " similar messages were dropped)", dropped);
    if (to_journal)
        write_journal(priority, fields != NULL ? fields : &none, message);
    else
        write_stderr(text);
    errno = saved_errno;
}

/* The counters are not updated together, so a race can miscount by a message, which is harmless. */
bool log_skips(struct log_limit *limit)
{
    int64_t now_s = clock_now_ns() / SECOND_NS;

    if (now_s - atomic_load(&limit->since_s) >= LOG_INTERVAL_S) {
        atomic_store(&limit->since_s, now_s);
        atomic_store(&limit->count, 0);
    }
    if (atomic_load(&limit->count) < LOG_BURST)
        return false;
    atomic_fetch_add(&limit->dropped, 1);
    return true;
}

void log_message(int priority, const char *format, ...)
{
    va_list arguments;

    if (priority > least)
        return;
    va_start(arguments, format);
    emit(priority, NULL, 0, format, arguments);
    va_end(arguments);
}

void log_event(struct log_limit *limit, int priority, const struct log_fields *fields,
               const char *format, ...)
{
    uint32_t dropped = 0;
    va_list arguments;

    if (priority > least || (limit != NULL && log_skips(limit)))
        return;
    if (limit != NULL) {
        atomic_fetch_add(&limit->count, 1);
        dropped = atomic_exchange(&limit->dropped, 0);
    }
    va_start(arguments, format);
    emit(priority, fields, dropped, format, arguments);
    va_end(arguments);
}

void log_for_libevent(int severity, const char *text)
{
    static struct log_limit limit;

    if (severity >= EVENT_LOG_WARN)
        log_event(&limit, LOG_WARNING, NULL, "libevent: %s", text);
}
