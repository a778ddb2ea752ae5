/* Transactions, listings and watches against a real etcd. */
#include "tests/cluster/etcd/driver.h"

static char *repeated(char letter, size_t count)
{
    return memset(scratch_alloc(count + 1), letter, count);
}

static struct etcd_txn *txn_that_claims(enum etcd_field field, int64_t revision, const char *value)
{
    struct etcd_txn *txn = txn_that_puts("/a/1", value);

    etcd_txn_if(txn, etcd_text("/a/1"), field, revision);
    etcd_txn_get(txn, etcd_text("/a/"), ETCD_PREFIX, 0);
    return txn;
}

TEST(a_transaction_is_done_only_if_its_conditions_hold)
{
    struct etcd_client *client = client_open(etcd_start()->url, NULL);
    struct record *first, *record;
    struct etcd_txn *txn;

    ASSERT_DONE(put(client, "/a0", "just outside"));
    ASSERT_DONE(put(client, "/a/2", ""));
    first = commit(client, txn_that_claims(ETCD_CREATE_REVISION, 0, "x"));
    ASSERT_DONE(first);
    REQUIRE(first->reply.succeeded && first->reply.cluster_id == etcd_client_cluster_id(client));
    ck_assert_str_eq(first->text, "[0] [2] /a/1=x /a/2= ");

    record = commit(client, txn_that_claims(ETCD_CREATE_REVISION, 0, "y"));
    ASSERT_DONE(record);
    REQUIRE(!record->reply.succeeded && record->reply.revision == first->reply.revision);
    ck_assert_str_eq(record->text, "");

    int64_t created = first->reply.revision;
    REQUIRE(commit(client, txn_that_claims(ETCD_MOD_REVISION, created, "y"))->reply.succeeded);
    REQUIRE(!commit(client, txn_that_claims(ETCD_MOD_REVISION, created, "z"))->reply.succeeded);
    REQUIRE(commit(client, txn_that_claims(ETCD_CREATE_REVISION, created, "yz"))->reply.succeeded);

    txn = etcd_txn_new();
    etcd_txn_get(txn, etcd_text("/a/"), ETCD_PREFIX, 1);
    etcd_txn_delete(txn, etcd_text("/a/2"));
    etcd_txn_delete(txn, etcd_text("/a"));
    ck_assert_str_eq(commit(client, txn)->text, "[2+] /a/1=yz [1] [0] ");

    ASSERT_DONE(put(client, "b\xff\xff\"", "\xff\n"));
    ASSERT_DONE(put(client, "c", ""));
    ck_assert_str_eq(ended(list_start(client, "b\xff"))->text, "b\xff\xff\"=\xff\n ");
}

static struct etcd_txn *txn_of_many(size_t first, size_t count)
{
    struct etcd_txn *txn = etcd_txn_new();

    for (size_t i = first; i < first + count; i++)
        etcd_txn_put(txn, etcd_text(scratch_printf("/k/%zu", i)), etcd_text("v"));
    return txn;
}

TEST(a_transaction_may_reach_its_limits_but_not_pass_them)
{
    struct etcd_client *client = client_open(etcd_start()->url, NULL);

    ASSERT_DONE(commit(client, txn_of_many(0, ETCD_TXN_OPS_MAX)));
    ASSERT_FAILED(commit(client, txn_of_many(0, ETCD_TXN_OPS_MAX + 1)), ETCD_REFUSED,
                  ETCD_OVERLOADED, "128 operations");
    ASSERT_DONE(put(client, "k", repeated('v', ETCD_TXN_BYTES_MAX - 1)));
    ASSERT_FAILED(put(client, "k", repeated('v', ETCD_TXN_BYTES_MAX)), ETCD_REFUSED,
                  ETCD_OVERLOADED, "1 MiB");
    ASSERT_FAILED(commit(client, NULL), ETCD_REFUSED, ETCD_OVERLOADED, "out of memory");
}

