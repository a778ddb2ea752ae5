/* The local lock cache: from a key and a mode to the session's entry, held or cached. */
#ifndef CLIENT_POOL_CACHE_H
#define CLIENT_POOL_CACHE_H

#include "client/core/key.h"

static inline struct entry **cache_chain(const struct cache *cache, uint32_t place)
{
    return &cache->chains[place & cache->mask];
}

ALWAYS_INLINE bool entry_has_name(const hf_session *s, const struct entry *entry,
                                  struct named_key key)
{
    return key.name == NULL || name_equals(&s->table, GET(entry_record(s, entry)->name), key.name,
                                           (uint32_t)key.key.hi);
}

/* What points to the entry, or to NULL if there is none. */
ALWAYS_INLINE struct entry **cache_search(const hf_session *s, struct entry **link,
                                          struct named_key key, unsigned mode)
{
    uint64_t tag = key_tag(key.key, mode);

    for (; *link != NULL; link = &(*link)->next)
        if ((*link)->key_lo == key.key.lo && (*link)->tag == tag && entry_has_name(s, *link, key))
            break;
    return link;
}

static inline struct entry *cache_find(const hf_session *s, struct named_key key, unsigned mode)
{
    return *cache_search(s, cache_chain(&s->cache, key_place(&s->table, key.key)), key, mode);
}

static inline void cache_insert(struct entry **chain, struct entry *entry)
{
    entry->next = *chain;
    *chain = entry;
}

static inline void cache_remove(struct entry **link, const struct entry *entry)
{
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
}

/* Puts a copy of an entry in its place. */
static inline void cache_replace(struct entry **link, const struct entry *entry, struct entry *copy)
{
    while (*link != entry)
        link = &(*link)->next;
    *link = copy;
}

/* The set of modes in which the session holds a key. */
unsigned cache_held_modes(const hf_session *s, struct named_key key);

/* Sizes the cache for a number of entries. False, with no change, if there is no memory. */
bool cache_resize(hf_session *s, size_t entries);
void cache_deinit(struct cache *cache);

#endif
