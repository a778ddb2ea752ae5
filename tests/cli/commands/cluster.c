/* holdfast cluster, and cluster keys in the other commands. The test plays holdfast-etcd. */
#include "tests/cli/tool.h"

#include "common/mode.h"
#include "tests/support/keeper.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TTL_MS = 3600000
};

#define ASSERT_AT(root, path, text) ck_assert_str_eq(text_at(root, path), text)

static json_object *cluster_json(int code)
{
    return json_of(EXPECT(code, "cluster", "--json")->out);
}

/* A session that waits for its host, which names the other one unless that is NULL. */
static hf_session *petitioner(struct fake_keeper *keeper, const char *name, hf_mode mode,
                              const char *host)
{
    hf_session *s = session_open("petitioner");

    ASSERT_STATUS(hf_lock(s, hf_cluster_name(name), mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
    petition_set_blocker(keeper->table, &fake_keeper_await(keeper, hf_session_id(s))->id, host);
    return s;
}

TEST(a_host_in_no_cluster_says_so)
{
    DAEMON_START();
    json_object *cluster = cluster_json(1);

    ASSERT_AT(cluster, "state", "none");
    ASSERT_AT(cluster, "host", "null");
    ASSERT_AT(cluster, "hosts", "[]");
    ASSERT_AT(cluster, "waits", "[]");
    ASSERT_AT(cluster, "keys", "[]");
    ASSERT_CONTAINS(EXPECT(1, "cluster")->out, "holdfast-etcd");
    ASSERT_AT(JSON("status"), "cluster_state", "none");
    REQUIRE(strstr(EXPECT(0, "status")->out, "cluster") == NULL);
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_cluster_joined 0\n");
}

static void expect_state(const char *state, const char *trouble)
{
    json_object *cluster = cluster_json(1);

    ASSERT_AT(cluster, "state", state);
    ASSERT_CONTAINS(text_at(cluster, "trouble"), trouble);
    ASSERT_CONTAINS(EXPECT(1, "cluster")->out, trouble);
    ASSERT_AT(JSON("status"), "cluster_state", state);
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_cluster_ready 0\n");
}

TEST(cluster_succeeds_only_while_keys_can_be_granted)
{
    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    json_object *cluster = cluster_json(0);

    ASSERT_AT(cluster, "state", "ready");
    ASSERT_AT(cluster, "host", "here");
    ASSERT_AT(cluster, "trouble", "null");
    ASSERT_AT(cluster, "ttl_seconds", "3600");
    REQUIRE(json_object_get_double(value_at(cluster, "valid_seconds")) > 3000);
    ASSERT_CONTAINS(EXPECT(0, "status")->out, "\ncluster    ready;");
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_cluster_ready 1\n");

    cluster_set_trouble(keeper->table, "\"etcd\" is full");
    expect_state("degraded", "\"etcd\" is full");
    cluster_set_trouble(keeper->table, "");
    fake_keeper_set_time_left(keeper, TTL_MS / 4);
    expect_state("degraded", "overdue");
    fake_keeper_set_time_left(keeper, 0);
    expect_state("out_of_touch", "overdue");
    cluster_end_term(keeper->table);
    expect_state("out_of_touch", "no answer");
    fake_keeper_extend(keeper, TTL_MS);
    EXPECT(0, "cluster");
    session_close(keeper->session);
    WAIT_UNTIL(length_of(JSON("sessions")) == 0);
    expect_state("degraded", "not running");
}

TEST(cluster_lists_hosts_waits_and_keys)
{
    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    struct host_copy host = {2, cluster_clock_ns() - 7 * SECOND_NS, 10000, "there"};
    uint32_t tenure = fake_keeper_give(keeper, "cached", mode_bit(2) | mode_bit(MODE_SHARE));
    hf_session *holder = session_open("holder"), *s = petitioner(keeper, "away", HF_SHARE, "there");
    uint64_t token;

    cluster_set_hosts(keeper->table, &host, 1);
    REQUIRE(tenure_add(keeper->table, "asked for", 9) != 0);
    ASSERT_OK(hf_lock(holder, hf_cluster_name("cached"), HF_SHARE, 0, 0));
    ASSERT_OK(hf_fence(holder, hf_cluster_name("cached"), &token, NULL));

    json_object *cluster = cluster_json(0);
    const char *text = EXPECT(0, "cluster")->out;

    ASSERT_AT(cluster, "hosts/0/host", "there");
    REQUIRE(json_object_get_double(value_at(cluster, "hosts/0/silent_seconds")) >= 7);
    ck_assert_uint_eq(number_at(cluster, "waits/0/session"), hf_session_id(s));
    ASSERT_AT(cluster, "waits/0/key", "away");
    ASSERT_AT(cluster, "waits/0/blocking_host", "there");
    ck_assert_uint_eq(length_of(value_at(cluster, "keys")), 1);
    ASSERT_AT(cluster, "keys/0/modes", "[\"row_share\",\"share\"]");
    ASSERT_AT(cluster, "keys/0/recalled", "false");
    ck_assert_uint_eq(number_at(cluster, "keys/0/token"), token);
    ASSERT_CONTAINS(text, "10s  there\n");
    ASSERT_CONTAINS(text, "there     \"away\"\n");
    ASSERT_CONTAINS(text, scratch_printf("%s  cached  share  \"cached\"", decimal(token)));
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_cluster_keys 1\n");
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_cluster_waiters 1\n");

    tenure_set(keeper->table, tenure, mode_bit(MODE_SHARE), 0);
    ASSERT_AT(cluster_json(0), "keys/0/recalled", "true");
}

TEST(cluster_lists_each_of_100000_keys_once)
{
    const size_t count = SANITIZED ? 20000 : 100000;
    bool *seen = scratch_alloc(count);
    size_t listed = 0;
    char name[32];

    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);

    for (size_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "key/%zu", i);
        fake_keeper_give(keeper, name, mode_bit(MODE_EXCLUSIVE));
    }
    json_object *keys = value_at(cluster_json(0), "keys");

    for (size_t i = 0; i < length_of(keys); i++) {
        const char *key = json_object_get_string(json_object_object_get(item_of(keys, i), "key"));
        size_t number = strtoul(key + strlen("key/"), NULL, 10);

        REQUIRE(number < count && !seen[number]);
        seen[number] = true;
        listed++;
    }
    ck_assert_uint_eq(listed, count);
    ck_assert_uint_eq(number_at(JSON("status"), "cluster_keys"), count);
}