TEST(a_listing_shows_one_revision_over_all_its_pages)
{
    enum {
        KEYS = ETCD_PAGE_KEYS + ETCD_TXN_OPS_MAX
    };
    struct etcd_server *etcd = etcd_start();
    struct etcd_client *client = client_open(etcd->url, NULL);
    struct record *listing;
    int64_t revision = 0;

    for (size_t i = 0; i < KEYS; i += ETCD_TXN_OPS_MAX)
        revision = commit(client, txn_of_many(i, ETCD_TXN_OPS_MAX))->reply.revision;
    listing = list_start(client, "/k/");
    /* The request for the next page leaves only in the loop's next turn. */
    RUN_UNTIL(listing->callbacks > 0);
    ETCDCTL(etcd, "del", "--prefix", "/k/");
    ASSERT_DONE(ended(listing));
    REQUIRE(listing->keys == KEYS && listing->callbacks == 2);
    REQUIRE(listing->reply.revision == revision);

    listing = ended(list_start(client, "/k/"));
    ASSERT_DONE(listing);
    REQUIRE(listing->callbacks == 0 && listing->reply.revision == revision + 1);
}

TEST(a_watch_gives_each_change_until_it_is_canceled_or_breaks)
{
    struct etcd_server *etcd = etcd_start();
    struct etcd_client *client = client_open(etcd->url, NULL);
    int64_t revision = put(client, "/w/early", "")->reply.revision;
    struct record *first, *second;
    struct etcd_watch *watch;

    ASSERT_DONE(put(client, "/w/a", "1"));
    first = watch_start(client, "/w/", revision + 1, &watch);
    second = watch_start(client, "/w/", revision + 1, NULL);
    ASSERT_DONE(put(client, "/x", "2"));
    ETCDCTL(etcd, "del", "--prefix", "/w/");
    RUN_UNTIL(first->keys == 3);
    ck_assert_str_eq(first->text, "/w/a=1 -/w/a -/w/early ");

    etcd_watch_cancel(watch);
    revision = put(client, "/w/b", "3")->reply.revision;
    RUN_UNTIL(second->keys == 4);

    ETCDCTL(etcd, "compact", scratch_printf("%d", (int)revision));
    ASSERT_FAILED(ended(watch_start(client, "/w/", 2, NULL)), ETCD_REFUSED, ETCD_COMPACTED,
                  "--auto-compaction-retention");
    etcd_kill(etcd);
    ASSERT_FAILED(ended(second), ETCD_UNKNOWN, ETCD_UNREACHABLE, "closed the connection");
    REQUIRE(first->keys == 3 && !first->has_ended);
}

TEST(a_full_etcd_is_named_and_still_deletes)
{
    struct etcd_server *etcd = etcd_new("http");
    struct etcd_client *client = client_open(etcd->url, NULL);
    struct etcd_txn *txn = etcd_txn_new();

    etcd_add_args(etcd, ARGS("--quota-backend-bytes", "200000"));
    etcd_launch(etcd);
    ASSERT_DONE(put(client, "a", "1"));
    ASSERT_FAILED(put(client, "b", repeated('v', 200000)), ETCD_UNKNOWN, ETCD_FULL,
                  "etcdctl alarm disarm");
    etcd_txn_delete(txn, etcd_text("a"));
    ck_assert_str_eq(commit(client, txn)->text, "[1] ");
}

TEST(a_wrong_port_or_scheme_or_a_gateway_that_is_off_is_named)
{
    struct etcd_server *etcd = etcd_new("http");
    struct etcd_client *client = client_open(etcd->url, NULL);

    ASSERT_FAILED(put(client, "a", "1"), ETCD_REFUSED, ETCD_UNREACHABLE,
                  "(Connection refused); check that it is running");
    etcd_add_args(etcd, ARGS("--enable-grpc-gateway=false"));
    etcd_launch(etcd);
    ASSERT_FAILED(put(client, "a", "1"), ETCD_REFUSED, ETCD_MISCONFIGURED, "enable-grpc-gateway");
    ASSERT_FAILED(ended(watch_start(client, "a", 1, NULL)), ETCD_REFUSED, ETCD_MISCONFIGURED,
                  "enable-grpc-gateway");
    ASSERT_FAILED(put(client_open(etcd->peer_url, NULL), "a", "1"), ETCD_REFUSED,
                  ETCD_MISCONFIGURED, "not its client URL");
    ASSERT_FAILED(
        put(client_open(scratch_printf("https://127.0.0.1:%d", etcd->port), NULL), "a", ""),
        ETCD_REFUSED, ETCD_MISCONFIGURED, "write http://");
}
