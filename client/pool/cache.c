#include "client/pool/cache.h"

enum {
    LEAST_CHAINS = 256,
    /* Most chains are empty up to here. Beyond it a lookup misses the CPU's cache anyway. */
    SPARSE_UP_TO = 65536,
    /*
     * Unused chains before the first: half a page. The same bits choose a key's chain and its
     * bucket, so two arrays that began on a page would have both at one offset in their pages,
     * which makes a lock a quarter slower on an Intel Xeon.
     */
    SKEW = 256,
};

static size_t block_size(const struct cache *cache)
{
    return (SKEW + cache->size) * sizeof(struct entry *);
}

unsigned cache_held_modes(const hf_session *s, struct named_key key)
{
    const struct entry *entry = *cache_chain(&s->cache, key_place(&s->table, key.key));
    unsigned modes = 0;

    for (; entry != NULL; entry = entry->next)
        if (entry->key_lo == key.key.lo && entry_key(entry).hi == key.key.hi &&
            (entry->hold.flags & (ENTRY_HELD | ENTRY_PERMIT)) == ENTRY_HELD &&
            entry_has_name(s, entry, key))
            modes |= mode_bit(entry_mode(entry));
    return modes;
}

bool cache_resize(hf_session *s, size_t entries)
{
    struct cache *cache = &s->cache;
    struct cache resized = {.size = LEAST_CHAINS};

    while (resized.size < entries || (resized.size < 3 * entries && resized.size < SPARSE_UP_TO))
        resized.size *= 2;
    if (resized.size == cache->size)
        return true;
    resized.mask = (uint32_t)resized.size - 1;
    resized.block = block_new(block_size(&resized));
    if (resized.block == NULL)
        return false;
    resized.chains = resized.block + SKEW;
    for (size_t i = 0; i < cache->size; i++) {
        for (struct entry *entry = cache->chains[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            cache_insert(cache_chain(&resized, key_place(&s->table, entry_key(entry))), entry);
        }
    }
    cache_deinit(cache);
    *cache = resized;
    return true;
}

void cache_deinit(struct cache *cache)
{
    block_free(cache->block, block_size(cache));
}
