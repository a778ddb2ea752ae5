/* Who is granted what, in which order and with which token. */
#include "common/mode.h"
#include "tests/cluster/keeper/scene.h"

TEST(hosts_conflict_in_the_modes_that_sessions_do)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *a = host_session(HOST_START(etcd), "a"), *b = host_session(HOST_START(etcd), "b");

    for (unsigned held = 1; held <= MODE_LAST; held++) {
        ASSERT_OK(hf_lock(a, KEY, held, 0, WAIT_LIMIT_MS));
        for (unsigned asked = 1; asked <= MODE_LAST; asked++) {
            hf_status status = hf_lock(b, KEY, asked, 0, 0);

            if (status != (mode_conflicts(held) & mode_bit(asked) ? HF_BUSY : HF_OK))
                FAIL("mode %u beside mode %u gave %d: %s", asked, held, status, hf_errmsg(b));
            ASSERT_OK(hf_unlock_all(b));
        }
        ASSERT_OK(hf_unlock_all(a));
    }
}

TEST(hosts_are_granted_in_order_of_arrival)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *home = HOST_START(etcd);
    struct actor *reader = actor_on(home, "reader"), *newcomer = actor_on(home, "newcomer");
    struct actor *writer = actor_on(HOST_START(etcd), "writer");
    struct actor *late = actor_on(HOST_START(etcd), "late");
    hf_session *probe = host_session(home, "probe");

    ASSERT_OK(actor_lock(reader, KEY, HF_SHARE, 0));
    queue_in_etcd(etcd, writer, HF_EXCLUSIVE, 2);
    WAIT_UNTIL(hf_lock(probe, KEY, HF_SHARE, 0, 0) == HF_BUSY || hf_unlock_all(probe) != HF_OK);
    WAIT_UNTIL(count_under(etcd, QUEUE) == 2);
    queue_in_etcd(etcd, late, HF_SHARE, 3);
    queue_in_etcd(etcd, newcomer, HF_SHARE, 4);

    /* The recall delays neither the holder nor a mode that is not in the writer's way. */
    ASSERT_OK(actor_lock(reader, KEY, HF_ROW_SHARE, 0));
    use_once(probe, KEY, HF_ACCESS_SHARE);
    REQUIRE(!actor_has_result(writer));

    ASSERT_OK(actor_do(reader, hf_unlock_all));
    ASSERT_OK(actor_result(writer));
    REQUIRE(!actor_has_result(late) && !actor_has_result(newcomer));
    child_kill(writer->pid);
    ASSERT_OK(actor_result(late));
    ASSERT_OK(actor_result(newcomer));
}

TEST(tokens_rise_through_handoffs_upgrades_and_downgrades)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *a = host_session(HOST_START(etcd), "a"), *b = host_session(HOST_START(etcd), "b");
    uint64_t last = 0, shared;

    for (int i = 0; i < 12; i++) {
        uint64_t token = use_once(i % 3 == 0 ? a : b, KEY, HF_ACCESS_EXCLUSIVE);

        ck_assert_uint_gt(token, last);
        last = token;
    }
    ASSERT_OK(hf_lock(b, KEY, HF_SHARE, 0, 0));
    shared = use_once(a, KEY, HF_SHARE);
    ck_assert_uint_gt(shared, last);
    ck_assert_uint_eq(count_under(etcd, QUEUE), 2);

    ASSERT_OK(hf_lock(b, KEY, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ck_assert_uint_gt(token_of(b, KEY), shared);
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);
    ck_assert_int_eq(hf_lock(a, KEY, HF_ACCESS_SHARE, 0, 0), HF_BUSY);
}

TEST(a_key_that_runs_out_of_tokens_gets_new_ones)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *s = host_session(HOST_START(etcd), "s");
    uint64_t first, last;

    if (SANITIZED)
        test_skip("a sanitizer makes 8 million grants too slow");
    first = last = use_once(s, KEY, HF_EXCLUSIVE);
    while (last >> 24 == first >> 24) {
        uint64_t token = 0;

        REQUIRE(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS) == HF_OK);
        REQUIRE(hf_fence(s, KEY, &token, NULL) == HF_OK && token > last);
        REQUIRE(hf_unlock(s, KEY, HF_EXCLUSIVE, 0) == HF_OK);
        last = token;
    }
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);
}

TEST(a_wait_that_ends_leaves_the_queue)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *home = HOST_START(etcd), *other = HOST_START(etcd);
    struct actor *waiter = actor_on(other, "waiter");
    hf_session *b = host_session(other, "b");
    hf_session *holder = host_session(home, "holder"), *next = host_session(home, "next");

    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, WAIT_LIMIT_MS));
    ck_assert_int_eq(hf_lock(b, KEY, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(b), home->name);
    ck_assert_int_eq(hf_lock(b, KEY, HF_EXCLUSIVE, 0, 50), HF_TIMEOUT);
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);

    queue_in_etcd(etcd, waiter, HF_EXCLUSIVE, 2);
    child_kill(waiter->pid);
    use_once(next, KEY, HF_SHARE);
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);
}

TEST(a_stopped_session_does_not_hold_up_a_recall)
{
    struct etcd_server *etcd = etcd_start();
    struct actor *stopped = actor_on(HOST_START(etcd), "stopped");
    hf_session *b = host_session(HOST_START(etcd), "b");

    ASSERT_OK(hf_lock(b, KEY, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    queue_in_etcd(etcd, stopped, HF_ACCESS_EXCLUSIVE, 2);
    child_stop(stopped->pid);
    ASSERT_OK(hf_unlock_all(b));
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);

    ASSERT_OK(hf_lock(b, KEY, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    child_continue(stopped->pid);
    WAIT_UNTIL(count_under(etcd, QUEUE) == 2);
    REQUIRE(!actor_has_result(stopped));
    ASSERT_OK(hf_unlock_all(b));
    ASSERT_OK(actor_result(stopped));
}
