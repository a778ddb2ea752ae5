/*
 * hf_lock and hf_unlock. The inline paths settle what is uncontended, with one CAS and no system
 * call, and leave all else to others by a jump, so that they have few registers to save.
 */
#include "client/lock/cluster/cached.h"
#include "client/lock/cluster/request.h"
#include "client/lock/request.h"

#define LOCK_FLAGS (HF_SESSION | HF_INTERRUPTIBLE | HF_ASYNC | HF_ROBUST)

static NOINLINE hf_status lock_general(hf_session *s, hf_key key, hf_mode mode, unsigned flags,
                                       int64_t timeout_ms)
{
    hf_status status = session_admit(s, GATE_ALL);
    struct request request;

    if (status != HF_OK)
        return status;
    if (!mode_is_valid(mode))
        return fail_mode(s, mode);
    if (flags & ~LOCK_FLAGS)
        return fail_flags(s, "hf_lock", flags & ~LOCK_FLAGS,
                          "HF_SESSION, HF_INTERRUPTIBLE, HF_ASYNC and HF_ROBUST");
    if (timeout_ms < 0)
        return fail_timeout_value(s, timeout_ms);
    request = request_for(s, flags, timeout_ms);
    request.mode = mode;
    if (key_convert(s, key, &request.key))
        return request_run(s, &request);
    if (!key_is_valid_cluster(key) || (flags & HF_ROBUST))
        return fail_key(s, key);
    request.key = key_from_name(s, key);
    return cluster_request_run(s, &request, NULL, 0);
}

/* For an entry that is filled, when its bucket has turned out not to be empty. */
static NOINLINE hf_status lock_in_bucket(hf_session *s, struct entry *entry, const void *name,
                                         unsigned flags, int64_t timeout_ms)
{
    struct request request = request_for(s, flags, timeout_ms);

    request.key = (struct named_key){entry_key(entry), name};
    request.mode = entry_mode(entry);
    return request_ask(s, &request, entry);
}

/* Reading the clock is the only call on the uncontended paths. As a tail call it saves nothing. */
static NOINLINE hf_status finish_grant(struct record *record)
{
    record_stamp(record);
    return HF_OK;
}

ALWAYS_INLINE hf_status lock_quickly(hf_session *s, hf_key public_key, struct named_key key,
                                     unsigned mode, unsigned flags, int64_t timeout_ms)
{
    struct holdset *set = unlikely(flags & HF_SESSION) ? &s->root_locks : s->current_locks;
    uint32_t place = key_place(&s->table, key.key);
    struct entry **link = cache_search(s, cache_chain(&s->cache, place), key, mode);
    struct entry *entry = *link;
    uint32_t bucket = bucket_at(&s->table, place);
    struct record *record;
    bool is_fast;

    if (entry != NULL) {
        if (entry->hold.set == set && entry->hold.count < UINT32_MAX) {
            entry->hold.count++;
            return HF_OK;
        }
        record = entry_record(s, entry);
        if ((entry->hold.flags & ENTRY_CACHED) && s->pool.held < s->pool.watermark &&
            entry_retake(s, entry, set))
            return finish_grant(record);
        return lock_general(s, public_key, (hf_mode)mode, flags, timeout_ms);
    }
    if (unlikely(!pool_is_ready(s, key.name != NULL ? (uint32_t)key.key.hi : 0)))
        return lock_general(s, public_key, (hf_mode)mode, flags, timeout_ms);
    record = entry_record(s, s->pool.free);
    entry = pool_take(s, key, mode);
    is_fast = unlikely(mode <= MODE_ROW_EXCLUSIVE) && caching_for(s, key.key, mode) == CACHE_ALWAYS;
    if (unlikely(!lock_take_solo(&s->agent, &s->table.buckets[bucket], bucket, record,
                                 entry->record, is_fast ? RECORD_FAST : RECORD_GRANTED)))
        return lock_in_bucket(s, entry, key.name, flags, timeout_ms);
    entry->next = NULL;
    *link = entry;
    entry_grant(s, entry, set, is_fast);
    return finish_grant(record);
}

static NOINLINE hf_status lock_other(hf_session *s, hf_key key, hf_mode mode, unsigned flags,
                                     int64_t timeout_ms)
{
    if (key_is_valid_cluster(key) &&
        cluster_take_cached(s, key_from_name(s, key), mode,
                            flags & HF_SESSION ? &s->root_locks : s->current_locks))
        return HF_OK;
    return lock_general(s, key, mode, flags, timeout_ms);
}

static NOINLINE hf_status lock_name(hf_session *s, hf_key key, hf_mode mode, unsigned flags,
                                    int64_t timeout_ms)
{
    if (unlikely(!key_is_valid_name(key)))
        return lock_other(s, key, mode, flags, timeout_ms);
    return lock_quickly(s, key, key_from_name(s, key), mode, flags, timeout_ms);
}

hf_status hf_lock(hf_session *s, hf_key key, hf_mode mode, unsigned flags, int64_t timeout_ms)
{
    if (unlikely(s == NULL) || unlikely(!mode_is_valid(mode)) ||
        unlikely(flags & ~(LOCK_FLAGS & ~HF_ROBUST)) || unlikely(timeout_ms < 0) ||
        unlikely(!session_is_open(s)))
        return lock_general(s, key, mode, flags, timeout_ms);
    if (unlikely(!key_is_numeric(key)))
        return lock_name(s, key, mode, flags, timeout_ms);
    return lock_quickly(s, key, key_from_numbers(key), mode, flags, timeout_ms);
}

