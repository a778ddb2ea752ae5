/* Runs the etcd client's loop until a call has ended, and keeps a copy of what it gave. */
#ifndef TESTS_CLUSTER_ETCD_DRIVER_H
#define TESTS_CLUSTER_ETCD_DRIVER_H

#include "cluster/etcd/list.h"
#include "cluster/etcd/watch.h"
#include "tests/cluster/support/etcd.h"

#include <event2/event.h>

struct record {
    bool has_ended;
    struct etcd_reply reply; /* without its results */
    size_t keys, callbacks;
    /* The first results, keys or events, as "[count]", "key=value" and "-key", each with a space.
     */
    char text[256];
};

struct event_base *driver_base(void);

/* Runs the loop until the condition holds. */
#define RUN_UNTIL(condition)                                       \
    for (int64_t limit_ = now_ms() + WAIT_LIMIT_MS; !(condition);) \
    (now_ms() < limit_ ? driver_turn() : FAIL("gave up waiting until %s", #condition))
void driver_turn(void);

/* The options may be NULL. The endpoints have commas between them. */
struct etcd_client *client_open(const char *endpoints, const struct etcd_options *options);

struct record *commit_start(struct etcd_client *client, struct etcd_txn *txn, enum etcd_lane lane,
                            uint32_t timeout_ms);
struct record *list_start(struct etcd_client *client, const char *prefix);
struct record *watch_start(struct etcd_client *client, const char *prefix, int64_t revision,
                           struct etcd_watch **out);
struct record *ended(struct record *record);

struct etcd_txn *txn_that_puts(const char *key, const char *value);

/* These wait for the end. */
struct record *commit(struct etcd_client *client, struct etcd_txn *txn);
struct record *put(struct etcd_client *client, const char *key, const char *value);

#define ASSERT_DONE(record) record_check(__FILE__, __LINE__, record, ETCD_DONE, ETCD_NO_FAILURE, "")
#define ASSERT_FAILED(record, outcome, failure, remedy) \
    record_check(__FILE__, __LINE__, record, outcome, failure, remedy)
void record_check(const char *file, int line, const struct record *record,
                  enum etcd_outcome outcome, enum etcd_failure failure, const char *part);

#endif
