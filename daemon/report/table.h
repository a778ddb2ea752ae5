/* Reading the table for reports. Clients go on meanwhile, and may have written anything there. */
#ifndef DAEMON_REPORT_TABLE_H
#define DAEMON_REPORT_TABLE_H

#include "common/mode.h"
#include "daemon/report/handler.h"
#include "shm/lock/nest.h"
#include "shm/lock/peek.h"
#include "shm/lock/wait.h"
#include "shm/semaphore/record.h"

/* Extension slots are listed as a kind of key, whose lo is the slot's number. */
#define KEY_EXTENSION ((enum key_kind)0xff)

/* How long a wait has lasted. */
int64_t wait_age_ms(const struct wait *wait);

/* Who has a client's slot, from the registry where it knows. False if nobody has. */
bool client_read(const struct query *query, uint32_t slot, struct identity *out);

/* The slot of the session that the request names, or 0 with the query failed. */
uint32_t client_find(struct query *query, struct identity *out);

/* Whether its program has gone, so that only a descriptor from hf_keep_fd keeps its locks. */
bool client_is_kept(const struct identity *client);

/* How long ago a second of the wall clock was, rounded to whole seconds; 0 if it is not past. */
int64_t wall_age_ms(int64_t since_s);

/*
 * Copies a bucket without its cached locks, and sorts it key by key: the mark, the holders, and
 * the waiters in queue order. Leaves it empty, and fails the query, without memory.
 */
void bucket_read(struct query *query, uint32_t bucket, struct bucket_copy *copy);

/* The index after the last record of the key that begins at first. */
size_t bucket_key_end(const struct bucket_copy *copy, size_t first);

/* The bytes of a record's name, or NULL for another kind of key. */
const void *bucket_name(const struct bucket_copy *copy, const struct record_copy *record);

/* Distinct buckets, in order. Free items. */
struct bucket_set {
    uint32_t *items;
    size_t count;
};

/* The buckets, of locks and semaphores, in which a session waits. False, with the query failed,
 * without memory. */
bool bucket_set_waited_for(struct query *query, struct bucket_set *out);

/* The same for those that may have a key, of any kind, that is written like this. */
bool bucket_set_of_text(struct query *query, const struct argument_bytes *text,
                        struct bucket_set *out);

bool bucket_set_has(const struct bucket_set *set, uint32_t bucket);

/* The extension slot that a session holds or waits for, as a record. False if there is none. */
bool extension_read(const struct table *table, uint32_t slot, struct record_copy *out);

/* A key as people read and type it. Do not copy it: text may point into it. */
struct key_text {
    const char *kind;
    const char *text;
    size_t length;
    char digits[KEY_TEXT_SIZE];
};

/* Borrows the name. */
void key_text_init(struct key_text *out, struct key key, const void *name);

/* Writes "kind" and "key". */
void put_key(struct output *out, struct key key, const void *name);

/* Writes "mode", which may be MODE_PERMIT. */
void put_mode(struct output *out, unsigned mode);

/* Writes "age_seconds", of a hold since that second of the wall clock, or 0 if it is not known. */
void put_hold_age(struct output *out, uint32_t since_s);

/* A session's parent, with session 0 if it has none. */
struct ancestor parent_read(const struct table *table, uint32_t slot);

/* Writes "parent" and "detached". */
void put_parent(struct output *out, struct ancestor parent);

/* The same for a name of which only so many bytes are known, and "key_truncated". */
void put_cut_key(struct output *out, struct key key, const void *name, size_t length);

/* Writes "session", "pid" and "label". */
void put_client(struct output *out, uint64_t session, int32_t pid, const char *label);

#endif
