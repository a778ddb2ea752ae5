/*
 * Redis on a unix socket, without persistence: SET NX takes a key and DEL releases it. It has no
 * shared mode and no queue, so every lock is exclusive and a refused client tries again.
 */
#include "bench/peers/peers.h"

#ifdef HAVE_HIREDIS

#include "bench/loops/all.h"

#include <hiredis.h>
#include <string.h>

enum {
    BACKOFF_LEAST_US = 50,
    BACKOFF_MOST_US = 20000,
};

static void *redis_open(const struct bench_worker *worker)
{
    redisContext *context = redisConnectUnix(worker->address);

    if (context == NULL || context->err)
        bench_fail("Redis: %s", context != NULL ? context->errstr : "out of memory");
    /* Until it has answered, the connection is only in the server's backlog. */
    freeReplyObject(redisCommand(context, "PING"));
    return context;
}

static void redis_close(void *client)
{
    redisFree(client);
}

/* Sends a command whose one placeholder is the key. False if the answer is nil. */
static bool command(redisContext *context, const char *format, struct lock_key key)
{
    redisReply *reply =
        key.words[1] == KEY_NAME
            ? redisCommand(context, format, (void *)(uintptr_t)key.words[0], (size_t)NAME_BYTES)
            : redisCommand(context, format, key.words, sizeof key.words[0]);

    if (reply == NULL || reply->type == REDIS_REPLY_ERROR)
        bench_fail("Redis: %s", reply != NULL ? reply->str : context->errstr);

    bool done = reply->type != REDIS_REPLY_NIL;
    freeReplyObject(reply);
    return done;
}

static void redis_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    for (long pause_us = BACKOFF_LEAST_US; !command(client, "SET %b 1 NX EX 60", key);) {
        bench_sleep_us(pause_us);
        pause_us = 2 * pause_us < BACKOFF_MOST_US ? 2 * pause_us : BACKOFF_MOST_US;
    }
}

static void redis_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    command(client, "DEL %b", key);
}

static void redis_work(const struct bench_worker *worker)
{
    static const struct locker locker = {
        redis_open, redis_close, plain_key, redis_lock, redis_unlock, NULL, NULL,
    };

    loop_any_client(&locker, worker);
}

static bool redis_answers(const char *address)
{
    redisContext *context = redisConnectUnix(address);
    bool connected = context != NULL && !context->err;

    redisFree(context);
    return connected;
}

static enum bench_start redis_start(struct bench_peer *peer)
{
    char line[256];

    if (!program_says("redis-server", "--version", line, sizeof line))
        return peer_absent(peer, "install redis-server");

    const char *number = strstr(line, "v=") != NULL ? strstr(line, "v=") + 2 : "";
    snprintf(peer->version, sizeof peer->version, "Redis %.*s", (int)strcspn(number, " "), number);
    peer->work = redis_work;
    if (!site_create(&peer->site, NULL))
        return START_FAILED;
    snprintf(peer->address, sizeof peer->address, "%s/socket", peer->site.directory);

    /* clang-format off */
    const char *argv[] = {"redis-server", "--port", "0", "--unixsocket", peer->address,
                          "--tcp-backlog", "1024", "--dir", peer->site.directory, "--save", "",
                          NULL};
    /* clang-format on */
    return site_serve(&peer->site, argv, redis_answers, peer->address) ? START_OK : START_FAILED;
}

#else

static enum bench_start redis_start(struct bench_peer *peer)
{
    return peer_absent(peer, "install hiredis's headers and run configure again");
}

#endif

struct bench_peer redis_peer = {"redis", "Redis", .start = redis_start};
