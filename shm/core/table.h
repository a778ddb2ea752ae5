/* One process's view of a table: where its regions are, and how it is made and mapped. */
#ifndef SHM_CORE_TABLE_H
#define SHM_CORE_TABLE_H

#include "shm/core/descriptor.h"
#include "shm/core/layout.h"
#include "shm/core/reach.h"
#include "shm/core/retire.h"

#include <stdbool.h>

/* The regions that later releases append to the file, in their order there. See annex.h. */
enum annex {
    ANNEX_SEMAPHORES, /* their buckets */
    ANNEX_WAIT_NOTES, /* see lock/wait_note.h */
    ANNEX_CLUSTER,    /* see cluster/layout.h */
    ANNEX_COUNT,
};

struct annex_view {
    void *base;
    size_t size;
    size_t dense_size;   /* annex_open opens and backs this much */
    atomic_bool is_open; /* annex_open has succeeded */
};

struct cluster_view {
    struct cluster_header *header;
    _Atomic uint64_t *slot_news, *tenure_news; /* bitmaps */
    struct petition *petitions;                /* one a slot */
    _Atomic uint32_t *heads;                   /* of the chains of tenures */
    uint32_t head_mask;
    struct sparse_array bodies, tenures, cells;
};

/*
 * Private to the process, so every bound here can be trusted. Only the notes of what is open change
 * after attaching, even through a const pointer. A copy keeps notes of its own.
 */
struct table {
    _Atomic uint64_t *buckets;
    struct record *records;
    struct name_cell *names;
    struct table_header *header;
    struct slot *slots;
    uint64_t id;
    uint32_t bucket_mask;
    uint32_t bucket_count;
    uint32_t slot_count;
    struct geometry geometry;
    struct chunk_pool record_pool, name_pool;
    char *extensions;
    size_t extension_size;
    char *reports;
    _Atomic uint64_t *xid_cells; /* one a slot */
    _Atomic uint64_t *completions;
    struct window_view windows[2];
    uint32_t open_reports; /* the reports of the slots below this are open */
    size_t dense_size;     /* this much is backed from the start */
    size_t size;           /* of the mapping that begins at header */
    char *window_seed; /* in a client: a page of the windows, from which their mapping is grown */
    uint32_t semaphore_bucket_count;
    struct annex_view annexes[ANNEX_COUNT];
    struct cluster_view cluster;
    struct late_mapping *cluster_mapping; /* in a client, and shared by all copies */
    _Atomic uint64_t mapped_runs[8];      /* of records; only a hint. See prefault.h */
};

/* Semaphores have buckets of their own, which are numbered on from those of the locks. */
static inline uint32_t table_bucket_limit(const struct table *table)
{
    return table->bucket_count + table->semaphore_bucket_count;
}

/* The word of any bucket below that limit. */
static inline _Atomic uint64_t *table_bucket(const struct table *table, uint32_t bucket)
{
    _Atomic uint64_t *of_semaphores = table->annexes[ANNEX_SEMAPHORES].base;

    return bucket < table->bucket_count ? &table->buckets[bucket]
                                        : &of_semaphores[bucket - table->bucket_count];
}

/*
 * Builds a table in an empty file, and attaches it. Transaction ids start at first_xid (at least
 * 1) and stop at reserved_xid. The caller sets header->tunables. 0 or a negative errno; -ENOSPC if
 * the file system has no room.
 */
int table_create(struct table *table, int fd, const struct geometry *geometry, uint64_t first_xid,
                 uint64_t reserved_xid);

/*
 * Maps a table, and lengthens a file that has no room for the annexes yet. fd may be closed
 * afterwards. 0, -EPROTONOSUPPORT for another layout version or an unknown feature, -EBADMSG for a
 * damaged header or a short file, or another negative errno.
 */
int table_attach(struct table *table, int fd);
void table_detach(struct table *table);

/*
 * table_attach for a client: only the dense regions are open, and neither the id windows nor the
 * cluster's annex is mapped. -EAGAIN means that the process locks its future mappings, and is at
 * its limit for that.
 */
int table_attach_closed(struct table *table, int fd);

/* Maps a client's id windows, closed, unless they are mapped. 0 or a negative errno. */
int table_map_windows(struct table *table);

/* The same for the cluster's annex. For one copy of the table at a time, until one has it. */
int table_map_cluster(struct table *table);

/* Opens what a slot's session uses from the start: its report, and the first chunks. */
void table_reach_slot(struct table *table, uint32_t slot);

/* Makes a position of a window accessible to this process. One thread at a time, in a client. */
static inline void window_touch(const struct table *table, enum window_kind kind, uint64_t position)
{
    const struct window_view *view = &table->windows[kind];

    if (position - view->open_start >= view->open_length)
        window_open_around(view, &table->header->xids.windows[kind], position);
}

/* Whether the mapped header is still the one that was attached. */
bool table_header_is_intact(const struct table *table);

/* Backs an open range with memory. 0, -ENOSPC, -ENOMEM, or -EINVAL before Linux 5.14. */
int table_back(void *start, size_t size);

/*
 * Gives back the whole pages of an open range, which then read as zero. False if the kernel
 * refuses, as it does where the process has locked the range in memory.
 */
bool table_unback(void *start, size_t size);

static inline bool table_is_retired(const struct table *table)
{
    return GET(table->header->retired) != TABLE_IN_SERVICE;
}

/* Every slot from this one on is free. */
static inline uint32_t table_slots_used(const struct table *table)
{
    uint32_t used = atomic_load(&table->header->slots_used);

    return used < table->slot_count ? used : table->slot_count;
}

/* A chunk's owner entry, or 0 if there is no such chunk. It opens one that may be read. */
static inline uint32_t pool_entry(const struct chunk_pool *pool, uint32_t chunk)
{
    if (!pool_is_open(pool, chunk)) {
        if (chunk >= pool->count || !(GET(pool->owners[chunk]) & CHUNK_READY))
            return 0;
        pool_open(pool, chunk);
    }
    return ACQUIRE(pool->owners[chunk]); /* pairs with the release in chunk_publish */
}

static inline bool pool_may_read(const struct chunk_pool *pool, uint32_t chunk)
{
    return pool_entry(pool, chunk) & CHUNK_READY;
}

/* The slot that owns a chunk that may be read, else 0. */
static inline uint32_t chunk_owner(const struct chunk_pool *pool, uint32_t chunk)
{
    uint32_t entry = pool_entry(pool, chunk);

    return entry & CHUNK_READY ? entry & ~CHUNK_READY : 0;
}

/* The record at an index that came from the table, or NULL if there is none to read. */
static inline struct record *table_record(const struct table *table, uint32_t index)
{
    return chunk_owner(&table->record_pool, index / CHUNK_RECORDS) ? &table->records[index] : NULL;
}

/* Whoever changes the table: a session, or one thread of the daemon. */
struct agent {
    const struct table *table;
    struct slot *slot;
    uint32_t index;             /* of slot */
    struct descriptor liveness; /* of the liveness file, for liveness_is_dead */
};

#endif
