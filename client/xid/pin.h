/*
 * A session's access to the history of transaction ids. It pins the part that it is about to read
 * or write, so that nobody gives that memory back meanwhile.
 */
#ifndef CLIENT_XID_PIN_H
#define CLIENT_XID_PIN_H

#include "client/core/session.h"

hf_status xids_map_windows(hf_session *s);

/* The history is over half of the table, so only a process that uses ids maps it. */
static inline hf_status xids_need_windows(hf_session *s)
{
    return likely(s->table.windows[WINDOW_HISTORY].base != NULL) ? HF_OK : xids_map_windows(s);
}

/* Pins the history afresh, waiting out a far jump. The fence in it publishes slot.xmin too. */
hf_status xids_pin(hf_session *s);

/* Unpins all but what the snapshots need. oldest is the id that the session held back, or 0. */
void xids_unpin(hf_session *s, hf_xid oldest);

/* Waits until the daemon lets ids be given out again, after a far jump of their counter. */
hf_status xids_await_jump(hf_session *s);

/* Sleeps for a millisecond. False if a signal's handler ran. */
bool xids_pause(void);

#endif
