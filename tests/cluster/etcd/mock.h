/* An HTTP server on loopback that says what it is told to. It runs in the driver's loop. */
#ifndef TESTS_CLUSTER_ETCD_MOCK_H
#define TESTS_CLUSTER_ETCD_MOCK_H

#include "tests/cluster/etcd/driver.h"

#define MOCK_SILENCE ""
#define MOCK_HANG_UP "hang up"

/* Pieces of JSON for mock_reply, which turns each ' into ". */
#define HEADER "'header':{'cluster_id':'18446744073709551615','revision':'9'}"
#define PUT_DONE "{" HEADER ",'succeeded':true,'responses':[{'response_put':{}}]}"
#define WATCH_CREATED "{'result':{" HEADER ",'created':true}}\n"

struct mock {
    const char *url;
    const char *const *replies;
    size_t connection_count, request_count;
    const char *last_request;
};

/* Gives each request the next of the replies, and all further ones the last. */
#define MOCK(...) mock_start(ARGS(__VA_ARGS__))
struct mock *mock_start(const char *const *replies);

const char *mock_reply(int status, const char *body);

/* The start of a reply that never ends. */
const char *mock_stream(const char *body);

#endif
