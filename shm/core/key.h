/*
 * Keys as the table stores them: two words, with the kind in the top byte of hi.
 *
 *   kind      lo                 low 48 bits of hi
 *   name      hash of bytes      length
 *   cluster   hash of bytes      KEY_CLUSTER_FLAG | length; the kind is KEY_NAME
 *   id        id                 space
 *   relation  db << 32 | rel     0
 *   page      rel << 32 | block  db
 *   tuple     rel << 32 | block  item << 32 | db
 *   xid       the id             0
 */
#ifndef SHM_CORE_KEY_H
#define SHM_CORE_KEY_H

#include "shm/core/table.h"

enum key_kind {
    KEY_NAME = 1,
    KEY_ID = 2,
    KEY_RELATION = 3,
    KEY_PAGE = 4,
    KEY_TUPLE = 5,
    KEY_XID = 6,
};

enum {
    KEY_KIND_SHIFT = 56,
    KEY_TEXT_SIZE = 48,
};

/* Release 0.1 takes a name with this flag for one more name, which none of its callers can make. */
#define KEY_CLUSTER_FLAG (UINT64_C(1) << 32)

struct key {
    uint64_t lo, hi;
};

static inline struct key key_make(enum key_kind kind, uint64_t lo, uint64_t rest)
{
    return (struct key){lo, (uint64_t)kind << KEY_KIND_SHIFT | rest};
}

/* A page's key, for which item is 0, or a tuple's. */
static inline struct key key_in_block(enum key_kind kind, uint32_t db, uint32_t rel, uint32_t block,
                                      uint16_t item)
{
    return key_make(kind, (uint64_t)rel << 32 | block, (uint64_t)item << 32 | db);
}

static inline enum key_kind key_kind(struct key key)
{
    return (enum key_kind)(key.hi >> KEY_KIND_SHIFT);
}

static inline bool key_is_cluster(struct key key)
{
    return key.hi >> 32 == key_make(KEY_NAME, 0, KEY_CLUSTER_FLAG).hi >> 32;
}

/* 0 unless the key is a name; never above NAME_MAX_BYTES. */
static inline size_t key_name_length(struct key key)
{
    uint32_t length = (uint32_t)key.hi;

    return key_kind(key) == KEY_NAME && length <= NAME_MAX_BYTES ? length : 0;
}

static inline struct key record_key(const struct record *record)
{
    return (struct key){GET(record->key_lo), GET(record->key_hi)};
}

/* The term of a hold of a cluster key, or 0 if its session has yet to note one. */
static inline uint32_t record_term(const struct record *record)
{
    return ACQUIRE(record->has_term) ? GET(record->term) : 0; /* pairs with tenure_confirm */
}

/*
 * Use the top bits: multiplying by 2^64 / phi spreads consecutive ids evenly over them. The seed is
 * the table's id, so that whoever chooses a program's keys cannot aim them at one bucket.
 */
static inline uint64_t key_hash(uint64_t seed, struct key key)
{
    uint64_t mixed = (key.lo ^ seed) + key.hi * UINT64_C(0xd6e8feb86659fd93);

    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/*
 * Its low bits choose a key's bucket, and its chain in a session's cache. Only runs of 256 numbers
 * are scattered. Within one, each key is 9 words after the last: in the next cache line, which the
 * processor fetches ahead for a program that locks them in order, and never in the same line.
 */
static inline uint32_t key_place(const struct table *table, struct key key)
{
    struct key run = {key.lo >> 8, key.hi};

    return (uint32_t)(key_hash(table->id, run) >> 32) + (uint32_t)key.lo * 9;
}

static inline uint32_t bucket_at(const struct table *table, uint32_t place)
{
    return place & table->bucket_mask;
}

static inline uint32_t key_bucket(const struct table *table, struct key key)
{
    return bucket_at(table, key_place(table, key));
}

/* The hash that names are keyed by, for other uses. */
uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed);

/* The key of a name of 1 to NAME_MAX_BYTES bytes. Different names may share a key. */
struct key key_of_name(const struct table *table, const void *name, size_t length);

/* The key of the local lock on a cluster key, whose name has 1 to CLUSTER_NAME_MAX bytes. */
static inline struct key key_of_cluster_name(const struct table *table, const void *name,
                                             size_t length)
{
    return key_make(KEY_NAME, key_of_name(table, name, length).lo, KEY_CLUSTER_FLAG | length);
}

/* "name", "cluster", "id", "relation", "page", "tuple" or "xid". */
const char *key_kind_name(struct key key);

/* Any key but a name: "7", "SPACE/ID", "DB/REL", "DB/REL/BLOCK" or "DB/REL/BLOCK/ITEM". */
char *key_format(struct key key, char out[KEY_TEXT_SIZE]);

/* The reverse, for a kind's name and such a text. False if they make no key, or for "name". */
bool key_parse(const char *kind, const char *text, struct key *out);

/* How many cells a name takes. */
static inline uint32_t name_cell_count(size_t length)
{
    return (uint32_t)((length + NAME_CELL_BYTES - 1) / NAME_CELL_BYTES);
}

/* How much of the rest of a name the next cell holds. */
static inline size_t name_piece(size_t rest)
{
    return rest < NAME_CELL_BYTES ? rest : NAME_CELL_BYTES;
}

/* Copies the first length bytes of the name at a cell. False if the cells lead astray. */
bool name_read(const struct table *table, uint32_t cell, void *out, size_t length);

/* Whether the cells hold these bytes. */
bool name_equals(const struct table *table, uint32_t cell, const void *name, size_t length);

/* Whether two chains of cells hold the same length bytes. */
bool name_cells_equal(const struct table *table, uint32_t a, uint32_t b, size_t length);

#endif
