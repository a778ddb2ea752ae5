#include "client/core/failure.h"

#include "client/core/state.h"
#include "common/kernel.h"
#include "shm/lock/conflict.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MISSING_CALL_BYTES = 96 /* what name_missing_call adds, and the NUL */
};

static _Thread_local char thread_text[1024];

const char *hf_strerror(hf_status status)
{
    static const char *const texts[] = {
        [HF_OK] = "success",
        [HF_BUSY] = "the lock is busy",
        [HF_TIMEOUT] = "the wait timed out",
        [HF_CANCELED] = "the wait was canceled",
        [HF_DEADLOCK] = "deadlock detected",
        [HF_PENDING] = "the request is queued",
        [HF_ABANDONED] = "granted, but an earlier holder died holding the lock",
        [HF_NOT_HELD] = "not held by this owner",
        [HF_INVALID] = "invalid argument",
        [HF_STATE] = "the call is not allowed now",
        [HF_FULL] = "a limit has been reached",
        [HF_NO_MEMORY] = "out of memory",
        [HF_UNAVAILABLE] = "no daemon answers",
        [HF_DENIED] = "permission denied",
        [HF_VERSION] = "the daemon is incompatible with this library",
        [HF_FORKED] = "the session belongs to the parent process",
        [HF_LOST] = "the session's locks are lost",
        [HF_SYSTEM] = "system error",
        [HF_LAPSED] = "the host has lost the cluster key",
    };

    return (unsigned)status <= HF_LAPSED ? texts[status] : "unknown status";
}

/* The deadlock reports of all sessions that can get no memory for their own. */
static char last_resort[REPORT_SIZE];

static bool owns_text(const struct failure *failure)
{
    return failure->size == REPORT_SIZE && failure->text != last_resort;
}

void failure_deinit(struct failure *failure)
{
    if (owns_text(failure))
        free(failure->text);
}

/*
 * Makes an empty text of at least size bytes, or as large as can be had. A deadlock's always has
 * room for the daemon's report. Keeps errno.
 */
static void begin_text(struct failure *failure, hf_status status, size_t size)
{
    if (!owns_text(failure)) {
        int saved = errno;
        bool is_large = status == HF_DEADLOCK || size > sizeof failure->short_text;
        char *large = is_large ? malloc(REPORT_SIZE) : NULL;

        if (large == NULL && status == HF_DEADLOCK)
            large = last_resort;
        failure->text = large != NULL ? large : failure->short_text;
        failure->size = large != NULL ? REPORT_SIZE : sizeof failure->short_text;
        errno = saved;
    }
    failure->text[0] = '\0';
}

static void name_missing_call(char *text, size_t size)
{
    const char *call = kernel_missing_call();
    size_t used = strlen(text);

    if (call != NULL)
        snprintf(text + used, size - used, "; this kernel or sandbox lacks %s", call);
}

hf_status fail(hf_session *s, hf_status status, const char *format, ...)
{
    char *text = thread_text;
    size_t size = sizeof thread_text;
    int saved = errno;
    va_list arguments;

    if (s != NULL) {
        va_start(arguments, format);
        begin_text(&s->failure, status,
                   (size_t)vsnprintf(NULL, 0, format, arguments) + MISSING_CALL_BYTES);
        va_end(arguments);
        s->failure.is_deferred = false;
        text = s->failure.text;
        size = s->failure.size;
        errno = saved;
    }
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    errno = saved;
    if (status == HF_SYSTEM && kernel_refused(-1))
        name_missing_call(text, size);
    errno = saved;
    return status;
}

hf_status fail_no_session(void)
{
    return fail(NULL, HF_INVALID, "the session is NULL: pass one from hf_connect");
}

hf_status fail_forked(hf_session *s)
{
    return fail(s, HF_FORKED,
                "this session belongs to the parent process: after fork, call hf_disconnect "
                "on it and hf_connect for one of the child's own");
}

hf_status fail_lost(hf_session *s)
{
    uint32_t reason = GET(s->liveness->retired);

    if (reason == TABLE_IN_SERVICE)
        reason = GET(s->table.header->retired);
    if (reason == TABLE_IN_SERVICE)
        return fail(s, HF_LOST,
                    "this session has been ended, because the process closed the library's "
                    "descriptors or the table was overwritten: stop the guarded work, disconnect "
                    "and connect again");
    return fail(s, HF_LOST,
                "the lock table was retired because %s: stop the guarded work, disconnect and "
                "connect again",
                retirement_text(reason));
}

hf_status fail_memory(hf_session *s)
{
    return fail(s, HF_NO_MEMORY, "the process is out of memory: free some, and call again");
}

hf_status fail_flags(hf_session *s, const char *call, unsigned flags, const char *allowed)
{
    return fail(s, HF_INVALID, "%s does not take the flags 0x%x: it takes %s", call, flags,
                allowed);
}

hf_status fail_timeout_value(hf_session *s, int64_t timeout_ms)
{
    return fail(s, HF_INVALID,
                "the timeout %" PRId64 " is negative: pass milliseconds, 0 not to wait, or "
                "HF_FOREVER",
                timeout_ms);
}

hf_status fail_backing(hf_session *s, int error)
{
    if (error == -ENOSPC)
        return fail(s, HF_FULL,
                    "the file system that holds the lock table is full: free or add space in the "
                    "daemon's runtime directory");
    if (error == -ENOMEM)
        return fail_memory(s);
    errno = -error;
    return fail(s, HF_SYSTEM, "cannot add memory to the lock table (%m): Linux 5.14 is required");
}

