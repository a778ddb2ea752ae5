#include "client/xid/pin.h"

#include "client/core/cancellation.h"
#include "shm/core/regions.h"

#include <errno.h>
#include <poll.h>

enum {
    JUMP_WAIT_MS = 5000
};

bool xids_pause(void)
{
    DEFER_CANCELLATION();

    return poll(NULL, 0, 1) == 0;
}

hf_status xids_map_windows(hf_session *s)
{
    int error = connection_map_windows(s->connection, &s->table);

    errno = -error;
    if (error == -ENOMEM)
        return fail(s, HF_NO_MEMORY,
                    "there is no address space for the history of transaction ids (%zu MiB): "
                    "raise ulimit -v, or lower the daemon's xid_history",
                    regions_windows_size(&s->table) >> 20);
    return error == 0 ? HF_OK : fail(s, HF_SYSTEM, "cannot map the history of transaction ids: %m");
}

hf_status xids_await_jump(hf_session *s)
{
    int64_t deadline_ns = clock_now_ns() + JUMP_WAIT_MS * MILLISECOND_NS;

    while (GET(s->table.header->xids.next) & XID_FROZEN) {
        if (session_is_lost(s))
            return fail_lost(s);
        if (clock_now_ns() > deadline_ns)
            return fail(s, HF_UNAVAILABLE,
                        "the daemon stopped while it had transaction ids on hold, as for "
                        "hf_xid_advance: start it again");
        xids_pause();
    }
    return HF_OK;
}

/* A far jump gives way to a session that has an id or a snapshot, which need not wait for it. */
hf_status xids_pin_after_jump(hf_session *s)
{
    hf_status status = HF_OK;

    while (s->xids.outermost == 0 && list_is_empty(&s->snapshots.live)) {
        xid_unpin(s->agent.slot);
        status = xids_await_jump(s);
        if (status != HF_OK || xid_pin(&s->agent))
            break;
    }
    return status;
}
