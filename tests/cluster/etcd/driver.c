#include "tests/cluster/etcd/driver.h"

#include "cluster/config/endpoints.h"

#include <signal.h>
#include <stdio.h>

struct event_base *driver_base(void)
{
    static struct event_base *base;

    if (base == NULL) {
        signal(SIGPIPE, SIG_IGN);
        base = event_base_new();
    }
    REQUIRE(base != NULL);
    return base;
}

static void on_nothing(evutil_socket_t fd, short events, void *argument)
{
    (void)fd, (void)events, (void)argument;
}

void driver_turn(void)
{
    static struct event *timer;

    if (timer == NULL)
        timer = evtimer_new(driver_base(), on_nothing, NULL);
    REQUIRE(timer != NULL && evtimer_add(timer, &(struct timeval){.tv_usec = 20000}) == 0);
    REQUIRE(event_base_loop(driver_base(), EVLOOP_ONCE) == 0);
}

struct etcd_client *client_open(const char *endpoints, const struct etcd_options *options)
{
    /* Where a leak checker finds them. */
    static struct etcd_client *volatile clients[16];
    static size_t count;
    struct etcd_options *copy = scratch_alloc(sizeof *copy);
    struct problem problem;

    if (options != NULL)
        *copy = *options;
    REQUIRE(count < COUNT_OF(clients) && endpoints_parse(copy, endpoints, &problem));
    clients[count] = etcd_client_new(driver_base(), copy, &problem);
    REQUIRE(clients[count] != NULL);
    return clients[count++];
}

#define NOTE(record, ...)                             \
    snprintf((record)->text + strlen((record)->text), \
             sizeof(record)->text - strlen((record)->text), __VA_ARGS__)

static void on_keys(const struct etcd_kv *kvs, size_t count, void *argument)
{
    struct record *record = argument;

    for (size_t i = 0; i < count; i++)
        NOTE(record, "%s=%.20s ", kvs[i].key.data, kvs[i].value.data);
    record->keys += count;
    record->callbacks++;
}

static void on_events(const struct etcd_event *events, size_t count, void *argument)
{
    struct record *record = argument;

    for (size_t i = 0; i < count; i++) {
        if (events[i].is_delete)
            NOTE(record, "-%s ", events[i].kv.key.data);
        else
            NOTE(record, "%s=%.20s ", events[i].kv.key.data, events[i].kv.value.data);
    }
    record->keys += count;
    record->callbacks++;
}

static void on_end(const struct etcd_reply *reply, void *argument)
{
    struct record *record = argument;

    REQUIRE(!record->has_ended);
    record->has_ended = true;
    record->reply = *reply;
    record->reply.problem = scratch_printf("%s", reply->problem);
    record->reply.results = NULL;
    for (size_t i = 0; i < reply->result_count; i++) {
        NOTE(record, "[%d%s] ", (int)reply->results[i].count, reply->results[i].more ? "+" : "");
        on_keys(reply->results[i].kvs, reply->results[i].kv_count, record);
    }
}

struct record *commit_start(struct etcd_client *client, struct etcd_txn *txn, enum etcd_lane lane,
                            uint32_t timeout_ms)
{
    struct record *record = scratch_alloc(sizeof *record);

    REQUIRE(etcd_commit(client, txn, lane, timeout_ms, on_end, record) != NULL);
    REQUIRE(!record->has_ended);
    return record;
}

struct record *list_start(struct etcd_client *client, const char *prefix)
{
    struct record *record = scratch_alloc(sizeof *record);

    REQUIRE(etcd_list(client, etcd_text(prefix), WAIT_LIMIT_MS,
                      &(struct etcd_list_handler){on_keys, on_end, record}) != NULL);
    return record;
}

struct record *watch_start(struct etcd_client *client, const char *prefix, int64_t revision,
                           struct etcd_watch **out)
{
    struct record *record = scratch_alloc(sizeof *record);
    struct etcd_watch *watch = etcd_watch(client, etcd_text(prefix), revision, WAIT_LIMIT_MS,
                                          &(struct etcd_watch_handler){on_events, on_end, record});

    REQUIRE(watch != NULL);
    if (out != NULL)
        *out = watch;
    return record;
}

struct record *ended(struct record *record)
{
    RUN_UNTIL(record->has_ended);
    return record;
}

struct etcd_txn *txn_that_puts(const char *key, const char *value)
{
    struct etcd_txn *txn = etcd_txn_new();

    etcd_txn_put(txn, etcd_text(key), etcd_text(value));
    return txn;
}

struct record *commit(struct etcd_client *client, struct etcd_txn *txn)
{
    return ended(commit_start(client, txn, ETCD_ORDINARY, WAIT_LIMIT_MS));
}

struct record *put(struct etcd_client *client, const char *key, const char *value)
{
    return commit(client, txn_that_puts(key, value));
}

void record_check(const char *file, int line, const struct record *record,
                  enum etcd_outcome outcome, enum etcd_failure failure, const char *part)
{
    const struct etcd_reply *reply = &record->reply;

    if (!record->has_ended || reply->outcome != outcome || reply->failure != failure)
        test_fail(file, line, "outcome %d and failure %d, not %d and %d: %s", reply->outcome,
                  reply->failure, outcome, failure, record->has_ended ? reply->problem : "no end");
    test_contains(file, line, reply->problem, part);
    for (const char *at = reply->problem; *at != '\0'; at++)
        REQUIRE((unsigned char)*at >= ' ');
}
