/*
 * A session's access to the history of transaction ids. It pins the part that it is about to read
 * or write, so that nobody gives that memory back meanwhile.
 */
#ifndef CLIENT_XID_PIN_H
#define CLIENT_XID_PIN_H

#include "client/core/session.h"
#include "shm/xid/horizon.h"

hf_status xids_map_windows(hf_session *s);

/* The history is over half of the table, so only a process that uses ids maps it. */
static inline hf_status xids_need_windows(hf_session *s)
{
    return likely(s->table.windows[WINDOW_HISTORY].base != NULL) ? HF_OK : xids_map_windows(s);
}

/* For xids_pin, when it has found the counter frozen. */
hf_status xids_pin_after_jump(hf_session *s);

/* Pins the history afresh, waiting out a far jump. The fence in it publishes slot.xmin too. */
static inline hf_status xids_pin(hf_session *s)
{
    hf_status status = xids_need_windows(s);

    return status != HF_OK || likely(xid_pin(&s->agent)) ? status : xids_pin_after_jump(s);
}

/* Whether an id is so old that there may be history to give back once nobody needs it. */
static inline bool xids_lags(const hf_session *s, hf_xid xid)
{
    return GET(window_of(&s->table, WINDOW_HISTORY)->backed) >
           xid + 2 * s->table.windows[WINDOW_HISTORY].step;
}

/* Unpins all but what the snapshots need. oldest is the id that the session held back, or 0. */
static inline void xids_unpin(hf_session *s, hf_xid oldest)
{
    /* Giving out ids trims the history, but none may be given out after this session lets go. */
    if (oldest != 0 && xids_lags(s, oldest))
        horizon_trim(&s->agent);
    if (list_is_empty(&s->snapshots.live))
        xid_unpin(s->agent.slot);
    else
        xid_pin_from(s->agent.slot, s->snapshots.least_needed);
}

/* Waits until the daemon lets ids be given out again, after a far jump of their counter. */
hf_status xids_await_jump(hf_session *s);

/* Sleeps for a millisecond. False if a signal's handler ran. */
bool xids_pause(void);

#endif
