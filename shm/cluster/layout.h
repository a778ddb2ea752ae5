/*
 * Every byte of the cluster's annex. Like core/layout.h, this is an ABI. Only shm/ and its tests
 * include it.
 *
 *   header | news of slots | news of tenures | petitions | heads of the tenures' chains
 *   (sparse from here:) petitions' bodies | tenures | cells of their names
 */
#ifndef SHM_CLUSTER_LAYOUT_H
#define SHM_CLUSTER_LAYOUT_H

#include "shm/cluster/petition.h"
#include "shm/cluster/tenure.h"
#include "shm/core/annex.h"

enum {
    TENURE_CELL_BYTES = 56,
    PETITION_STATE_BITS = 8,
};

struct host_list {
    uint32_t count;
    struct host_copy hosts[CLUSTER_HOSTS_MAX];
};

/* Of tenures or of cells. Index 0 is never used. */
struct allotment {
    _Atomic uint32_t end;  /* those below this are backed */
    _Atomic uint32_t free; /* derived: the first of those that are not in use */
};

struct cluster_header {
    /* What each grant reads. */
    _Alignas(64) _Atomic int64_t deadline_ns;
    _Atomic int64_t member_until_ns; /* 0 until a keeper has joined, then mostly NO_DEADLINE */
    _Atomic uint32_t term;

    _Alignas(64) _Atomic uint32_t bell; /* futex word */
    _Atomic uint32_t is_asleep;

    _Alignas(64) _Atomic uint64_t keeper;
    struct allotment tenures, cells;
    _Atomic uint32_t is_changing; /* a note: what is derived from the tenures may be wrong */

    /* Each of these has two copies, and the low bit of its count of changes says which is whole. */
    _Atomic uint64_t membership_changes, trouble_changes, host_changes;
    struct membership memberships[2];
    char troubles[2][TROUBLE_SIZE];
    struct host_list host_lists[2];
};

struct petition {
    _Atomic uint64_t word; /* the serial of its wait << PETITION_STATE_BITS | its state */
    _Atomic uint64_t session;
};

/* Its session backs it as far as the names go. */
struct petition_body {
    /* Written by holdfast-etcd. */
    _Atomic uint64_t blocker_serial; /* the petition that blocker is for; 0 while it is written */
    char blocker[HOST_NAME_SIZE];
    char text[PETITION_TEXT_SIZE];

    /* Written by the session, while the petition's state is PETITION_NONE. */
    int64_t since_ns;
    uint8_t mode, is_try, is_holder, name_count;
    uint32_t spare[5];
    uint16_t lengths[PETITION_NAMES_MAX];
    unsigned char names[PETITION_BYTES];
};

/* A tenure's word. Its low bits count the tokens that have been given since base was set. */
#define TENURE_COUNTER ((UINT64_C(1) << TOKEN_COUNTER_BITS) - 1)
#define TENURE_WORN (UINT64_C(1) << (TOKEN_COUNTER_BITS - 1))
#define TENURE_MODES_SHIFT 32
#define TENURE_OPEN_SHIFT 40
#define TENURE_WATCHED (UINT64_C(1) << 48) /* releases are reported */

/* It exists while length is not 0 and term is the present one. */
struct tenure {
    _Alignas(64) _Atomic uint64_t word; /* changed only by read-modify-write; see tenure.h */
    _Atomic uint64_t version;           /* odd while what follows, or the name, is changed */
    _Atomic uint64_t base;
    _Atomic uint64_t key_lo;
    _Atomic uint32_t length;
    _Atomic uint32_t term;
    _Atomic uint32_t name; /* the first cell */
    _Atomic uint32_t next; /* derived, and outside version: in its chain, or among the free */
    uint64_t spare[2];
};

struct tenure_cell {
    _Atomic uint32_t next;  /* of the name, or among the free */
    _Atomic uint32_t owner; /* derived: the tenure, or 0 */
    unsigned char bytes[TENURE_CELL_BYTES];
};

_Static_assert(sizeof(struct cluster_header) <= CLUSTER_HEADER_SIZE, "the header fits its region");
_Static_assert(sizeof(struct petition) == PETITION_SIZE, "the size is part of the layout");
_Static_assert(sizeof(struct petition_body) <= PETITION_BODY_SIZE, "a body fits its room");
_Static_assert(sizeof(struct tenure) == TENURE_SIZE, "the size is part of the layout");
_Static_assert(sizeof(struct tenure_cell) == TENURE_CELL_SIZE, "the size is part of the layout");

/* Whether a keeper has ever used the annex, which is then open. If not, nothing may read it. */
static inline bool cluster_is_in_use(const struct table *table)
{
    return annex_is_open(table, ANNEX_CLUSTER) ||
           ((ACQUIRE(table->header->annexes_used) & 1U << ANNEX_CLUSTER) && /* see annex_open */
            annex_open(table, ANNEX_CLUSTER) == 0);
}

/* The index above all that have been used, and within the array. */
static inline uint32_t allotment_end(const struct allotment *allotment,
                                     const struct sparse_array *array)
{
    uint32_t end = ACQUIRE(allotment->end); /* pairs with allot */

    return end == 0 ? 1 : end < array->count ? end : array->count;
}

/* These give NULL for 0, and for an index that leads nowhere. */
static inline struct tenure *tenure_at(const struct table *table, uint32_t index)
{
    return index != 0 ? sparse_item(&table->cluster.tenures, index, TENURE_SIZE) : NULL;
}

static inline struct tenure_cell *tenure_cell_at(const struct table *table, uint32_t index)
{
    return index != 0 ? sparse_item(&table->cluster.cells, index, TENURE_CELL_SIZE) : NULL;
}

static inline _Atomic uint32_t *tenure_chain(const struct table *table, uint64_t key_lo)
{
    return &table->cluster.heads[key_lo & table->cluster.head_mask];
}

static inline unsigned tenure_modes(uint64_t word)
{
    return word >> TENURE_MODES_SHIFT & UINT8_MAX;
}

static inline unsigned tenure_open_modes(uint64_t word)
{
    return word >> TENURE_OPEN_SHIFT & UINT8_MAX;
}

/* How much of the rest of a name the next cell holds. */
static inline size_t tenure_name_piece(size_t rest)
{
    return rest < TENURE_CELL_BYTES ? rest : TENURE_CELL_BYTES;
}

#endif
