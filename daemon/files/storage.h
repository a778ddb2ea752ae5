/*
 * The daemon's files, and the rule that no new table is made while a session of the last one can
 * still run. The daemon may be killed between any two steps here.
 *
 *   runtime directory: table        state directory: liveness, xids
 */
#ifndef DAEMON_FILES_STORAGE_H
#define DAEMON_FILES_STORAGE_H

#include "daemon/files/directory.h"
#include "shm/core/table.h"

#define TABLE_FILE_NAME "table"

struct storage {
    struct directory runtime, state;
    struct table table;    /* table.header is NULL unless it is mapped */
    int table_fd;          /* the description that clients are given */
    int liveness_fd;       /* locks no byte */
    uint64_t reserved_xid; /* as in the file; 0 before the first table */
    uint64_t first_xid;    /* reserved for a table that could not yet be made, or 0 */
    const char *loss;      /* why the last table is out of service, or NULL */
};

void storage_init(struct storage *storage, const char *runtime_dir, const char *state_dir);
void storage_deinit(struct storage *storage);

/* Claims both directories, making them again if they were removed. */
enum claim_result storage_claim(struct storage *storage, struct problem *problem);

enum storage_found {
    FOUND_TABLE,   /* a sound one, now mapped */
    FOUND_REMAINS, /* or nothing: storage_create, once storage_has_sessions is false */
    FOUND_PROBLEM, /* the daemon must not start */
};

/* Looks at what an earlier daemon left, and retires a table that cannot go on. */
enum storage_found storage_open(struct storage *storage, const struct geometry *wanted, bool force,
                                struct problem *problem);

/* Whether a session of the last table may still be running. */
bool storage_has_sessions(const struct storage *storage);

/* Makes and maps a new table, in place of the last. */
bool storage_create(struct storage *storage, const struct geometry *geometry,
                    struct problem *problem);

/* Retires the table if one of its files was removed, truncated or replaced. */
void storage_inspect(struct storage *storage);

/* Whether the table can stay in service. If not, it is retired. Any thread; no system call. */
bool storage_table_is_sound(const struct table *table);

/* Tells the sessions of a retired table, through the liveness file too, and notes the loss. */
void storage_announce_loss(struct storage *storage);

/* Unmaps the table, once no other thread uses it. */
void storage_drop_table(struct storage *storage);

/* Makes sure that at least half a reservation of ids follows next, on disk and in the table. */
bool storage_reserve_xids(struct storage *storage, uint64_t next, struct problem *problem);

#endif
