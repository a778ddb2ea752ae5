#include "shm/core/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static const char *const kind_names[] = {"invalid", "name",  "id", "relation",
                                         "page",    "tuple", "xid"};

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, length, seed);
}

struct key key_of_name(const struct table *table, const void *name, size_t length)
{
    return key_make(KEY_NAME, XXH3_64bits_withSeed(name, length, table->id), length);
}

const char *key_kind_name(struct key key)
{
    if (key_is_cluster(key))
        return "cluster";
    return kind_names[key_kind(key) <= KEY_XID ? key_kind(key) : 0];
}

char *key_format(struct key key, char out[KEY_TEXT_SIZE])
{
    uint32_t outer = (uint32_t)key.hi;
    uint32_t middle = (uint32_t)(key.lo >> 32);
    uint32_t inner = (uint32_t)key.lo;

    if (key_kind(key) == KEY_RELATION)
        snprintf(out, KEY_TEXT_SIZE, "%u/%u", middle, inner);
    else if (key_kind(key) == KEY_PAGE)
        snprintf(out, KEY_TEXT_SIZE, "%u/%u/%u", outer, middle, inner);
    else if (key_kind(key) == KEY_TUPLE)
        snprintf(out, KEY_TEXT_SIZE, "%u/%u/%u/%u", outer, middle, inner, (uint16_t)(key.hi >> 32));
    else if (outer != 0)
        snprintf(out, KEY_TEXT_SIZE, "%u/%" PRIu64, outer, key.lo);
    else
        snprintf(out, KEY_TEXT_SIZE, "%" PRIu64, key.lo);
    return out;
}

/* Reads up to four decimal numbers between slashes. Returns how many, or 0 for anything else. */
static size_t parse_numbers(const char *text, uint64_t numbers[4])
{
    for (size_t count = 0; count < 4; text++) {
        const char *start = text;
        uint64_t value = 0;

        for (; *text >= '0' && *text <= '9'; text++)
            if (__builtin_mul_overflow(value, 10, &value) ||
                __builtin_add_overflow(value, *text - '0', &value))
                return 0;
        if (text == start || (*text != '/' && *text != '\0'))
            return 0;
        numbers[count++] = value;
        if (*text == '\0')
            return count;
    }
    return 0;
}

bool key_parse(const char *kind_name, const char *text, struct key *out)
{
    uint64_t n[4] = {0};
    size_t count = parse_numbers(text, n);
    size_t kind = KEY_ID;

    while (kind <= KEY_XID && strcmp(kind_name, kind_names[kind]) != 0)
        kind++;
    if ((kind == KEY_ID || kind == KEY_XID) && count == 1)
        *out = key_make((enum key_kind)kind, n[0], 0);
    else if (kind == KEY_ID && count == 2 && n[0] <= UINT32_MAX)
        *out = key_make(KEY_ID, n[1], n[0]);
    else if (kind < KEY_RELATION || kind > KEY_TUPLE || count != kind - KEY_RELATION + 2 ||
             (n[0] | n[1] | n[2]) > UINT32_MAX || n[3] > UINT16_MAX)
        return false;
    else if (kind == KEY_RELATION)
        *out = key_make(KEY_RELATION, n[0] << 32 | n[1], 0);
    else
        *out = key_in_block((enum key_kind)kind, (uint32_t)n[0], (uint32_t)n[1], (uint32_t)n[2],
                            (uint16_t)n[3]);
    return true;
}

/* The bytes of a cell, or NULL if the index leads nowhere. Moves *cell on to the next. */
static inline const unsigned char *cell_step(const struct table *table, uint32_t *cell)
{
    const struct name_cell *here;

    if (!pool_may_read(&table->name_pool, *cell / CHUNK_NAME_CELLS))
        return NULL;
    here = &table->names[*cell];
    *cell = GET(here->next);
    return here->bytes;
}

bool name_read(const struct table *table, uint32_t cell, void *out, size_t length)
{
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        const unsigned char *bytes = cell_step(table, &cell);

        if (bytes == NULL)
            return false;
        memcpy((char *)out + done, bytes, name_piece(length - done));
    }
    return true;
}

bool name_equals(const struct table *table, uint32_t cell, const void *name, size_t length)
{
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        const unsigned char *bytes = cell_step(table, &cell);

        if (bytes == NULL ||
            memcmp(bytes, (const char *)name + done, name_piece(length - done)) != 0)
            return false;
    }
    return true;
}

bool name_cells_equal(const struct table *table, uint32_t a, uint32_t b, size_t length)
{
    for (size_t done = 0; a != b && done < length; done += NAME_CELL_BYTES) {
        const unsigned char *of_a = cell_step(table, &a);
        const unsigned char *of_b = cell_step(table, &b);

        if (of_a == NULL || of_b == NULL || memcmp(of_a, of_b, name_piece(length - done)) != 0)
            return false;
    }
    return true;
}
