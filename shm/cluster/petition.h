/*
 * A petition is a session's wait for its host: it posts one when the key's tenure is missing, lacks
 * the mode, is closed to it or has no tokens left, or when the host is out of touch. Meanwhile the
 * session has no request in the key's local queue. Each slot has room for one.
 *
 *   POSTED -> ADMITTED: the session may ask for the local lock, even if the tenure is closed. It
 *                       ends the petition once it holds the lock or is in its queue.
 *   POSTED -> BUSY, DEADLOCK or FULL: the request fails.
 *
 * The session may end a petition in any state. One whose admission comes to nothing posts another.
 * Until it has seen the answer, it has an announced wait for which wait_is_for_host is true.
 */
#ifndef SHM_CLUSTER_PETITION_H
#define SHM_CLUSTER_PETITION_H

#include "shm/cluster/host.h"

enum {
    PETITION_NAMES_MAX = 128,
    PETITION_BYTES = 7168, /* of all its names */
    PETITION_TEXT_SIZE = 2048,
};

enum petition_state {
    PETITION_NONE = 0,
    PETITION_POSTED = 1,
    PETITION_ADMITTED = 2,
    PETITION_BUSY = 3,
    PETITION_DEADLOCK = 4,
    PETITION_FULL = 5,
};

/* Names one petition for ever. */
struct petition_id {
    uint64_t session;
    uint64_t serial; /* of the session's wait; see lock/wait.h */
    uint32_t slot;
};

struct petition_copy {
    struct petition_id id;
    int64_t since_ns; /* on cluster_clock_ns */
    enum petition_state state;
    unsigned mode;
    bool is_try;    /* its timeout is 0 */
    bool is_holder; /* the session, or one of its ancestors, holds the key in this term */
    char blocker[HOST_NAME_SIZE]; /* as petition_set_blocker left it */
    /* The first name is the one that is waited for. hf_lock_many will ask for the others next. */
    uint32_t name_count;
    uint16_t lengths[PETITION_NAMES_MAX];
    unsigned char names[PETITION_BYTES]; /* one after another */
};

/* For anyone. False unless the slot's session is live and has a petition. */
bool petition_read(const struct table *table, uint32_t slot, struct petition_copy *out);

/* PETITION_NONE if it has ended, or its session has. */
enum petition_state petition_state(const struct table *table, const struct petition_id *id);

/* For the slot's session or its reaper. It does nothing if there is no petition. */
void petition_end(const struct table *table, uint32_t slot);

/* For the session: what it asks for. The first name is that of the key that it waits for. */
struct petition_draft {
    unsigned mode;
    bool is_try, is_holder;
    uint32_t name_count;
    size_t name_bytes;
    const void *names[PETITION_NAMES_MAX];
    uint16_t lengths[PETITION_NAMES_MAX];
};

/* False if there is no room for the name. */
bool petition_draft_add(struct petition_draft *draft, const void *name, size_t length);

/*
 * For the session, in its wait for the host. *backed, which starts at 0, is how much of the slot's
 * room it has backed. 0 or what table_back returned.
 */
int petition_post(const struct agent *agent, const struct petition_draft *draft, size_t *backed);

/* For the session: how its petition stands, and what holdfast-etcd has written about it. */
enum petition_state petition_own_state(const struct agent *agent);
void petition_own_text(const struct agent *agent, char out[PETITION_TEXT_SIZE]);
void petition_own_blocker(const struct agent *agent, char out[HOST_NAME_SIZE]);

/*
 * For holdfast-etcd: answers a petition that is POSTED, and wakes its session. False if it was not.
 * The text, which may be NULL and is cut to fit, goes in the session's hf_errmsg.
 */
bool petition_answer(const struct table *table, const struct petition_id *id,
                     enum petition_state answer, const char *text);

/* For holdfast-etcd: names the host that is in the way, for listings and messages. */
void petition_set_blocker(const struct table *table, const struct petition_id *id,
                          const char *host);

#endif
