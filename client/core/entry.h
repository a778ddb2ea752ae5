/* A session's private side of its locks: entries, and the holds that owners have on them. */
#ifndef CLIENT_CORE_ENTRY_H
#define CLIENT_CORE_ENTRY_H

#include "client/core/list.h"
#include "shm/core/key.h"

/* An owner's holds. It is apart from the owner so that a commit can hand over a whole set. */
struct holdset {
    struct link holds;
};

enum hold_flag {
    ENTRY_HELD = 1,
    ENTRY_CACHED = 2,
    ENTRY_LIMBO = 4,      /* its record is still linked, until someone else takes it out */
    ENTRY_FAST = 8,       /* held, and worth caching when it is released */
    ENTRY_ROBUST = 16,    /* held, with record.robust set */
    ENTRY_RECENT = 32,    /* cached since the last search for one to evict */
    ENTRY_EXTENSION = 64, /* the session's extension lock; record is the extension slot */
    HOLD_EXTRA = 128,     /* the hold is in a struct extra_hold */
    ENTRY_VACATED = 256,  /* its chunk is being given back; see client/pool/compact.c */
    ENTRY_PERMIT = 512,   /* held, and a semaphore's permit; see client/pool/permit.h */
    ENTRY_CLUSTER = 1024, /* held, and a cluster key; its record has a term and a token */
    ENTRY_LAPSED = 2048,  /* with that: the session has seen the hold lapse */
};

/* One owner's count of one key and mode. */
struct hold {
    struct link link;    /* in set; for an entry in limbo, in that list */
    struct holdset *set; /* NULL if unused */
    uint32_t count;
    uint32_t flags;
};

/* One key and mode, with the record that stands for it in the table. */
struct entry {
    struct hold hold; /* the first owner's; its flags are the entry's */
    union {
        uint64_t key_lo;
        struct entry *moved_to; /* with ENTRY_VACATED, if it was in use */
    };
    uint64_t tag;       /* key.hi, with the mode in its spare byte */
    struct entry *next; /* in the cache, or among the free */
    uint32_t record;
    uint32_t extras; /* further owners' holds */
};

_Static_assert(sizeof(struct entry) == 64, "an entry fills one cache line");

struct extra_hold {
    struct hold hold;
    struct entry *entry;
    struct extra_hold *next; /* in the hash table, or among the spare */
};

enum {
    TAG_MODE_SHIFT = 48
};

static inline uint64_t key_tag(struct key key, unsigned mode)
{
    return key.hi | (uint64_t)mode << TAG_MODE_SHIFT;
}

static inline struct key entry_key(const struct entry *entry)
{
    return (struct key){entry->key_lo, entry->tag & ~(UINT64_C(0xff) << TAG_MODE_SHIFT)};
}

static inline unsigned entry_mode(const struct entry *entry)
{
    return entry->tag >> TAG_MODE_SHIFT & 0xff;
}

static inline bool entry_is_named(const struct entry *entry)
{
    return entry->tag >> KEY_KIND_SHIFT == KEY_NAME;
}

/* Makes the entry held, once, by one set. */
static inline void entry_hold(struct entry *entry, struct holdset *set, uint32_t flags)
{
    entry->hold.set = set;
    entry->hold.count = 1;
    entry->hold.flags = ENTRY_HELD | flags;
    list_push(&set->holds, &entry->hold.link);
}

#endif
