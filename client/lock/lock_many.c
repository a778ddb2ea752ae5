/* hf_lock_many: several keys, in an order that every caller shares. */
#include "client/lock/cluster/holding.h"
#include "client/lock/cluster/request.h"
#include "client/lock/request.h"

#include <stdlib.h>

enum {
    ON_STACK = 64
};

/* Each table has a hash of its own, and this order must be the same on every host. */
static int compare_cluster_keys(const struct named_key *a, const struct named_key *b)
{
    uint32_t a_length = (uint32_t)key_name_length(a->key);
    uint32_t b_length = (uint32_t)key_name_length(b->key);
    int order = memcmp(a->name, b->name, min_u32(a_length, b_length));

    return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

/* Cluster keys come first, so that no other is held while the session waits for its host. */
static int compare_keys(const void *left, const void *right)
{
    const struct named_key *a = left;
    const struct named_key *b = right;

    if (key_is_cluster(a->key) != key_is_cluster(b->key))
        return key_is_cluster(a->key) ? -1 : 1;
    if (key_is_cluster(a->key))
        return compare_cluster_keys(a, b);
    if (a->key.hi >> KEY_KIND_SHIFT != b->key.hi >> KEY_KIND_SHIFT)
        return a->key.hi < b->key.hi ? -1 : 1;
    if (a->key.lo != b->key.lo)
        return a->key.lo < b->key.lo ? -1 : 1;
    if (a->key.hi != b->key.hi)
        return a->key.hi < b->key.hi ? -1 : 1;
    return a->name != NULL ? memcmp(a->name, b->name, key_name_length(a->key)) : 0;
}

/* Gives back what the call has taken of the first keys. */
static void undo(hf_session *s, struct request *request, const struct named_key *keys, size_t count)
{
    while (count > 0) {
        request->key = keys[--count];
        if (key_is_cluster(request->key.key))
            cluster_request_undo(s, request);
        else
            request_undo(s, request);
    }
    pool_shrink_if_due(s);
}

static hf_status lock_each(hf_session *s, struct request *request, const struct named_key *keys,
                           size_t count)
{
    for (size_t done = 0; done < count; done++) {
        hf_status status;

        request->key = keys[done];
        status = key_is_cluster(request->key.key)
                     ? cluster_request_run(s, request, keys + done + 1, count - done - 1)
                     : request_run(s, request);
        if (status == HF_OK)
            continue;
        if (status != HF_LOST)
            undo(s, request, keys, done);
        return status;
    }
    return HF_OK;
}

/*
 * Cluster keys may lapse while the call waits for a later key, and then it starts again. All of a
 * term's holds lapse together, so if any has, the first has.
 */
static hf_status lock_sorted(hf_session *s, struct request *request, const struct named_key *keys,
                             size_t count)
{
    hf_status status;

    while ((status = lock_each(s, request, keys, count)) == HF_OK && count > 1 &&
           key_is_cluster(keys[0].key) && holding_of(s, keys[0]).left_ns == 0)
        undo(s, request, keys, count);
    return status;
}

hf_status hf_lock_many(hf_session *s, const hf_key *keys, size_t count, hf_mode mode,
                       unsigned flags, int64_t timeout_ms)
{
    const unsigned allowed = HF_SESSION | HF_INTERRUPTIBLE;
    hf_status status = session_admit(s, GATE_ALL);
    struct named_key few[ON_STACK];
    struct named_key *sorted = few;
    struct request request;

    if (status != HF_OK)
        return status;
    if (keys == NULL && count > 0)
        return fail(s, HF_INVALID, "keys is NULL: pass an array of count keys");
    if (!mode_is_valid(mode))
        return fail_mode(s, mode);
    if (flags & ~allowed)
        return fail_flags(s, "hf_lock_many", flags & ~allowed, "HF_SESSION and HF_INTERRUPTIBLE");
    if (timeout_ms < 0)
        return fail_timeout_value(s, timeout_ms);
    if (count > MAX_LOCKS_LIMIT)
        return fail(s, HF_INVALID, "%zu keys are too many: pass at most %d", count,
                    MAX_LOCKS_LIMIT);
    request = request_for(s, flags, timeout_ms);
    request.mode = mode;
    if (count > ON_STACK) {
        deadline_resolve(&request.deadline); /* the sorting counts */
        sorted = block_new(count * sizeof *sorted);
        if (sorted == NULL)
            return fail_memory(s);
    }
    for (size_t i = 0; i < count && status == HF_OK; i++)
        if (!key_convert_any(s, keys[i], &sorted[i]))
            status = fail_key(s, keys[i]);
    if (status == HF_OK) {
        qsort(sorted, count, sizeof *sorted, compare_keys);
        status = lock_sorted(s, &request, sorted, count);
    }
    if (sorted != few)
        block_free(sorted, count * sizeof *sorted);
    return status;
}
