/* Stands between holdfast stress and the library, and breaks one of the library's promises. */
#include "tests/cli/stress/seeded_bugs.h"

#include "tests/support/wrap.h"

#include <holdfast.h>

static hf_session *latest_opened;

/* The second word is enough to tell apart the semaphores that one session uses at once. */
static hf_key private_key(const hf_session *s, hf_key key)
{
    return hf_id_in((uint32_t)hf_session_id(s), key.opaque[1]);
}

WRAP(hf_status, hf_sem_acquire,
     (hf_session * s, hf_key key, uint32_t limit, uint32_t count, uint32_t *permits, unsigned flags,
      int64_t timeout_ms))
{
    if (is_seeded("separate semaphores"))
        key = private_key(s, key);
    if (is_seeded("limit too high"))
        limit++;

    hf_status status = real_hf_sem_acquire(s, key, limit, count, permits, flags, timeout_ms);

    if (is_seeded("partial grant") && status != HF_OK && status != HF_PENDING)
        (void)real_hf_sem_acquire(s, key, limit, 1, NULL, flags & HF_SESSION, 0);
    return status;
}

WRAP(hf_status, hf_sem_release, (hf_session * s, hf_key key, uint32_t permit, unsigned flags))
{
    if (is_seeded("separate semaphores"))
        key = private_key(s, key);
    return real_hf_sem_release(s, key, permit, flags);
}

WRAP(hf_status, hf_open, (const hf_options *given, hf_session **out))
{
    hf_options options = *given;

    if (is_seeded("parent ignored") && options.flags != HF_DETACHED)
        options.parent = NULL;
    if (is_seeded("never detached"))
        options.flags = 0;
    if (is_seeded("parent refused") && options.parent != NULL)
        return HF_STATE;

    hf_status status = real_hf_open(&options, out);

    if (status == HF_OK)
        latest_opened = *out;
    return status;
}

WRAP(void, hf_disconnect, (hf_session * s))
{
    if (latest_opened == s)
        latest_opened = NULL;
    if (is_seeded("sibling released") && latest_opened != NULL)
        (void)hf_unlock_all(latest_opened);
    real_hf_disconnect(s);
}

WRAP(size_t, hf_poller_ready, (hf_poller * p, void **data, size_t capacity))
{
    size_t count = real_hf_poller_ready(p, data, capacity);

    if (is_seeded("report repeated") && count != 0 && count < capacity) {
        data[count] = data[0];
        return count + 1;
    }
    return is_seeded("report lost") ? 0 : count;
}
