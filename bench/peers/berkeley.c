/* Berkeley DB's lock subsystem alone, in an environment that is made to measure for each job. */
#include "bench/peers/peers.h"

#ifdef HAVE_BERKELEY_DB

#include "bench/loops/all.h"

#include <db.h>
#include <stdlib.h>
#include <string.h>

enum {
    HANDLES_MAX = 2 /* no loop holds more outside a transaction */
};

struct client {
    DB_ENV *environment;
    uint32_t locker;
    bool in_transaction;
    unsigned held;
    DB_LOCK handles[HANDLES_MAX + 1];
};

static inline void check(int error)
{
    if (error)
        bench_fail("Berkeley DB: %s", db_strerror(error));
}

static void *berkeley_open(const struct bench_worker *worker)
{
    struct client *client = calloc(1, sizeof *client);

    if (client == NULL)
        bench_fail("out of memory");
    check(db_env_create(&client->environment, 0));
    check(client->environment->open(client->environment, worker->address, DB_INIT_LOCK, 0));
    check(client->environment->lock_id(client->environment, &client->locker));
    return client;
}

static void berkeley_close(void *opaque)
{
    struct client *client = opaque;

    check(client->environment->lock_id_free(client->environment, client->locker));
    check(client->environment->close(client->environment, 0));
    free(client);
}

static inline int request(struct client *client, struct lock_key key, enum lock_mode mode)
{
    DBT object = {.data = key.words, .size = sizeof key.words[0]};

    if (key.words[1] == KEY_NAME)
        object = (DBT){.data = (void *)(uintptr_t)key.words[0], .size = NAME_BYTES};

    int error = client->environment->lock_get(client->environment, client->locker, 0, &object,
                                              mode == LOCK_EXCLUSIVE ? DB_LOCK_WRITE : DB_LOCK_READ,
                                              &client->handles[client->held]);
    client->held += !error && !client->in_transaction;
    return error;
}

static inline void berkeley_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    check(request(client, key, mode));
}

static inline void berkeley_unlock(void *opaque, struct lock_key key, enum lock_mode mode)
{
    struct client *client = opaque;

    (void)key, (void)mode;
    check(client->environment->lock_put(client->environment, &client->handles[--client->held]));
}

static inline void berkeley_begin(void *client)
{
    ((struct client *)client)->in_transaction = true;
}

static inline void berkeley_commit(void *opaque)
{
    struct client *client = opaque;
    DB_LOCKREQ all = {.op = DB_LOCK_PUT_ALL};

    check(client->environment->lock_vec(client->environment, client->locker, 0, &all, 1, NULL));
    client->in_transaction = false;
}

static bool lock_unless_victim(void *client, struct lock_key key)
{
    int error = request(client, key, LOCK_EXCLUSIVE);

    if (error != DB_LOCK_DEADLOCK)
        check(error);
    return !error;
}

static const struct locker berkeley_locker = {
    berkeley_open,   berkeley_close, plain_key,       berkeley_lock,
    berkeley_unlock, berkeley_begin, berkeley_commit,
};

static LOOP_HOST void berkeley_work(const struct bench_worker *worker)
{
    if (worker->job.loop == LOOP_DEADLOCK) {
        void *client = berkeley_open(worker);

        loop_deadlock(&berkeley_locker, client, worker, lock_unless_victim);
        berkeley_close(client);
    } else {
        loop_any_client(&berkeley_locker, worker);
    }
}

static int create_environment(DB_ENV *environment, const char *home, const struct bench_job *job)
{
    /* Each partition has its own free lists, and runs slowly once it must borrow. */
    uint32_t room = 2 * (job->keys > SPIKE_KEYS ? job->keys : SPIKE_KEYS);
    int error = environment->set_memory_init(environment, DB_MEM_LOCK, room);

    if (!error)
        error = environment->set_memory_init(environment, DB_MEM_LOCKOBJECT, room);
    if (!error)
        error = environment->set_memory_init(environment, DB_MEM_LOCKER, 2 * BENCH_PROCESSES_MAX);
    if (!error)
        error = environment->set_lk_tablesize(environment, room);
    /* Its detector runs whenever anyone blocks, which would slow the other workloads. */
    if (!error && job->loop == LOOP_DEADLOCK)
        error = environment->set_lk_detect(environment, DB_LOCK_YOUNGEST);
    return error ? error : environment->open(environment, home, DB_CREATE | DB_INIT_LOCK, 0600);
}

static bool berkeley_prepare(const struct bench_peer *peer, const struct bench_job *job)
{
    DB_ENV *environment;
    int error = db_env_create(&environment, 0);

    if (!error)
        error = environment->remove(environment, peer->address, DB_FORCE);
    if (!error)
        error = db_env_create(&environment, 0);
    if (!error) {
        error = create_environment(environment, peer->address, job);
        environment->close(environment, 0);
    }
    if (error)
        bench_complain("Berkeley DB: %s", db_strerror(error));
    return !error;
}

static enum bench_start berkeley_start(struct bench_peer *peer)
{
    int major, minor, patch;

    db_version(&major, &minor, &patch);
    snprintf(peer->version, sizeof peer->version, "Berkeley DB %d.%d.%d", major, minor, patch);
    peer->prepare = berkeley_prepare;
    peer->work = berkeley_work;
    return directory_start(peer);
}

#else

static enum bench_start berkeley_start(struct bench_peer *peer)
{
    return peer_absent(peer, "install Berkeley DB 5.3's headers and run configure again");
}

#endif

struct bench_peer berkeley_peer = {"berkeley", "Berkeley DB", .start = berkeley_start};
