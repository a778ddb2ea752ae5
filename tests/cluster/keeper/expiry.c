/* Hosts that fall silent, and an etcd that does. */
#include "tests/cluster/keeper/scene.h"

#undef fail /* check and the library each have one */
#include "client/core/state.h"
#include "common/mode.h"
#include "shm/cluster/tenure.h"

TEST(a_silent_host_lapses_before_it_is_evicted_and_then_joins_again)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *silent = HOST_START(etcd, "ttl=2s"), *other = HOST_START(etcd, "ttl=2s");
    hf_session *a = host_session(silent, "a"), *b = host_session(other, "b");
    uint64_t stale, newer;

    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    use_once(a, hf_cluster_name("unasked"), HF_EXCLUSIVE);
    stale = token_of(a, KEY);
    child_stop(silent->pid);
    ASSERT_OK(hf_lock(b, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    REQUIRE(has_lapsed(a, KEY));
    newer = token_of(b, KEY);
    ck_assert_uint_gt(newer, stale);
    host_await_log(other, "evicted the host host1");
    WAIT_UNTIL(count_under(etcd, "/holdfast/locks/") == 1);

    child_continue(silent->pid);
    use_once(a, hf_cluster_name("another"), HF_EXCLUSIVE);
    REQUIRE(has_lapsed(a, KEY));
    ASSERT_OK(hf_unlock_all(a));
    ck_assert_int_eq(hf_lock(a, KEY, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_OK(hf_unlock_all(b));
    ck_assert_uint_gt(use_once(a, KEY, HF_EXCLUSIVE), newer);
}

TEST(a_silent_host_is_evicted_after_its_own_ttl_and_not_the_evictors)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *silent = HOST_START(etcd, "ttl=2s");
    hf_session *a = host_session(silent, "a"), *b = host_session(HOST_START(etcd, "ttl=1h"), "b");

    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_kill(silent);
    use_once(b, KEY, HF_EXCLUSIVE);
    REQUIRE(has_lapsed(a, KEY));
}

TEST(an_outage_lapses_only_the_hosts_whose_ttl_it_outlasts)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *brief = HOST_START(etcd, "ttl=2s"), *patient = HOST_START(etcd, "ttl=20s");
    hf_session *a = host_session(brief, "a"), *b = host_session(patient, "b");
    hf_key kept = hf_cluster_name("kept");

    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_lock(b, kept, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    etcd_kill(etcd);
    host_await_log(brief, "has lost its cluster keys");
    REQUIRE(has_lapsed(a, KEY));
    etcd_launch(etcd);

    use_once(b, KEY, HF_EXCLUSIVE);
    ASSERT_OK(hf_fence(b, kept, NULL, NULL));
    ck_assert_int_eq(hf_lock(a, kept, HF_EXCLUSIVE, 0, 0), HF_BUSY);
}

TEST(writes_that_are_applied_after_their_time_leave_nothing_behind)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=20s");
    struct actor *patient = actor_on(host, "patient");
    hf_session *s = host_session(host, "s");

    use_once(s, hf_cluster_name("first"), HF_EXCLUSIVE);
    child_stop(etcd->pid);
    actor_request(patient, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS);
    ck_assert_int_eq(hf_lock(s, hf_cluster_name("late"), HF_EXCLUSIVE, 0, 0), HF_UNAVAILABLE);
    host_await_log(host, etcd->url);
    child_continue(etcd->pid);
    ASSERT_OK(actor_result(patient));
    WAIT_UNTIL(count_under(etcd, "/holdfast/locks/") == 2);
    ck_assert_uint_eq(count_under(etcd, QUEUE), 1);
}

TEST_LOOP(a_host_whose_key_or_entry_is_deleted_lapses, 2)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *s = host_session(HOST_START(etcd, "ttl=60s"), "s");

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ETCDCTL(etcd, "del", "--prefix", _i == 0 ? "/holdfast/hosts/" : QUEUE);
    WAIT_UNTIL(has_lapsed(s, KEY));
    use_once(s, hf_cluster_name("another"), HF_EXCLUSIVE);
    /* Holders were promised time, so the host leaves its old key until that is over. */
    ck_assert_uint_eq(count_under(etcd, "/holdfast/hosts/"), _i == 0 ? 1 : 2);
}

TEST(a_full_etcd_is_reported_and_can_be_mended)
{
    struct etcd_server *etcd = etcd_new("http");
    struct test_host *host;
    hf_session *s;
    const char *filler = memset(scratch_alloc(100001), 'x', 100000);

    etcd_add_args(etcd, ARGS("--quota-backend-bytes", "400000"));
    etcd_launch(etcd);
    host = HOST_START(etcd, "ttl=2s");
    s = host_session(host, "s");
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    WAIT_UNTIL(program_finish(etcdctl_start(etcd, ARGS("put", "/filler", filler)))->status != 0);
    host_await_log(host, "alarm disarm");
    WAIT_UNTIL(has_lapsed(s, KEY));
    ASSERT_OK(hf_unlock_all(s));

    etcd_kill(etcd);
    etcd_add_args(etcd, ARGS("--quota-backend-bytes", "100000000"));
    etcd_launch(etcd);
    ETCDCTL(etcd, "alarm", "disarm");
    use_once(s, KEY, HF_EXCLUSIVE);
}

static bool host_has_mode(const hf_session *s, hf_mode mode)
{
    const struct table *table = s->agent.table;
    struct tenure_copy tenure;

    return !tenure_read(table, tenure_find(table, "k", 1), &tenure) ||
           (tenure.modes & mode_bit(mode)) != 0;
}

TEST(a_mode_that_is_given_up_while_etcd_is_full_passes_on_afterwards)
{
    struct etcd_server *etcd = etcd_new("http");
    const char *filler = memset(scratch_alloc(120001), 'x', 120000);
    struct test_host *host;
    struct actor *reader;
    hf_session *s;

    etcd_add_args(etcd, ARGS("--quota-backend-bytes", "120000"));
    etcd_launch(etcd);
    host = HOST_START(etcd, "ttl=20s");
    reader = actor_on(HOST_START(etcd, "ttl=20s"), "reader");
    s = host_session(host, "s");
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, WAIT_LIMIT_MS));
    queue_in_etcd(etcd, reader, HF_SHARE, 2);

    /* This raises the alarm, and takes no room. */
    REQUIRE(program_finish(etcdctl_start(etcd, ARGS("put", "/filler", filler)))->status != 0);
    host_await_log(host, "alarm disarm");
    ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));
    WAIT_UNTIL(!host_has_mode(s, HF_EXCLUSIVE));
    ETCDCTL(etcd, "alarm", "disarm");
    ASSERT_OK(actor_result(reader));
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}
