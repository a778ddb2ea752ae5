#include "tests/support/session.h"

#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <poll.h>

static struct opened {
    hf_session *session;
    struct opened *next;
} * opened;

void status_assert(const char *file, int line, const char *call, hf_status got, hf_status expected)
{
    if (got != expected)
        test_fail(file, line, "%s gave %d (%s), not %d (%s)", call, got, hf_strerror(got), expected,
                  hf_strerror(expected));
}

hf_session *session_open(const char *label)
{
    struct opened *entry = scratch_alloc(sizeof *entry);

    if (hf_connect(NULL, label, &entry->session) != HF_OK)
        FAIL("cannot connect: %s", hf_errmsg(NULL));
    entry->next = opened;
    opened = entry;
    return entry->session;
}

void session_close(hf_session *s)
{
    for (struct opened **link = &opened; *link != NULL; link = &(*link)->next) {
        if ((*link)->session == s) {
            *link = (*link)->next;
            break;
        }
    }
    hf_disconnect(s);
}

void sessions_close(void)
{
    while (opened != NULL)
        session_close(opened->session);
}

size_t session_blocker_count(hf_session *observer, uint64_t id)
{
    size_t count;

    ASSERT_OK(hf_blockers(observer, id, NULL, 0, &count));
    return count;
}

void session_await_blocked(hf_session *observer, uint64_t id)
{
    WAIT_UNTIL(session_blocker_count(observer, id) > 0);
}

bool session_can_lock(hf_session *s, hf_key key, hf_mode mode)
{
    hf_status status = hf_lock(s, key, mode, 0, 0);

    if (status == HF_BUSY)
        return false;
    ASSERT_OK(status);
    ASSERT_OK(hf_unlock(s, key, mode, 0));
    return true;
}

hf_status session_await_finish(hf_session *s)
{
    struct pollfd readable = {.fd = hf_fd(s), .events = POLLIN};
    hf_status status;

    do {
        REQUIRE(poll(&readable, 1, WAIT_LIMIT_MS) == 1 && readable.revents == POLLIN);
        status = hf_finish(s);
    } while (status == HF_PENDING);
    return status;
}
