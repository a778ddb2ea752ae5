/*
 * HF_ASYNC. The granter is another process and cannot reach this one's descriptor, so a helper
 * thread sleeps on the slot and writes an eventfd. hf_finish takes the result.
 */
#ifndef CLIENT_LOCK_ASYNC_H
#define CLIENT_LOCK_ASYNC_H

#include "client/lock/request.h"

/* Does all that can fail, before a request is queued. */
hf_status async_prepare(hf_session *s);

/* Leaves a queued request pending, with due_ns from lock_request. Returns HF_PENDING. */
hf_status async_begin(hf_session *s, const struct request *request, struct entry *entry,
                      int64_t due_ns);

/* Keeps the thread from taking a latch, so that the caller may during a pending request. */
void async_hold_off(hf_session *s, bool is_held_off);

/* Ends the pending request, if there is one, and the thread. */
void async_stop(hf_session *s);

#endif
