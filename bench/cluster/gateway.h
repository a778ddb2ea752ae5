/* A plain, blocking client of etcd's JSON gateway. Any failure ends the process. */
#ifndef BENCH_CLUSTER_GATEWAY_H
#define BENCH_CLUSTER_GATEWAY_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

struct base64 {
    char text[128];
};

/* Of a text of less than 96 bytes. */
struct base64 base64_of(const char *text);

/* The member at a JSON pointer. etcd leaves out what is empty: then these give NULL and 0. */
const char *text_at(json_object *object, const char *pointer);
int64_t number_at(json_object *object, const char *pointer);

/* Whether an etcd serves there. */
bool gateway_answers(const char *url);

/* It keeps one connection for calls, and one for its watch. */
struct gateway *gateway_open(const char *url);
void gateway_close(struct gateway *gateway);

/* Posts a request to /v3/PATH. The answer lasts until the next call. */
json_object *gateway_call(struct gateway *gateway, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Replaces the watch with one of that key's deletions, and waits until etcd has made it. */
void gateway_watch(struct gateway *gateway, const char *key_base64);

/* Waits until the watched key is deleted at a later revision. */
void gateway_await_deletion(struct gateway *gateway, int64_t revision);

#endif
