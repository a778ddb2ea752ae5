/*
 * The cells in which a session keeps the names of its keys, where others can compare them. A cached
 * entry keeps its cells, so names are cached only while the session's chunks are few, and all in
 * the part of the pool that is meant for caching.
 */
#ifndef CLIENT_POOL_NAMES_H
#define CLIENT_POOL_NAMES_H

#include "client/core/session.h"

#include <string.h>

/* Two words at a time, overlapping, so that a short name costs no call. */
ALWAYS_INLINE void name_copy_piece(unsigned char *to, const unsigned char *from, size_t size)
{
    if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        for (size_t i = 0; i < size; i++)
            to[i] = from[i];
    }
}

/* Gives a record its name. There must be enough free cells. */
ALWAYS_INLINE void names_take(hf_session *s, struct record *record, const void *name, size_t length)
{
    uint32_t cell = s->names.free;

    SET(record->name, cell);
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        name_copy_piece(s->table.names[cell].bytes, (const unsigned char *)name + done,
                        name_piece(length - done));
        cell = GET(s->table.names[cell].next);
        s->names.free_count--;
    }
    s->names.free = cell;
}

/* Takes back the name of a record that is FREE. */
ALWAYS_INLINE void names_return(hf_session *s, const struct record *record, size_t length)
{
    uint32_t first = GET(record->name);
    uint32_t last = first;

    for (; length > NAME_CELL_BYTES; length -= NAME_CELL_BYTES) {
        last = GET(s->table.names[last].next);
        s->names.free_count++;
    }
    SET(s->table.names[last].next, s->names.free);
    s->names.free = first;
    if (unlikely(++s->names.free_count > s->names.review_above))
        session_request_review(s);
}

/* Adds a cell to the free ones. */
static inline void names_offer(hf_session *s, uint32_t cell)
{
    SET(s->table.names[cell].next, s->names.free);
    s->names.free = cell;
    s->names.free_count++;
}

static inline uint32_t names_cells_used(const hf_session *s)
{
    return s->names.chunk_count * CHUNK_NAME_CELLS - s->names.free_count;
}

/*
 * Adds free cells, where cached names may have them or anywhere. Returns as chunks_claim does, or
 * -ENOMEM, or -EDQUOT at the session's share.
 */
int names_grow(hf_session *s, bool only_for_caching);

/* How many of the session's chunks lie below a chunk of the pool. */
uint32_t names_chunks_below(const hf_session *s, uint32_t end);

/* Gives back all but the lowest chunks. None of their cells may be in use, or among the free. */
void names_truncate(hf_session *s, uint32_t keep);

#endif
