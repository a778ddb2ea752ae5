/*
 * A tenure is the host's right to a cluster key in a set of modes, which etcd has granted. Between
 * the host's sessions the key is an ordinary lock, on a name with KEY_CLUSTER_FLAG. A session takes
 * that lock and then checks the tenure; holdfast-etcd withdraws modes from the tenure and then
 * checks the lock. The check and the withdrawal are each a CAS on the tenure's word, so whichever
 * comes second sees all that came before the first.
 *
 * Only holdfast-etcd makes, changes and drops tenures. Each is known by its index, from 1.
 */
#ifndef SHM_CLUSTER_TENURE_H
#define SHM_CLUSTER_TENURE_H

#include "shm/cluster/host.h"
#include "shm/core/key.h"

enum {
    TOKEN_COUNTER_BITS = 24
};

/* The sets are of mode_bit. */
struct tenure_copy {
    uint64_t token; /* the latest that was given */
    unsigned modes; /* a session that has the local lock in one of these may keep it */
    unsigned open;  /* those of them in which a newcomer may ask for the local lock */
    uint32_t name_length;
    unsigned char name[CLUSTER_NAME_MAX];
};

/* What the host's sessions do with a key. Holds of earlier terms are left out. */
struct key_use {
    unsigned held;    /* may have modes that the tenure lacks, whose sessions will back out */
    unsigned awaited; /* by waiters that have not been skipped, or have only just been granted */
};

/* For anyone. */

/* How many tenures the table has room for, and the index above all that are in use. */
uint32_t tenure_capacity(const struct table *table);
uint32_t tenure_end(const struct table *table);

/* False if there is none at that index. */
bool tenure_read(const struct table *table, uint32_t index, struct tenure_copy *out);

/* The index, or 0. The local lock is on key_of_cluster_name of the same name. */
uint32_t tenure_find(const struct table *table, const void *name, size_t length);

/* For whoever has taken a hold or a request out of a cluster key's local lock. */
void tenure_report_release(const struct table *table, struct key key);

/* For sessions. */

/* A tenure as it was at one instant. */
struct tenure_sight {
    uint64_t version;
    uint64_t base;
    uint32_t index;
    uint32_t term;
    unsigned modes, open; /* both empty if it has no tokens left */
};

/* False if the key has no tenure, and now and then while holdfast-etcd adds or drops one. */
bool tenure_look(const struct table *table, struct key key, const void *name,
                 struct tenure_sight *out);

/*
 * For a record that has been granted the local lock: gives it its term and a token, if the tenure
 * is still as it was seen, has the mode, and has not lapsed. Otherwise the session must release it.
 */
bool tenure_confirm(const struct table *table, const struct tenure_sight *sight,
                    struct record *record);

/* For holdfast-etcd. */

/* Makes a tenure with no modes. 0 if the table or its file system has no room. */
uint32_t tenure_add(const struct table *table, const void *name, size_t length);

/*
 * Tokens go on from base << TOKEN_COUNTER_BITS, unless they are there already. Call it before
 * giving the modes that come with it.
 */
void tenure_rebase(const struct table *table, uint32_t index, uint64_t base);

/*
 * Sets both sets. While they differ, or after modes were withdrawn and until they are set again,
 * each release of the key is reported to doorbell.h.
 */
void tenure_set(const struct table *table, uint32_t index, unsigned modes, unsigned open);

/*
 * The latest token. It changes with every grant, so it also shows whether the key is idle. Once
 * half of its counter is used the tenure is worn: queue again for new tokens.
 */
uint64_t tenure_token(const struct table *table, uint32_t index);

/*
 * False if that cannot be told now. A mode that tenure_set had withdrawn before this call, and that
 * is not in out->held, is held by nobody, and may be given up in etcd.
 */
bool tenure_use(const struct agent *agent, uint32_t index, struct key_use *out);

/* Drops a tenure whose modes have all been withdrawn in that way. */
void tenure_drop(const struct table *table, uint32_t index);

#endif
