/*
 * HF_ASYNC. The granter is another process and cannot reach this one's descriptor, so a watcher
 * thread sleeps on the slot, claims the lock when it is woken, and tells the program through
 * client/core/ready.h. hf_finish takes the result.
 */
#ifndef CLIENT_LOCK_ASYNC_H
#define CLIENT_LOCK_ASYNC_H

#include "client/lock/request.h"

/* Call before a request is queued. It starts no thread and opens no descriptor. */
hf_status async_prepare(hf_session *s);

/*
 * Leaves a queued request pending, with due_ns from lock_request, and returns HF_PENDING. If no
 * thread can watch it, this ends the wait, and returns why.
 */
hf_status async_begin(hf_session *s, const struct request *request, struct entry *entry,
                      int64_t due_ns);

/* For a pending request that is queued: takes the lock if it is to be had, as record_result says.
 */
enum lock_result async_claim(struct sleeper *sleeper, hf_session *s, const struct entry *entry,
                             int64_t latch_ns);

/* Keeps the watcher from taking a latch, so that the caller may during a pending request. */
void async_hold_off(hf_session *s, bool is_held_off);

/* Ends the pending request, if there is one, and frees what HF_ASYNC needed. */
void async_stop(hf_session *s);

#endif