hf_status fail_request(hf_session *s, hf_status status, struct key key, const void *name,
                       unsigned mode, int64_t timeout_ms, const struct blocker *blocker)
{
    struct failure *failure = &s->failure;
    size_t length = key_name_length(key);

    if (status == HF_DEADLOCK)
        begin_text(failure, status, REPORT_SIZE);
    failure->is_deferred = true;
    failure->status = status;
    failure->key = key;
    failure->mode = mode;
    failure->timeout_ms = timeout_ms;
    if (blocker != NULL)
        failure->blocker = *blocker;
    else
        blocker_clear(&failure->blocker);
    if (length > 0)
        memcpy(failure->name, name, length < FAILURE_NAME_BYTES ? length : FAILURE_NAME_BYTES);
    return status;
}

char *key_phrase(struct key key, const void *name, char out[KEY_PHRASE_SIZE])
{
    char text[TEXT_ESCAPED_SIZE(FAILURE_NAME_BYTES)];
    size_t length = key_name_length(key);
    bool is_cut = length > FAILURE_NAME_BYTES;

    if (length == 0)
        snprintf(out, KEY_PHRASE_SIZE, "%s %s", key_kind_name(key), key_format(key, text));
    else
        snprintf(out, KEY_PHRASE_SIZE, "%s \"%s\"%s", key_is_cluster(key) ? "cluster key" : "name",
                 text_escape(text, sizeof text, name, is_cut ? FAILURE_NAME_BYTES : length),
                 is_cut ? "..." : "");
    return out;
}

char *identity_phrase(const struct identity *who, char out[IDENTITY_PHRASE_SIZE])
{
    char label[TEXT_ESCAPED_SIZE(LABEL_SIZE)];

    snprintf(out, IDENTITY_PHRASE_SIZE, "session %" PRIu64 " (pid %d, \"%s\")", who->session,
             who->pid, text_escape(label, sizeof label, who->label, strlen(who->label)));
    return out;
}

__attribute__((format(printf, 2, 3))) static void append(struct failure *failure,
                                                         const char *format, ...)
{
    size_t used = strlen(failure->text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(failure->text + used, failure->size - used, format, arguments);
    va_end(arguments);
}

static void append_blocker(struct failure *failure)
{
    const struct blocker *blocker = &failure->blocker;
    int32_t age_s = (int32_t)((uint32_t)time(NULL) - blocker->since_s);
    char who[IDENTITY_PHRASE_SIZE];

    if (blocker->who.session == 0)
        return;
    identity_phrase(&blocker->who, who);
    if (failure->mode == 0) {
        append(failure, blocker->waits ? ": it is the turn of %s" : ": held by %s", who);
        return;
    }
    append(failure,
           blocker->waits ? ": %s is ahead in the queue for %s mode, and has waited %d s"
                          : ": held by %s in %s mode for %d s",
           who, mode_name(blocker->mode), age_s > 0 ? age_s : 0);
    if (blocker->waiters_ahead > 0)
        append(failure, "; this request was number %u%s in the queue", blocker->waiters_ahead + 1,
               blocker->waiters_ahead == WAITERS_COUNTED ? " or later" : "");
    if (blocker->who.state == SLOT_DEAD)
        append(failure, "; that session has died, and the hold is kept while a descriptor from "
                        "hf_keep_fd is open");
}

static void describe_upgrade(hf_session *s, const char *key)
{
    struct failure *failure = &s->failure;
    const struct blocker *other = &failure->blocker;
    char mine[IDENTITY_PHRASE_SIZE] = "this session";
    char theirs[IDENTITY_PHRASE_SIZE];
    struct identity me;

    if (!session_is_forked(s) && slot_identify(&s->table, s->agent.index, &me))
        identity_phrase(&me, mine);
    identity_phrase(&other->who, theirs);
    append(failure,
           "deadlock: %s asked for %s in %s mode, held in %s mode by %s, which waits for it in %s "
           "mode while the first holds it in %s mode. Abort, or unlock the key, and try again",
           mine, key, mode_name(failure->mode),
           mode_name(mode_highest(conflict_among(failure->mode, other->held) | 1)), theirs,
           mode_name(other->mode),
           mode_name(mode_highest(conflict_among(other->mode, failure->held) | 1)));
}

static void describe_request(hf_session *s)
{
    struct failure *failure = &s->failure;
    char key[KEY_PHRASE_SIZE];

    key_phrase(failure->key, failure->name, key);
    begin_text(failure, failure->status, REPORT_SIZE);
    if (failure->status == HF_DEADLOCK && failure->blocker.who.session != 0) {
        describe_upgrade(s, key);
        return;
    }
    if (failure->status == HF_TIMEOUT)
        append(failure, "timed out after %" PRId64 " ms waiting for ", failure->timeout_ms);
    else if (failure->status == HF_CANCELED)
        append(failure, "canceled while waiting for ");
    else if (failure->status == HF_DEADLOCK)
        append(failure,
               "deadlock (see `holdfast deadlocks`): abort and try again. Was waiting for ");
    else
        append(failure, "would have to wait for ");
    if (failure->mode == 0)
        append(failure, "the extension lock of %s", key);
    else if (key_kind(failure->key) == KEY_XID)
        append(failure, "%s to finish", key);
    else
        append(failure, "%s in %s mode", key, mode_name(failure->mode));
    append_blocker(failure);
    if (failure->blocker.who.session == 0 && failure->status == HF_BUSY && failure->mode != 0)
        append(failure, ": a stopped process has its part of the table latched");
}

const char *hf_errmsg(const hf_session *session)
{
    hf_session *s = (hf_session *)session;
    const char *text;

    if (s != NULL && s->failure.is_deferred) {
        describe_request(s);
        s->failure.is_deferred = false;
    }
    text = s != NULL ? s->failure.text : thread_text;
    return text != NULL && text[0] != '\0' ? text : "no call has failed";
}
