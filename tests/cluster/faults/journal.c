#include "tests/cluster/faults/journal.h"

#include "common/clock.h"

#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    OPEN_TIMEOUT_MS = 120 * 1000 /* a fault may keep holdfastd away for long */
};

static hf_session *session;
static const char *client_name;

int64_t journal_now_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME);
}

__attribute__((format(printf, 2, 3))) static void record(int64_t time_ns, const char *format, ...)
{
    char event[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(event, sizeof event, format, arguments);
    va_end(arguments);
    if (dprintf(STDOUT_FILENO, "%" PRId64 " %s %s\n", time_ns, client_name, event) < 0)
        err(1, "cannot write the history");
}

static const char *status_word(const char *call, hf_status status)
{
    switch (status) {
    case HF_OK:
        return "ok";
    case HF_BUSY:
        return "busy";
    case HF_TIMEOUT:
        return "timeout";
    case HF_DEADLOCK:
        return "deadlock";
    case HF_UNAVAILABLE:
        return "unavailable";
    case HF_LAPSED:
        return "lapsed";
    default:
        errx(1, "%s: %s: %s", call, hf_strerror(status), hf_errmsg(session));
    }
}

void journal_open(const char *socket, const char *client)
{
    const hf_options options = {
        .size = sizeof options, .socket = socket, .label = client, .timeout_ms = OPEN_TIMEOUT_MS};

    client_name = client;
    if (hf_open(&options, &session) != HF_OK)
        errx(1, "hf_open: %s", hf_errmsg(NULL));
}

void journal_close(void)
{
    record(journal_now_ns(), "exit");
    hf_disconnect(session);
}

static void record_lock(const char *key, hf_mode mode, hf_status status, int64_t asked_ns)
{
    record(journal_now_ns(), "lock %s %d %s %" PRId64, key, (int)mode,
           status_word("hf_lock", status), asked_ns);
}

/* A host whose holdfast-etcd has left refuses at once, which would make the caller spin. */
static bool is_granted(hf_status status)
{
    if (status == HF_UNAVAILABLE)
        usleep(50 * 1000);
    return status == HF_OK;
}

bool journal_lock(const char *key, hf_mode mode, unsigned flags, int64_t timeout_ms)
{
    int64_t asked_ns = journal_now_ns();
    hf_status status = hf_lock(session, hf_cluster_name(key), mode, flags, timeout_ms);

    while (status == HF_PENDING) {
        poll(&(struct pollfd){.fd = hf_fd(session), .events = POLLIN}, 1, -1);
        status = hf_finish(session);
    }
    record_lock(key, mode, status, asked_ns);
    return is_granted(status);
}

bool journal_lock_many(const char *const *keys, size_t count, hf_mode mode, int64_t timeout_ms)
{
    hf_key made[JOURNAL_MANY_MAX] = {0};

    for (size_t i = 0; i < count; i++)
        made[i] = hf_cluster_name(keys[i]);

    int64_t asked_ns = journal_now_ns();
    hf_status status = hf_lock_many(session, made, count, mode, 0, timeout_ms);

    for (size_t i = 0; i < count; i++)
        record_lock(keys[i], mode, status, asked_ns);
    return is_granted(status);
}

void journal_unlock(const char *key, hf_mode mode)
{
    record(journal_now_ns(), "unlock %s %d", key, (int)mode);
    if (hf_unlock(session, hf_cluster_name(key), mode, 0) != HF_OK)
        errx(1, "hf_unlock: %s", hf_errmsg(session));
}

bool journal_fence(const char *key)
{
    uint64_t token = 0;
    int64_t valid_ms = 0, asked_ns = journal_now_ns();
    hf_status status = hf_fence(session, hf_cluster_name(key), &token, &valid_ms);

    record(asked_ns, "fence %s %s %" PRIu64 " %" PRId64, key, status_word("hf_fence", status),
           token, valid_ms);
    return status == HF_OK;
}

void journal_progress(int64_t began_ns)
{
    record(journal_now_ns(), "progress %" PRId64, began_ns);
}
