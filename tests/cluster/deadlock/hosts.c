/* Deadlocks between real hosts, on a real etcd. */
#include "cluster/deadlock/gather.h"
#include "tests/cluster/support/host.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    /* Long enough for a wrong victim, when the machine is not overloaded. */
    WATCH_MS = GATHER_AGE_MS + 500
};

struct cluster {
    struct etcd_server *etcd;
    struct test_host *hosts[3];
};

static struct cluster cluster_start(size_t hosts)
{
    struct cluster cluster = {.etcd = etcd_start()};

    for (size_t i = 0; i < hosts; i++)
        cluster.hosts[i] = HOST_START(cluster.etcd);
    return cluster;
}

static hf_session *take(hf_session *s, hf_key key, hf_mode mode)
{
    ASSERT_OK(hf_lock(s, key, mode, 0, WAIT_LIMIT_MS));
    return s;
}

static hf_session *holding(const struct test_host *host, const char *name, hf_mode mode)
{
    return take(host_session(host, name), hf_cluster_name(name), mode);
}

static hf_session *ask(hf_session *s, hf_key key, hf_mode mode)
{
    ASSERT_STATUS(hf_lock(s, key, mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
    return s;
}

static const char *keys_under(const struct cluster *cluster, const char *folder)
{
    return ETCDCTL(cluster->etcd, "get", "--prefix", "--keys-only",
                   scratch_printf("/holdfast/%s/", folder))
        ->out;
}

static size_t count_keys(const struct cluster *cluster, const char *folder)
{
    size_t count = 0;

    for (const char *at = keys_under(cluster, folder); (at = strstr(at, "/holdfast/")) != NULL;
         at++)
        count++;
    return count;
}

/* The reports with their revisions. */
static const char *reports(const struct cluster *cluster)
{
    const char *json =
        ETCDCTL(cluster->etcd, "get", "--prefix", "/holdfast/waits/", "-w", "json")->out;

    return strstr(json, "\"kvs\"") != NULL ? strstr(json, "\"kvs\"") : "";
}

/* The victim lets go, and the other goes on, so it was no victim too. */
static void assert_one_victim(hf_session *victim, hf_session *survivor, const char *text)
{
    ASSERT_STATUS(session_await_finish(victim), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(victim), text);
    ASSERT_OK(hf_unlock_all(victim));
    ASSERT_OK(session_await_finish(survivor));
    ASSERT_OK(hf_unlock_all(survivor));
}

static void assert_still_waits(hf_session *s, hf_session *other)
{
    for (int64_t end_ms = now_ms() + WATCH_MS; now_ms() < end_ms; usleep(10000)) {
        ASSERT_STATUS(hf_finish(s), HF_PENDING);
        ASSERT_STATUS(hf_finish(other), HF_PENDING);
    }
}

TEST(a_cycle_over_three_hosts_fails_its_newest_request)
{
    struct cluster cluster = cluster_start(3);
    hf_session *a = holding(cluster.hosts[0], "a", HF_EXCLUSIVE);
    hf_session *b = holding(cluster.hosts[1], "b", HF_EXCLUSIVE);
    hf_session *c = holding(cluster.hosts[2], "c", HF_EXCLUSIVE);
    const char *text = scratch_printf(
        "deadlock of 3 sessions: session %" PRIu64 " (pid %d, \"b\") on host \"host2\" waits for "
        "share on cluster \"c\", which session %" PRIu64 " on host \"host3\" holds in exclusive; ",
        hf_session_id(b), getpid(), hf_session_id(c));

    ask(c, hf_cluster_name("a"), HF_SHARE);
    ask(a, hf_cluster_name("b"), HF_SHARE);
    ask(b, hf_cluster_name("c"), HF_SHARE);
    assert_one_victim(b, a, text);
    ASSERT_OK(session_await_finish(c));
    host_await_log(cluster.hosts[1], text);
    WAIT_UNTIL(count_keys(&cluster, "waits") == 0);
}

/* The cycle leaves the first host from its inner session, for which the outer one waits. */
struct chain {
    hf_session *outer, *inner, *remote;
};

static struct chain chain_start(const struct cluster *cluster, const char *outer,
                                const char *remote)
{
    return (struct chain){holding(cluster->hosts[0], outer, HF_EXCLUSIVE),
                          host_session(cluster->hosts[0], "inner"),
                          holding(cluster->hosts[1], remote, HF_EXCLUSIVE)};
}

static void chain_close(struct chain chain, const char *outer, const char *remote)
{
    ask(chain.inner, hf_cluster_name(remote), HF_EXCLUSIVE);
    ask(chain.remote, hf_cluster_name(outer), HF_EXCLUSIVE);
}

static hf_status wait_for_xid(hf_session *s, struct call *call)
{
    return hf_xid_wait(s, call->value, 0, HF_FOREVER);
}

TEST(cycles_pass_through_ordinary_keys_permits_transactions_and_parents)
{
    struct cluster cluster = cluster_start(2);

    host_select(cluster.hosts[0]);

    struct actor *xid_waiter = actor_start("outer"); /* that wait cannot be HF_ASYNC */
    struct chain key = chain_start(&cluster, "k1", "k2");
    struct chain permit = chain_start(&cluster, "p1", "p2");
    struct chain xid = chain_start(&cluster, "x0", "x2");
    struct chain nested = chain_start(&cluster, "n1", "n2");
    hf_xid id;

    /* This one is closed by the local wait, which is still not the victim. */
    take(key.inner, hf_name("file"), HF_EXCLUSIVE);
    chain_close(key, "k1", "k2");
    ask(key.outer, hf_name("file"), HF_SHARE);

    ASSERT_OK(hf_sem_acquire(permit.inner, hf_name("gpu"), 2, 2, NULL, 0, 0));
    ASSERT_STATUS(hf_sem_acquire(permit.outer, hf_name("gpu"), 2, 1, NULL, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    chain_close(permit, "p1", "p2");

    ASSERT_OK(hf_begin(xid.inner));
    ASSERT_OK(hf_xid_assign(xid.inner, &id));
    ASSERT_OK(actor_lock(xid_waiter, hf_cluster_name("x1"), HF_EXCLUSIVE, 0));
    actor_send(xid_waiter, wait_for_xid, (struct call){.value = id});
    chain_close(xid, "x1", "x2");

    host_select(cluster.hosts[0]);
    ASSERT_OK(hf_open(
        &(hf_options){.size = sizeof(hf_options), .parent = hf_session_handle(nested.outer)},
        &nested.inner));
    chain_close(nested, "n1", "n2");

    assert_one_victim(key.remote, key.inner, "waits for share on name \"file\", which session");
    assert_one_victim(permit.remote, permit.inner, "waits for 1 of the 2 permits of name \"gpu\"");
    assert_one_victim(xid.remote, xid.inner, scratch_printf("on xid %" PRIu64, id));
    assert_one_victim(nested.remote, nested.inner, "while it waits for its nested session");
    hf_disconnect(nested.inner);
    ASSERT_OK(hf_commit(xid.inner));
    ASSERT_OK(actor_result(xid_waiter));
}

TEST(upgrades_and_cycles_on_one_host_have_one_victim)
{
    struct cluster cluster = cluster_start(2);
    hf_session *first = holding(cluster.hosts[0], "both", HF_SHARE);
    hf_session *second = holding(cluster.hosts[1], "both", HF_SHARE);
    hf_session *upgrader = holding(cluster.hosts[0], "behind", HF_SHARE);
    hf_session *writer = host_session(cluster.hosts[1], "writer");
    hf_session *reader = holding(cluster.hosts[0], "local", HF_SHARE);
    hf_session *petitioner = take(host_session(cluster.hosts[0], "p"), hf_id(1), HF_EXCLUSIVE);

    ask(first, hf_cluster_name("both"), HF_EXCLUSIVE);
    ask(writer, hf_cluster_name("behind"), HF_EXCLUSIVE);
    WAIT_UNTIL(count_keys(&cluster, "locks") == 6);
    ask(second, hf_cluster_name("both"), HF_EXCLUSIVE);
    ask(upgrader, hf_cluster_name("behind"), HF_EXCLUSIVE);

    /* A running reader on the other host keeps the petition from becoming a local wait. */
    hf_session *bystander = holding(cluster.hosts[1], "local", HF_SHARE);

    ask(petitioner, hf_cluster_name("local"), HF_EXCLUSIVE);
    ask(reader, hf_id(1), HF_EXCLUSIVE);

    assert_one_victim(second, first, "exclusive on cluster \"both\"");
    assert_one_victim(upgrader, writer, "behind a request of host \"host2\", which session");
    assert_one_victim(petitioner, reader, "waits for exclusive on id 1");
    ASSERT_OK(hf_unlock_all(bystander));
}

TEST(a_cycle_through_the_order_of_a_local_queue_fails_nobody)
{
    struct cluster cluster = cluster_start(2);
    struct chain chain = chain_start(&cluster, "k1", "k2");
    hf_session *writer = host_session(cluster.hosts[0], "writer");

    take(chain.inner, hf_name("file"), HF_SHARE);
    ask(writer, hf_name("file"), HF_EXCLUSIVE);
    ask(chain.outer, hf_name("file"), HF_SHARE);
    chain_close(chain, "k1", "k2");
    for (hf_session **s = (hf_session *[]){chain.outer, chain.remote, chain.inner, writer, NULL};
         *s != NULL; s++) {
        ASSERT_OK(session_await_finish(*s));
        ASSERT_OK(hf_unlock_all(*s));
    }
}

TEST(hosts_that_wait_for_each_other_are_no_deadlock_and_write_once)
{
    struct cluster cluster = cluster_start(2);
    hf_session *runs = holding(cluster.hosts[0], "3", HF_EXCLUSIVE);
    hf_session *middle = holding(cluster.hosts[1], "2", HF_EXCLUSIVE);
    hf_session *last = holding(cluster.hosts[0], "1", HF_EXCLUSIVE);
    hf_session *standby = host_session(cluster.hosts[1], "standby");
    const char *before;

    /* Nobody waits for these two yet. */
    ask(standby, hf_cluster_name("3"), HF_SHARE);
    ask(middle, hf_cluster_name("3"), HF_SHARE);
    assert_still_waits(standby, middle);
    ck_assert_str_eq(reports(&cluster), "");

    ask(last, hf_cluster_name("2"), HF_EXCLUSIVE);
    ask(host_session(cluster.hosts[1], "first"), hf_cluster_name("1"), HF_EXCLUSIVE);
    WAIT_UNTIL(count_keys(&cluster, "waits") == 2);
    before = reports(&cluster);
    assert_still_waits(middle, last);
    ck_assert_str_eq(reports(&cluster), before);

    ASSERT_OK(hf_unlock_all(runs));
    ASSERT_OK(session_await_finish(middle));
    ASSERT_OK(hf_unlock_all(middle));
    ASSERT_OK(session_await_finish(last));
    WAIT_UNTIL(count_keys(&cluster, "waits") == 0);
}

static char *first_line(const char *text)
{
    return scratch_printf("%.*s", (int)strcspn(text, "\n"), text);
}

TEST(a_report_is_mended_by_its_host_and_goes_with_it)
{
    struct cluster cluster = {.etcd = etcd_start()};
    struct test_host *stays = HOST_START(cluster.etcd);
    struct test_host *leaves = HOST_START(cluster.etcd, "ttl=3s");
    hf_session *a = holding(stays, "a", HF_EXCLUSIVE);
    hf_session *b = holding(leaves, "b", HF_EXCLUSIVE);
    hf_session *waiter = ask(host_session(stays, "waiter"), hf_cluster_name("b"), HF_SHARE);
    const char *path;

    ask(b, hf_cluster_name("a"), HF_EXCLUSIVE);
    WAIT_UNTIL(count_keys(&cluster, "waits") == 1);
    path = first_line(keys_under(&cluster, "waits"));
    ETCDCTL(cluster.etcd, "put", path, "nonsense");
    WAIT_UNTIL(strstr(ETCDCTL(cluster.etcd, "get", path)->out, "\"version\":1") != NULL);

    /* The cycle that this closes is one of reports only, since a host cannot answer. */
    host_kill(leaves);
    ask(a, hf_cluster_name("b"), HF_SHARE);
    ASSERT_OK(session_await_finish(a));
    ASSERT_OK(session_await_finish(waiter));
    WAIT_UNTIL(count_keys(&cluster, "waits") == 0);
}