static NOINLINE hf_status unlock_general(hf_session *s, hf_key public_key, hf_mode mode,
                                         unsigned flags)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);
    char phrase[KEY_PHRASE_SIZE];
    struct named_key key;
    struct entry *entry;
    struct hold *hold;

    if (status != HF_OK)
        return status;
    if (!mode_is_valid(mode))
        return fail_mode(s, mode);
    if (flags & ~HF_SESSION)
        return fail_flags(s, "hf_unlock", flags & ~HF_SESSION, "only HF_SESSION");
    if (!key_convert_any(s, public_key, &key))
        return fail_key(s, public_key);
    entry = cache_find(s, key, mode);
    if (entry == NULL || !(entry->hold.flags & ENTRY_HELD))
        return fail(s, HF_NOT_HELD, "this session does not hold %s in %s mode%s",
                    key_phrase(key.key, key.name, phrase), mode_name(mode),
                    cache_held_modes(s, key) ? ": unlock it in the mode that it was locked in"
                                             : "");
    hold = hold_find(s, entry, flags & HF_SESSION ? &s->root_locks : s->current_locks);
    if (hold == NULL)
        return fail(s, HF_NOT_HELD, "another owner of this session holds %s in %s mode: %s",
                    key_phrase(key.key, key.name, phrase), mode_name(mode),
                    hold_find(s, entry, &s->root_locks)
                        ? "it is in session scope, so unlock it with HF_SESSION"
                        : "it goes when that transaction or owner ends, or by hf_unlock without "
                          "HF_SESSION while that one is current");
    hold_subtract(s, hold);
    pool_shrink_if_due(s);
    return HF_OK;
}

/* What is left of an unlock that the inline paths could not do, or that is due a review. */
static NOINLINE hf_status finish_unlock(hf_session *s, struct entry *unreleased)
{
    if (unreleased != NULL)
        entry_release(s, unreleased);
    pool_shrink_if_due(s);
    return HF_OK;
}

ALWAYS_INLINE hf_status unlock_quickly(hf_session *s, hf_key public_key, struct named_key key,
                                       unsigned mode, unsigned flags)
{
    const struct holdset *set = unlikely(flags & HF_SESSION) ? &s->root_locks : s->current_locks;
    uint32_t place = key_place(&s->table, key.key);
    struct entry **link = cache_search(s, cache_chain(&s->cache, place), key, mode);
    struct entry *entry = *link;

    if (unlikely(entry == NULL || entry->hold.set != set))
        return unlock_general(s, public_key, (hf_mode)mode, flags);
    if (--entry->hold.count > 0)
        return HF_OK;
    list_remove(&entry->hold.link);
    entry->hold.set = NULL;
    if (unlikely(entry->extras != 0))
        return HF_OK;
    if (!entry_leave_cached(s, entry) &&
        unlikely(!entry_release_solo(s, entry, link, place, key.name != NULL)))
        return finish_unlock(s, entry);
    return likely(pool_skips_review(s)) ? HF_OK : finish_unlock(s, NULL);
}

static NOINLINE hf_status unlock_other(hf_session *s, hf_key key, hf_mode mode, unsigned flags)
{
    if (key_is_valid_cluster(key) &&
        cluster_release_alone(s, key_from_name(s, key), mode,
                              flags & HF_SESSION ? &s->root_locks : s->current_locks))
        return likely(pool_skips_review(s)) ? HF_OK : finish_unlock(s, NULL);
    return unlock_general(s, key, mode, flags);
}

static NOINLINE hf_status unlock_name(hf_session *s, hf_key key, hf_mode mode, unsigned flags)
{
    if (unlikely(!key_is_valid_name(key)))
        return unlock_other(s, key, mode, flags);
    return unlock_quickly(s, key, key_from_name(s, key), mode, flags);
}

hf_status hf_unlock(hf_session *s, hf_key key, hf_mode mode, unsigned flags)
{
    if (unlikely(s == NULL) || unlikely(!mode_is_valid(mode)) || unlikely(flags & ~HF_SESSION) ||
        unlikely(!session_is_open(s)))
        return unlock_general(s, key, mode, flags);
    if (unlikely(!key_is_numeric(key)))
        return unlock_name(s, key, mode, flags);
    return unlock_quickly(s, key, key_from_numbers(key), mode, flags);
}

hf_status hf_unlock_all(hf_session *s)
{
    hf_status status = session_admit(s, GATE_PENDING | GATE_CALLBACK);

    if (status == HF_OK) {
        holds_release(s, &s->root_locks, true);
        pool_shrink_if_due(s);
    }
    return status;
}

bool hf_holds(const hf_session *s, hf_key public_key, hf_mode mode)
{
    struct named_key key;

    return s != NULL && !session_is_forked(s) && !session_is_lost(s) && mode_is_valid(mode) &&
           key_convert_any(s, public_key, &key) && (cache_held_modes(s, key) & mode_bit(mode));
}