TEST(a_cluster_key_is_listed_and_filtered_apart_from_the_same_name)
{
    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    hf_session *s = session_open("holder");

    fake_keeper_give(keeper, "k", mode_bit(MODE_SHARE));
    ASSERT_OK(hf_lock(s, hf_cluster_name("k"), HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(s, hf_name("k"), HF_SHARE, 0, 0));
    hf_session *waiter = petitioner(keeper, "k", HF_EXCLUSIVE, "there");

    petitioner(keeper, "other", HF_SHARE, NULL);
    ck_assert_uint_eq(length_of(JSON("locks")), 4);
    ck_assert_uint_eq(length_of(JSON("locks", "--key", "k")), 3);
    ck_assert_uint_eq(length_of(JSON("locks", "--kind", "name")), 1);
    ck_assert_uint_eq(length_of(JSON("locks", "--waiting")), 2);
    ASSERT_AT(JSON("locks", "--prefix", "o"), "0/blocking_host", "null");

    json_object *rows = JSON("locks", "--kind", "cluster", "--key", "k");
    const char *text = EXPECT(0, "locks")->out;

    ck_assert_uint_eq(length_of(rows), 2);
    ASSERT_AT(rows, "0/lapsed", "false");
    ck_assert_uint_eq(number_at(rows, "1/session"), hf_session_id(waiter));
    ASSERT_AT(rows, "1/granted", "false");
    ASSERT_AT(rows, "1/mode", "exclusive");
    ASSERT_AT(rows, "1/blocking_host", "there");
    REQUIRE(value_at(rows, "1/age_seconds") != NULL);
    ASSERT_CONTAINS(text, "waiting for host there");
    ASSERT_CONTAINS(text, "waiting for the cluster");
    ck_assert_uint_eq(occurrences(text, " cluster \"k\"\n"), 2);
    ASSERT_AT(row_of(JSON("sessions"), hf_session_id(waiter)), "state", "waiting");
    ASSERT_CONTAINS(EXPECT(64, "clear", "--kind", "cluster", "k")->err, "never abandoned");
    EXPECT(0, "verify");

    fake_keeper_set_time_left(keeper, 0);
    ASSERT_AT(JSON("locks", "--kind", "cluster"), "0/lapsed", "true");
    cluster_end_term(keeper->table);
    fake_keeper_extend(keeper, TTL_MS);
    ASSERT_CONTAINS(EXPECT(0, "locks")->out, "held, lapsed");
    EXPECT(0, "verify");
}

TEST(a_wait_for_the_host_is_in_the_tree_under_the_local_holder)
{
    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    hf_session *holder = session_open("holder"), *last = session_open("last");

    fake_keeper_give(keeper, "k", mode_bit(MODE_SHARE));
    ASSERT_OK(hf_lock(holder, hf_cluster_name("k"), HF_SHARE, 0, 0));
    hf_session *first = petitioner(keeper, "k", HF_EXCLUSIVE, "there");
    hf_session *second = petitioner(keeper, "k", HF_EXCLUSIVE, "there");
    hf_session *away = session_open("away");

    ASSERT_OK(hf_lock(away, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(away, hf_cluster_name("z"), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    ASSERT_STATUS(hf_lock(last, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);

    json_object *rows = JSON("blockers");
    const char *graph = EXPECT(0, "graph")->out, *tree = EXPECT(0, "blockers")->out;

    ck_assert_uint_eq(length_of(rows), 5);
    ASSERT_AT(row_of(rows, hf_session_id(holder)), "blocking", "2");
    ASSERT_AT(row_of(rows, hf_session_id(holder)), "hold/kind", "cluster");
    ASSERT_AT(row_of(rows, hf_session_id(second)), "wait/position", "null");
    ASSERT_AT(row_of(rows, hf_session_id(second)), "wait/blocking_host", "there");
    ASSERT_AT(row_of(rows, hf_session_id(second)), "wait/blocker_count", "1");
    ck_assert_uint_eq(session_blocker_count(holder, hf_session_id(second)), 1);
    ASSERT_AT(row_of(rows, hf_session_id(away)), "depth", "0");
    ASSERT_AT(row_of(rows, hf_session_id(last)), "depth", "1");
    ASSERT_CONTAINS(tree, "on cluster \"k\", behind host \"there\"\n");
    ASSERT_CONTAINS(tree, "on cluster \"z\", which this host has yet to be granted\n");
    ck_assert_uint_eq(occurrences(graph, "box3d"), 1);
    ASSERT_CONTAINS(graph, scratch_printf("s%s -> h0;", decimal(hf_session_id(first))));
    ASSERT_CONTAINS(graph, scratch_printf("s%s -> s%s;", decimal(hf_session_id(first)),
                                          decimal(hf_session_id(holder))));
    ck_assert_uint_eq(length_of(JSON("deadlocks")), 0);
}

TEST(a_wait_for_the_host_is_logged_counted_canceled_and_reaped)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=200ms");
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    struct actor *actor = actor_start("waiter");
    hf_key key = hf_cluster_name("k");

    ASSERT_OK(actor_lock(actor, hf_id(1), HF_EXCLUSIVE, 0));
    actor_request(actor, key, HF_SHARE, 0, HF_FOREVER);
    fake_keeper_await(keeper, actor->id);
    daemon_await_log(daemon, " ms for share on cluster \"k\"; this host has yet to be granted it");
    EXPECT(0, "cancel", decimal(actor->id));
    ASSERT_STATUS(actor_result(actor), HF_CANCELED);
    WAIT_UNTIL(length_of(JSON("contention")) == 1);
    ASSERT_AT(JSON("contention"), "0/kind", "cluster");
    ASSERT_AT(JSON("contention"), "0/key", "k");

    actor_request(actor, key, HF_SHARE, 0, HF_FOREVER);
    struct petition_copy *petition = fake_keeper_await(keeper, actor->id);

    EXPECT(0, "terminate", "-s", "KILL", decimal(actor->id));
    WAIT_UNTIL(length_of(JSON("locks")) == 0);
    REQUIRE(petition_state(keeper->table, &petition->id) == PETITION_NONE);
    ASSERT_AT(cluster_json(0), "waits", "[]");
}

TEST(a_local_deadlock_through_a_cluster_key_is_found_beside_a_petition)
{
    DAEMON_START();
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    hf_session *s = session_open("first"), *bystander = session_open("bystander");
    struct actor *other = actor_start("second");
    hf_key key = hf_cluster_name("k");

    ASSERT_OK(hf_lock(bystander, hf_id(1), HF_SHARE, 0, 0));
    ASSERT_STATUS(hf_lock(bystander, hf_cluster_name("away"), HF_SHARE, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    fake_keeper_give(keeper, "k", ALL_MODES);
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(actor_lock(other, hf_id(1), HF_SHARE, 0));
    actor_queue(other, key, HF_SHARE);
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
    WAIT_UNTIL(length_of(JSON("deadlocks")) == 1);
    ASSERT_AT(JSON("deadlocks"), "0/cycle/1/kind", "cluster");
    ASSERT_CONTAINS(EXPECT(0, "deadlocks")->out, "cluster \"k\"");
    ASSERT_STATUS(hf_finish(bystander), HF_PENDING);
}

TEST(the_names_of_keys_and_hosts_stay_text)
{
    static const char *const commands[] = {"cluster", "locks", "blockers", "graph"};
    static const char evil[] = "a\033]0;\"\\\n\xff&lt;";
    struct daemon *daemon = DAEMON_START("log_lock_waits=200ms");
    struct fake_keeper *keeper = fake_keeper_join(TTL_MS);
    struct membership membership = {.ttl_ms = TTL_MS};
    struct host_copy host = {0};

    memcpy(membership.host, evil, sizeof evil);
    memcpy(host.name, evil, sizeof evil);
    cluster_set_membership(keeper->table, &membership);
    cluster_set_hosts(keeper->table, &host, 1);
    cluster_set_trouble(keeper->table, "bad\033\n\xff");
    fake_keeper_give(keeper, evil, mode_bit(MODE_SHARE));
    petitioner(keeper, evil, HF_EXCLUSIVE, evil);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *text = TOOL(commands[i])->out;

        ASSERT_CONTAINS(text, "x1b]0;");
        REQUIRE(strpbrk(text, "\033\xff") == NULL);
    }
    ASSERT_CONTAINS(EXPECT(0, "graph")->out,
                    "[label=\"host \\\"a\\\\x1b]0;\\\\\\\"\\\\\\\\\\\\x0a\\\\xff&amp;lt;\\\"");
    ASSERT_CONTAINS(TOOL("cluster")->out, "trouble  bad\\x1b\\x0a\\xff\n");
    ASSERT_AT(cluster_json(1), "keys/0/key_hex", "611b5d303b225c0aff266c743b");
    ASSERT_AT(cluster_json(1), "waits/0/blocking_host_hex", "611b5d303b225c0aff266c743b");
    daemon_await_log(daemon, "on cluster \"a\\x1b]0;");
    REQUIRE(strpbrk(daemon_log(daemon), "\033\xff") == NULL);
}
