/* The general way to a lock, for all that the uncontended path in lock.c does not settle. */
#ifndef CLIENT_LOCK_REQUEST_H
#define CLIENT_LOCK_REQUEST_H

#include "client/lock/result.h"
#include "client/pool/hold.h"
#include "client/pool/shrink.h"

/* Not public: does not even wait for a latch. */
#define REQUEST_IMPATIENT 0x80000000U

struct sleeper;

struct request {
    struct named_key key;
    unsigned mode;
    unsigned flags;
    struct holdset *set;
    struct deadline deadline; /* lasts through the several requests of one call */
    /* For a semaphore or a cluster key: what ends its wait in place of request_end_wait. */
    hf_status (*end_wait)(hf_session *s, const struct request *request, struct entry *entry,
                          enum lock_result result);
    /* For a cluster key with HF_ASYNC: what takes it further in place of async_claim. */
    enum lock_result (*advance)(hf_session *s, struct request *request, struct entry *entry,
                                struct sleeper *sleeper, int64_t latch_ns);
    uint32_t *permits; /* where a semaphore's numbers go */
};

/* Fills in all but the key and the mode, from arguments that have been checked. */
static inline struct request request_for(hf_session *s, unsigned flags, int64_t timeout_ms)
{
    return (struct request){.flags = flags,
                            .set = flags & HF_SESSION ? &s->root_locks : s->current_locks,
                            .deadline = {.timeout_ms = timeout_ms,
                                         .canceled = &s->canceled,
                                         .interruptible = flags & HF_INTERRUPTIBLE}};
}

/*
 * Relations' weak locks are cached from the first. Other locks that can be shared are cached once
 * two sessions have met in them, since a lock that is alone in its bucket is as quick.
 */
static inline enum caching caching_for(const hf_session *s, struct key key, unsigned mode)
{
    if ((mode_conflicts(mode) & mode_bit(mode)) || !GET(s->table.header->tunables.fast_path))
        return CACHE_NEVER;
    if (key_kind(key) == KEY_RELATION && mode <= MODE_ROW_EXCLUSIVE)
        return CACHE_ALWAYS;
    if (key_kind(key) == KEY_XID || (key_kind(key) == KEY_NAME && s->names.forbids_caching))
        return CACHE_NEVER;
    return CACHE_IF_SHARED;
}

hf_status request_run(hf_session *s, struct request *request);

/* The second half of that, for a new entry from pool_take. */
hf_status request_ask(hf_session *s, struct request *request, struct entry *entry);

/* Parts of that. How long a request waits for a latch; brief is room for the answer. */
struct deadline *request_latch_deadline(struct request *request, struct deadline *brief);

/* lock_request, for a bucket that is not empty. */
enum lock_result request_contend(hf_session *s, struct request *request, struct lock_request *asked,
                                 struct blocker *blocker);

/* Tells the daemon of a LOCK_DEADLOCK from that. */
void request_report_upgrade(hf_session *s, const struct request *request, unsigned held,
                            const struct blocker *other);

/* Gives up one of the holds that request_run has counted for this request. */
void request_undo(hf_session *s, const struct request *request);

#endif
