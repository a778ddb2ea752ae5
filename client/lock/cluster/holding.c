#include "client/lock/cluster/holding.h"

#include "client/pool/cache.h"
#include "shm/cluster/host.h"

/* The first of a key's entries from this one of a chain on. A cluster key is never cached. */
static struct entry *seek(const hf_session *s, struct entry *entry, struct named_key key)
{
    while (entry != NULL && !(entry->key_lo == key.key.lo && entry_key(entry).hi == key.key.hi &&
                              entry_has_name(s, entry, key)))
        entry = entry->next;
    return entry;
}

static struct entry *first_entry(const hf_session *s, struct named_key key)
{
    return seek(s, *cache_chain(&s->cache, key_place(&s->table, key.key)), key);
}

void holding_note_lapse(hf_session *s, struct named_key key)
{
    for (struct entry *entry = first_entry(s, key); entry != NULL;
         entry = seek(s, entry->next, key))
        entry->hold.flags |= ENTRY_LAPSED;
}

struct holding holding_of(hf_session *s, struct named_key key)
{
    struct holding holding = {0};
    uint32_t flags = 0;

    for (const struct entry *entry = first_entry(s, key); entry != NULL;
         entry = seek(s, entry->next, key)) {
        const struct record *record = entry_record(s, entry);

        flags |= entry->hold.flags;
        holding.modes |= mode_bit(entry_mode(entry));
        holding.term = GET(record->term);
        if (GET(record->token) > holding.token)
            holding.token = GET(record->token);
    }
    if (holding.modes == 0 || (flags & ENTRY_LAPSED))
        return holding;
    holding.left_ns = cluster_time_left_ns(&s->table, holding.term);
    if (holding.left_ns == 0)
        holding_note_lapse(s, key);
    return holding;
}
