/* Where calls go and when, and what is known of them after a failure. */
#include "tests/cluster/etcd/mock.h"

#include <stdlib.h>

static const char *both(const char *first, const char *second)
{
    return scratch_printf("%s,%s", first, second);
}

static struct record *put_start(struct etcd_client *client, enum etcd_lane lane, uint32_t ms)
{
    return commit_start(client, txn_that_puts("k", "v"), lane, ms);
}

TEST(calls_share_a_connection_ask_for_a_leader_and_ignore_proxies)
{
    struct mock *mock = MOCK(mock_reply(200, PUT_DONE)), *proxy = MOCK(MOCK_HANG_UP);
    struct etcd_client *client = client_open(mock->url, NULL);

    REQUIRE(setenv("http_proxy", proxy->url, 1) == 0 && setenv("ALL_PROXY", proxy->url, 1) == 0);
    REQUIRE(unsetenv("no_proxy") == 0 && unsetenv("NO_PROXY") == 0);
    for (int i = 0; i < 3; i++)
        ASSERT_DONE(put(client, "k", "v"));
    REQUIRE(mock->connection_count == 1 && proxy->connection_count == 0);
    REQUIRE(etcd_client_cluster_id(client) == UINT64_MAX);
    ASSERT_CONTAINS(mock->last_request, "\r\nGrpc-Metadata-Hasleader: true\r\n");
}

TEST(a_call_that_was_not_applied_goes_to_the_next_endpoint)
{
    struct mock *no_gateway = MOCK(mock_reply(404, "")), *good = MOCK(mock_reply(200, PUT_DONE));
    const char *closed = scratch_printf("http://127.0.0.1:%d", port_reserve());
    struct etcd_client *client = client_open(both(both(closed, no_gateway->url), good->url), NULL);

    ASSERT_DONE(put(client, "k", "v"));
    ASSERT_DONE(put(client, "k", "v"));
    REQUIRE(no_gateway->request_count == 1 && good->request_count == 2);
    REQUIRE(etcd_client_stats(client)->failovers == 2);

    client = client_open(both(closed, no_gateway->url), NULL);
    ASSERT_FAILED(put(client, "k", "v"), ETCD_REFUSED, ETCD_MISCONFIGURED, "gateway");
    REQUIRE(no_gateway->request_count == 2);
}

TEST(a_call_whose_reused_connection_closes_is_not_sent_again)
{
    const char *done = mock_reply(200, PUT_DONE);
    struct mock *mock = MOCK(done, MOCK_HANG_UP, done), *other = MOCK(done);
    struct etcd_client *client = client_open(both(mock->url, other->url), NULL);

    ASSERT_DONE(put(client, "k", "v"));
    ASSERT_FAILED(put(client, "k", "v"), ETCD_UNKNOWN, ETCD_UNREACHABLE, "closed the connection");
    ASSERT_DONE(put(client, "k", "v"));
    REQUIRE(mock->request_count == 2 && other->request_count == 1);
}

TEST(a_silent_member_is_left_and_its_watch_broken)
{
    struct mock *silent = MOCK(mock_stream(WATCH_CREATED), MOCK_SILENCE);
    struct mock *good = MOCK(mock_reply(200, PUT_DONE));
    struct etcd_client *client = client_open(both(silent->url, good->url), NULL);
    struct record *watch = watch_start(client, "k", 1, NULL), *call;

    RUN_UNTIL(etcd_client_cluster_id(client) != 0);
    call = put_start(client, ETCD_URGENT, 1000);
    ASSERT_FAILED(ended(call), ETCD_UNKNOWN, ETCD_UNREACHABLE, "did not answer in time");
    ASSERT_FAILED(ended(watch), ETCD_REFUSED, ETCD_UNREACHABLE, "watch was ended");
    ASSERT_DONE(put(client, "k", "v"));
    REQUIRE(silent->request_count == 2 && good->request_count == 1);
}

