#include "bench/cluster/mutex.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define RANGE "\"key\":\"%s\",\"range_end\":\"%s\",\"limit\":1,\"sort_target\":\"CREATE\""

struct queue {
    struct base64 begin, end;
};

void mutex_open(struct mutex_client *client, const char *url)
{
    *client = (struct mutex_client){.gateway = gateway_open(url)};
    /* It outlasts the benchmark, so the peer is not charged for keepalives. */
    client->lease = number_at(gateway_call(client->gateway, "lease/grant", "{\"TTL\":600}"), "/ID");
}

void mutex_close(struct mutex_client *client)
{
    gateway_close(client->gateway);
}

static struct base64 key_of(const char *name, const char *suffix)
{
    char key[96];

    snprintf(key, sizeof key, "%s%s", name, suffix);
    return base64_of(key);
}

/*
 * Go's client makes a watch for each wait. This one keeps it while the same contender is ahead, as
 * is usual, which saves a connection and the delay of a watch that starts in the past.
 */
static void await_turn(struct mutex_client *client, const struct queue *queue, int64_t revision)
{
    for (;;) {
        json_object *answer = gateway_call(client->gateway, "kv/range",
                                           "{" RANGE ",\"sort_order\":\"DESCEND\","
                                           "\"max_create_revision\":%" PRId64 "}",
                                           queue->begin.text, queue->end.text, revision - 1);
        const char *ahead = text_at(answer, "/kvs/0/key");

        if (ahead == NULL)
            return;
        if (strcmp(ahead, client->watched.text) == 0) {
            gateway_await_deletion(client->gateway, number_at(answer, "/header/revision"));
        } else {
            snprintf(client->watched.text, sizeof client->watched.text, "%s", ahead);
            gateway_watch(client->gateway, ahead);
        }
    }
}

void mutex_lock(struct mutex_client *client, const char *name)
{
    const struct queue queue = {key_of(name, "/"), key_of(name, "0")};
    char suffix[24];

    snprintf(suffix, sizeof suffix, "/%" PRIx64, (uint64_t)client->lease);
    client->own = key_of(name, suffix);

    json_object *answer = gateway_call(
        client->gateway, "kv/txn",
        "{\"compare\":[{\"key\":\"%s\",\"target\":\"CREATE\",\"create_revision\":0}],"
        "\"success\":[{\"request_put\":{\"key\":\"%s\",\"lease\":\"%" PRId64 "\"}},"
        "{\"request_range\":{" RANGE ",\"sort_order\":\"ASCEND\"}}]}",
        client->own.text, client->own.text, client->lease, queue.begin.text, queue.end.text);
    int64_t revision = number_at(answer, "/header/revision");

    if (number_at(answer, "/responses/1/response_range/kvs/0/create_revision") != revision)
        await_turn(client, &queue, revision);
}

void mutex_unlock(struct mutex_client *client)
{
    gateway_call(client->gateway, "kv/deleterange", "{\"key\":\"%s\"}", client->own.text);
}
