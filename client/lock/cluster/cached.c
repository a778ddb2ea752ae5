#include "client/lock/cluster/cached.h"

#include "client/pool/hold.h"
#include "shm/cluster/tenure.h"

static NOINLINE bool back_out(hf_session *s, struct entry *entry)
{
    struct key key = entry_key(entry);

    pool_discard(s, entry);
    tenure_report_release(&s->table, key);
    return false;
}

/* In an empty bucket neither the session nor an ancestor has a hold to be reckoned with. */
bool cluster_take_cached(hf_session *s, struct named_key key, unsigned mode, struct holdset *set)
{
    uint32_t place = key_place(&s->table, key.key);
    uint32_t bucket = bucket_at(&s->table, place);
    _Atomic uint64_t *word = &s->table.buckets[bucket];
    struct tenure_sight sight;
    struct record *record;
    struct entry *entry;

    if (s->attempt == NULL || bucket_head(GET(*word)) != 0 ||
        !pool_is_ready(s, (uint32_t)key.key.hi) || !cluster_is_joined(&s->table) ||
        !tenure_look(&s->table, key.key, key.name, &sight) || !(sight.open & mode_bit(mode)))
        return false;
    entry = pool_take(s, key, mode);
    record = entry_record(s, entry);
    SET(record->has_term, 0);
    record_stamp(record);
    if (unlikely(!lock_take_solo(&s->agent, word, bucket, record, entry->record, RECORD_GRANTED) ||
                 !tenure_confirm(&s->table, &sight, record)))
        return back_out(s, entry);
    cache_insert(cache_chain(&s->cache, place), entry);
    entry_grant(s, entry, set, false);
    entry->hold.flags |= ENTRY_CLUSTER;
    return true;
}

/* Nor is there another mode to which the token must pass. */
bool cluster_release_alone(hf_session *s, struct named_key key, unsigned mode,
                           const struct holdset *set)
{
    uint32_t place = key_place(&s->table, key.key);
    uint32_t bucket = bucket_at(&s->table, place);
    struct entry **link = cache_search(s, cache_chain(&s->cache, place), key, mode);
    struct entry *entry = *link;

    if (entry == NULL || entry->hold.set != set || entry->hold.count != 1 || entry->extras != 0 ||
        !lock_release_solo(&s->agent, &s->table.buckets[bucket], bucket, entry_record(s, entry),
                           entry->record))
        return false;
    list_remove(&entry->hold.link);
    entry->hold.set = NULL;
    *link = entry->next;
    pool_return(s, entry, true);
    s->pool.held--;
    tenure_report_release(&s->table, key.key);
    return true;
}
