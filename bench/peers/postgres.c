/*
 * PostgreSQL, twice. For its lock manager, a worker only hands its job to a backend, which runs the
 * loop in postgres_module.c. For advisory locks, the worker runs the loop with prepared statements.
 */
#include "bench/peers/peers.h"

#ifdef HAVE_LIBPQ

#include "bench/loops/all.h"
#include "bench/loops/snapshots.h"
#include "bench/peers/cluster.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>

#define MODULE_PATH BENCH_BUILD_DIR "/bench/postgres_module.so"

/* Runs a query that returns one number. */
static uint64_t ask(PGconn *connection, const char *query)
{
    PGresult *result = PQexec(connection, query);
    uint64_t number = PQntuples(result) ? strtoull(PQgetvalue(result, 0, 0), NULL, 10) : 0;

    cluster_check(connection, result);
    return number;
}

static void run_in_backend(PGconn *connection, const struct bench_worker *worker)
{
    char index[16];

    snprintf(index, sizeof index, "%u", worker->index);
    cluster_check(connection,
                  PQexecParams(connection, "SELECT bench_work($1, $2)", 2, NULL,
                               (const char *[]){worker->arena_path, index}, NULL, NULL, 0));
}

static void postgres_work(const struct bench_worker *worker)
{
    PGconn *connection = cluster_connect(worker->address), *running[RUNNING_MAX];
    uint32_t count = worker->job.loop == LOOP_SNAPSHOTS ? worker->job.keys : 0;

    for (uint32_t i = 0; i < count; i++) {
        running[i] = cluster_connect(worker->address);

        uint64_t xid = ask(running[i], "BEGIN; SELECT txid_current()");
        if (i == 0)
            atomic_store(&worker->arena->argument, xid);
        ask(connection, "SELECT txid_current()");
    }
    run_in_backend(connection, worker);
    for (uint32_t i = 0; i < count; i++)
        PQfinish(running[i]);
    PQfinish(connection);
}

/* Backends outlive their connections for a moment. The next job must not meet them. */
static void await_backends(const struct bench_peer *peer)
{
    int64_t deadline_ns = clock_now_ns() + BENCH_TIMEOUT_NS;
    PGconn *connection = cluster_connect(peer->address);

    while (ask(connection, "SELECT count(*) FROM pg_stat_activity WHERE "
                           "backend_type = 'client backend'") > 1) {
        if (clock_now_ns() > deadline_ns)
            bench_fail("PostgreSQL's backends do not exit");
        bench_sleep_us(10000);
    }
    PQfinish(connection);
}

/* Copies the module to where the server's user can read it, and declares its function. */
static void install_module(const struct bench_peer *peer)
{
    char path[PATH_MAX], query[PATH_MAX + 128];
    ssize_t copied = -1;

    snprintf(path, sizeof path, "%s/module.so", peer->address);

    int from = open(MODULE_PATH, O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    while (from >= 0 && to >= 0 && (copied = sendfile(to, from, NULL, 1 << 20)) > 0)
        continue;
    if (copied < 0 || (peer->site.uid && fchown(to, peer->site.uid, peer->site.gid)) || close(to))
        bench_fail("cannot copy %s: %s", MODULE_PATH, strerror(errno));

    snprintf(query, sizeof query,
             "CREATE FUNCTION bench_work(text, int) RETURNS void LANGUAGE C STRICT AS $f$%s$f$",
             path);

    PGconn *connection = cluster_connect(peer->address);
    ask(connection, query);
    PQfinish(connection);
}

/* Runs a step that may call bench_fail in a child, so that the runner lives to clean up. */
static bool in_child(void (*step)(const struct bench_peer *peer), const struct bench_peer *peer)
{
    pid_t child = bench_fork(SIGKILL);
    int status = -1;

    if (child == 0) {
        step(peer);
        _exit(EXIT_SUCCESS);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool postgres_settle(const struct bench_peer *peer)
{
    return in_child(await_backends, peer);
}

static enum bench_start postgres_start(struct bench_peer *peer)
{
    if (access(MODULE_PATH, R_OK)) {
        return peer_absent(peer, "run \"make bench-programs\" with PG_CONFIG set to the pg_config "
                                 "of PostgreSQL 18, with its server headers");
    }

    enum bench_start start = cluster_start(peer);
    peer->work = postgres_work;
    peer->settle = postgres_settle;
    return start == START_OK && !in_child(install_module, peer) ? START_FAILED : start;
}

struct advisory {
    PGconn *connection;
    bool prepared[2][2];
};

static void *advisory_open(const struct bench_worker *worker)
{
    struct advisory *client = calloc(1, sizeof *client);

    if (client == NULL)
        bench_fail("out of memory");
    client->connection = cluster_connect(worker->address);
    return client;
}

static void advisory_close(void *client)
{
    PQfinish(((struct advisory *)client)->connection);
    free(client);
}

static void advisory_call(struct advisory *client, bool lock, struct lock_key key, bool exclusive)
{
    static const char *const functions[2][2] = {
        {"pg_advisory_unlock_shared", "pg_advisory_unlock"},
        {"pg_advisory_lock_shared", "pg_advisory_lock"},
    };
    const char *function = functions[lock][exclusive];
    PGconn *connection = client->connection;
    uint64_t id = htobe64(key.words[0]);
    char query[64];

    if (!client->prepared[lock][exclusive]) {
        snprintf(query, sizeof query, "SELECT %s($1::int8)", function);
        cluster_check(connection, PQprepare(connection, function, query, 1, NULL));
        client->prepared[lock][exclusive] = true;
    }
    cluster_check(connection, PQexecPrepared(connection, function, 1, (const char *[]){(char *)&id},
                                             (int[]){sizeof id}, (int[]){1}, 1));
}

static void advisory_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    advisory_call(client, true, key, mode == LOCK_EXCLUSIVE);
}

static void advisory_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    advisory_call(client, false, key, mode == LOCK_EXCLUSIVE);
}

static void advisory_work(const struct bench_worker *worker)
{
    static const struct locker locker = {
        advisory_open, advisory_close, plain_key, advisory_lock, advisory_unlock, NULL, NULL,
    };

    loop_any_client(&locker, worker);
}

static enum bench_start advisory_start(struct bench_peer *peer)
{
    peer->work = advisory_work;
    peer->settle = postgres_settle;
    return cluster_start(peer);
}

#else

static enum bench_start postgres_start(struct bench_peer *peer)
{
    return peer_absent(peer, "install libpq's headers and run configure again");
}

#define advisory_start postgres_start

#endif

struct bench_peer postgres_peer = {"postgres", "PostgreSQL", .start = postgres_start};
struct bench_peer advisory_peer = {"advisory", "advisory locks", .start = advisory_start};
