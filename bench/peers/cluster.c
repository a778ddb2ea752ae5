/* The server refuses to run as root, so under root it runs as the user "nobody". */
#include "bench/peers/peers.h"

#ifdef HAVE_LIBPQ

#include "bench/loops/kinds.h"
#include "bench/peers/cluster.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Explicit, so that the PG* variables of the environment do not apply. */
static const char *const keywords[] = {"host", "port", "dbname", "gssencmode", "user", NULL};
#define VALUES(address) ((const char *[]){address, "5432", "postgres", "disable", "bench", NULL})

/*
 * The lock table has room for about the product of the two, and is slower the larger it is, so the
 * server restarts with the size that suits each job.
 */
struct sizing {
    const char *connections, *locks;
};

static const struct sizing
    few_backends = {"--max_connections=20", "--max_locks_per_transaction=256"},
    /* There are as many fast-path slots, so no weak lock overflows into the table. */
    many_partitions = {"--max_connections=20", "--max_locks_per_transaction=2048"},
    million_locks = {"--max_connections=20", "--max_locks_per_transaction=25000"},
    many_backends = {"--max_connections=820", "--max_locks_per_transaction=64"};

static struct {
    struct site *site;
    const struct sizing *sizing;
    char programs[PATH_MAX - 16], server[PATH_MAX], data[TEMPORARY_PATH_SIZE + 8];
} cluster;

static const char *pg_config(void)
{
    const char *chosen = getenv("PG_CONFIG");

    return chosen != NULL && *chosen ? chosen : BENCH_PG_CONFIG;
}

PGconn *cluster_connect(const char *address)
{
    PGconn *connection = PQconnectdbParams(keywords, VALUES(address), false);

    if (PQstatus(connection) != CONNECTION_OK)
        bench_fail("PostgreSQL: %s", PQerrorMessage(connection));
    return connection;
}

void cluster_check(PGconn *connection, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
        bench_fail("PostgreSQL: %s", PQerrorMessage(connection));
    PQclear(result);
}

static bool cluster_answers(const char *address)
{
    return PQpingParams(keywords, VALUES(address), false) == PQPING_OK;
}

static bool give_to_nobody(struct site *site)
{
    const struct passwd *nobody = getpwnam("nobody");

    if (nobody == NULL || chown(site->directory, nobody->pw_uid, nobody->pw_gid)) {
        bench_complain("cannot give PostgreSQL's directory to the user nobody; do not run as root");
        return false;
    }
    site->uid = nobody->pw_uid;
    site->gid = nobody->pw_gid;
    return true;
}

static bool cluster_create(struct site *site)
{
    char initdb[PATH_MAX];

    /* Not in /dev/shm, from which a module may not be allowed to load. */
    if (!site_create(site, "/tmp") || (geteuid() == 0 && !give_to_nobody(site)))
        return false;
    snprintf(initdb, sizeof initdb, "%s/initdb", cluster.programs);
    snprintf(cluster.data, sizeof cluster.data, "%s/data", site->directory);
    return site_run(site,
                    (const char *[]){initdb, "-D", cluster.data, "--username=bench", "--auth=trust",
                                     "--no-sync", "--no-locale", "--encoding=UTF8", NULL});
}

static bool cluster_serve(const struct sizing *sizing)
{
    struct site *site = cluster.site;

    if (sizing == cluster.sizing)
        return true;
    cluster.sizing = sizing;
    site_stop(site);

    /* clang-format off */
    const char *argv[] = {cluster.server, "-D", cluster.data, "-k", site->directory, "-p", "5432",
                          "--listen_addresses=", sizing->connections, sizing->locks,
                          "--shared_buffers=32MB", "--autovacuum=off", "--fsync=off", NULL};
    /* clang-format on */
    return site_serve(site, argv, cluster_answers, site->directory);
}

static bool cluster_prepare(const struct bench_peer *peer, const struct bench_job *job)
{
    (void)peer;
    if (job->loop == LOOP_CROWD || job->loop == LOOP_SERVER || job->loop == LOOP_IO ||
        job->loop == LOOP_SNAPSHOTS)
        return cluster_serve(&many_backends);
    if (job->loop == LOOP_TRANSACTIONS && job->keys > SPIKE_KEYS)
        return cluster_serve(&million_locks);
    return cluster_serve(job->loop == LOOP_PARTITIONS ? &many_partitions : &few_backends);
}

enum bench_start cluster_start(struct bench_peer *peer)
{
    if (cluster.site == NULL) {
        if (!program_says(pg_config(), "--bindir", cluster.programs, sizeof cluster.programs))
            return peer_absent(peer, "set PG_CONFIG to the pg_config of a PostgreSQL server");
        snprintf(cluster.server, sizeof cluster.server, "%s/postgres", cluster.programs);
        if (access(cluster.server, X_OK))
            return peer_absent(peer, "PG_CONFIG names a PostgreSQL without a server");
        program_says(pg_config(), "--version", peer->version, sizeof peer->version);

        /* Either would send libpq to some other server. */
        unsetenv("PGHOSTADDR");
        unsetenv("PGSERVICE");
        cluster.site = &peer->site;
        if (!cluster_create(cluster.site) || !cluster_serve(&few_backends))
            return START_FAILED;
    }
    snprintf(peer->address, sizeof peer->address, "%s", cluster.site->directory);
    peer->prepare = cluster_prepare;
    return START_OK;
}

#endif