/* As when a firewall has forgotten them: each would cost a heartbeat its whole time. */
TEST(after_a_silence_the_older_connections_are_not_used)
{
    const char *done = mock_reply(200, PUT_DONE);
    struct mock *mock = MOCK(done, done, done, MOCK_SILENCE, done);
    struct etcd_client *client = client_open(mock->url, NULL);
    struct record *calls[3];

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i] = put_start(client, ETCD_ORDINARY, WAIT_LIMIT_MS);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ASSERT_DONE(ended(calls[i]));
    ASSERT_FAILED(ended(put_start(client, ETCD_URGENT, 2100)), ETCD_UNKNOWN, ETCD_UNREACHABLE,
                  "did not answer in time");
    ck_assert_uint_eq(mock->connection_count, COUNT_OF(calls));
    ASSERT_DONE(put(client, "k", "v"));
    ck_assert_uint_eq(mock->connection_count, COUNT_OF(calls) + 1);
}

TEST(an_answer_from_another_cluster_is_a_failure)
{
    struct mock *mock = MOCK(mock_reply(200, PUT_DONE), MOCK_HANG_UP, mock_reply(200, PUT_DONE));
    struct mock *stranger =
        MOCK(mock_reply(200, "{'header':{'cluster_id':'10','revision':'9'},"
                             "'succeeded':true,'responses':[{'response_put':{}}]}"));
    struct etcd_client *client = client_open(both(mock->url, stranger->url), NULL);

    ASSERT_DONE(put(client, "k", "v"));
    ASSERT_FAILED(put(client, "k", "v"), ETCD_UNKNOWN, ETCD_UNREACHABLE, "");
    ASSERT_FAILED(put(client, "k", "v"), ETCD_UNKNOWN, ETCD_OTHER_CLUSTER,
                  "belongs to cluster a, not ffffffffffffffff");
    ASSERT_DONE(put(client, "k", "v"));
}

TEST(a_heartbeat_passes_a_full_queue)
{
    struct mock *mock = MOCK(MOCK_SILENCE);
    struct etcd_client *client = client_open(mock->url, NULL);
    struct record *last = NULL;

    for (int i = 0; i < ETCD_RUNNING_MAX; i++)
        put_start(client, ETCD_ORDINARY, WAIT_LIMIT_MS);
    RUN_UNTIL(mock->request_count == ETCD_RUNNING_MAX);
    ASSERT_FAILED(ended(put_start(client, ETCD_ORDINARY, 1)), ETCD_REFUSED, ETCD_UNREACHABLE,
                  "earlier calls");
    for (int i = 0; i < ETCD_WAITING_MAX; i++)
        last = put_start(client, ETCD_ORDINARY, WAIT_LIMIT_MS);
    ASSERT_FAILED(put(client, "k", "v"), ETCD_REFUSED, ETCD_OVERLOADED, "too many calls");

    mock->replies = ARGS(mock_reply(200, PUT_DONE), MOCK_SILENCE);
    ASSERT_DONE(ended(put_start(client, ETCD_URGENT, WAIT_LIMIT_MS)));
    REQUIRE(mock->request_count == ETCD_RUNNING_MAX + 1 && !last->has_ended);

    for (int i = 0; i < ETCD_URGENT_MAX; i++)
        last = put_start(client, ETCD_URGENT, WAIT_LIMIT_MS);
    ASSERT_FAILED(ended(put_start(client, ETCD_URGENT, WAIT_LIMIT_MS)), ETCD_REFUSED,
                  ETCD_OVERLOADED, "too many calls");
    REQUIRE(!last->has_ended);
    etcd_client_free(client);
}

TEST(canceling_a_call_makes_room_for_the_next)
{
    struct mock *mock = MOCK(MOCK_SILENCE);
    struct etcd_client *client = client_open(mock->url, NULL);
    struct etcd_call *call = NULL;
    struct record *next;

    for (int i = 0; i < ETCD_RUNNING_MAX; i++)
        call =
            etcd_commit(client, txn_that_puts("k", "v"), ETCD_ORDINARY, WAIT_LIMIT_MS, NULL, NULL);
    next = put_start(client, ETCD_ORDINARY, WAIT_LIMIT_MS);
    RUN_UNTIL(mock->request_count == ETCD_RUNNING_MAX);
    mock->replies = ARGS(mock_reply(200, PUT_DONE));
    etcd_call_cancel(call);
    ASSERT_DONE(ended(next));
}
