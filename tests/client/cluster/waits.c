/* Requests that wait for their host, in the calling thread and with HF_ASYNC. */
#include "shm/lock/bucket.h"
#include "shm/lock/wait.h"
#include "tests/client/cluster/common.h"

#include <stdio.h>

TEST_LOOP(a_request_petitions_without_the_local_lock_and_is_granted_once_admitted, 2)
{
    struct fake_keeper *keeper = host_start();
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, mode_bit(HF_SHARE));
    hf_session *s = session_open("s");
    struct asking asking = ask(_i, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    struct petition_copy *petition = fake_keeper_await(keeper, s->id);
    struct key_use use = use_of(keeper, tenure);
    struct wait wait;

    ck_assert(petition->mode == HF_EXCLUSIVE && !petition->is_try && !petition->is_holder);
    ck_assert(petition->name_count == 1 && petition->lengths[0] == strlen(KEY_NAME_TEXT));
    ck_assert(wait_read(keeper->table, s->agent.index, &wait) && wait_is_for_host(&wait));
    ck_assert(use.held == 0 && use.awaited == 0);
    assert_sound(keeper->session);

    /* An admission that comes to nothing. */
    ck_assert(petition_answer(keeper->table, &petition->id, PETITION_ADMITTED, NULL));
    struct petition_copy *second = fake_keeper_await(keeper, s->id);
    ck_assert_int_eq(petition_state(keeper->table, &petition->id), PETITION_NONE);
    ck_assert(_i == 0 || !is_ready(s));

    tenure_set(keeper->table, tenure, ALL_MODES, 0);
    ck_assert(petition_answer(keeper->table, &second->id, PETITION_ADMITTED, NULL));
    ASSERT_OK(answer_to(asking));
    ck_assert(!has_petition(s) && !wait_read(keeper->table, s->agent.index, &wait));
    ck_assert_uint_eq(use_of(keeper, tenure).held, mode_bit(HF_EXCLUSIVE));
}

TEST_LOOP(a_local_waiter_whose_mode_is_withdrawn_backs_out_and_petitions, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *holder = session_open("holder"), *s = session_open("s");
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);

    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    struct asking asking = ask(_i, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    await_queued(s);
    ck_assert_uint_eq(use_of(keeper, tenure).awaited, mode_bit(HF_EXCLUSIVE));
    tenure_set(keeper->table, tenure, mode_bit(HF_SHARE), mode_bit(HF_SHARE));
    ASSERT_OK(hf_unlock(holder, KEY, HF_SHARE, 0));
    struct petition_copy *petition = fake_keeper_await(keeper, s->id);
    ck_assert(_i == 0 || !is_ready(s));

    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    ck_assert_uint_eq(session_blocker_count(holder, s->id), 1);
    fake_keeper_admit(keeper, petition);
    await_queued(s);
    ASSERT_OK(hf_unlock(holder, KEY, HF_SHARE, 0));
    ASSERT_OK(answer_to(asking));
}

TEST_LOOP(each_refusal_by_the_keeper_has_its_status_and_text, 2)
{
    static const struct {
        enum petition_state answer;
        hf_status status;
        const char *text, *message;
    } cases[] = {{PETITION_BUSY, HF_BUSY, NULL, "host \"b\\x1b\" has it"},
                 {PETITION_DEADLOCK, HF_DEADLOCK, "the cycle", "share mode: the cycle"},
                 {PETITION_FULL, HF_FULL, NULL, "raise max_locks"}};
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct asking asking = ask(_i, s, KEY, HF_SHARE, HF_FOREVER);
        struct petition_copy *petition = fake_keeper_await(keeper, s->id);

        petition_set_blocker(keeper->table, &petition->id, "b\x1b");
        ck_assert(petition_answer(keeper->table, &petition->id, cases[i].answer, cases[i].text));
        ASSERT_STATUS(answer_to(asking), cases[i].status);
        ASSERT_CONTAINS(hf_errmsg(s), cases[i].message);
        ck_assert(!has_petition(s) && !hf_holds(s, KEY, HF_SHARE));
    }
}

TEST_LOOP(a_host_that_is_out_of_touch_waits_out_the_timeout_and_says_why, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");
    int64_t start_ms = now_ms();

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    fake_keeper_set_time_left(keeper, 0);
    ASSERT_STATUS(answer_to(ask(_i, s, KEY, HF_SHARE, 30)), HF_TIMEOUT);
    ck_assert_int_ge(now_ms() - start_ms, 30);
    ASSERT_CONTAINS(hf_errmsg(s), "out of touch");
    cluster_set_trouble(keeper->table, "the password is wrong: correct it");
    ASSERT_STATUS(answer_to(ask(_i, s, KEY, HF_SHARE, 1)), HF_TIMEOUT);
    ASSERT_CONTAINS(hf_errmsg(s), "the password is wrong: correct it");
    session_close(keeper->session);
    WAIT_UNTIL(answer_to(ask(_i, s, KEY, HF_SHARE, 1)) == HF_TIMEOUT &&
               strstr(hf_errmsg(s), "holdfast-etcd is not running") != NULL);
    ck_assert(!has_petition(s));
}

TEST(a_try_asks_the_host_and_is_unavailable_after_two_seconds)
{
    struct fake_keeper *keeper = host_start();
    hf_session *sessions[] = {session_open("a"), session_open("b")};
    hf_session *holder = session_open("holder");
    struct asking askings[2];
    int64_t start_ms = now_ms();

    for (int way = 0; way < 2; way++) {
        askings[way] = ask(way, sessions[way], KEY, HF_SHARE, 0);
        ck_assert(fake_keeper_await(keeper, sessions[way]->id)->is_try);
    }
    for (int way = 0; way < 2; way++) {
        ASSERT_STATUS(answer_to(askings[way]), HF_UNAVAILABLE);
        ck_assert_int_ge(now_ms() - start_ms, 2000);
        ASSERT_CONTAINS(hf_errmsg(sessions[way]), "no answer in 2 s");
    }
    pid_t server = fake_keeper_serve(keeper);
    ASSERT_STATUS(hf_lock(holder, hf_cluster_name("remote"), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    child_kill(server);
    /* The host lacks this mode, and need not be asked. */
    ASSERT_STATUS(hf_lock(sessions[0], KEY, HF_EXCLUSIVE, HF_ASYNC, 0), HF_BUSY);
}

TEST_LOOP(a_wait_for_the_host_or_the_local_lock_can_be_canceled, 4)
{
    struct fake_keeper *keeper = host_start();
    hf_session *holder = session_open("holder"), *s = session_open("s");
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, _i < 2 ? ALL_MODES : 0x10);
    struct wait wait;

    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    for (int by_operator = 0; by_operator < 2; by_operator++) {
        struct asking asking = ask(_i % 2, s, KEY, HF_EXCLUSIVE, HF_FOREVER);

        WAIT_UNTIL(wait_read(keeper->table, s->agent.index, &wait));
        if (by_operator)
            wait_cancel(keeper->table, &wait);
        else
            hf_cancel(s);
        ASSERT_STATUS(answer_to(asking), HF_CANCELED);
        ck_assert(!has_petition(s) && use_of(keeper, tenure).awaited == 0);
    }
    ASSERT_STATUS(answer_to(ask(_i % 2, s, KEY, HF_EXCLUSIVE, 1)), HF_TIMEOUT);
    ask(1, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    uint32_t slot = s->agent.index;
    session_close(s);
    ck_assert(!petition_read(keeper->table, slot, scratch_alloc(sizeof(struct petition_copy))));
    ck_assert_uint_eq(use_of(keeper, tenure).awaited, 0);
}

TEST_LOOP(a_petition_ends_when_the_sessions_hold_lapses_or_the_host_leaves, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *other = session_open("other");

    fake_keeper_give(keeper, KEY_NAME_TEXT, mode_bit(HF_SHARE));
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
    struct asking upgrade = ask(_i, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    struct asking newcomer = ask(_i, other, KEY, HF_EXCLUSIVE, HF_FOREVER);
    ck_assert(fake_keeper_await(keeper, s->id)->is_holder);
    fake_keeper_await(keeper, other->id);
    if (_i == 1)
        ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
    cluster_end_term(keeper->table);
    ASSERT_STATUS(answer_to(upgrade), HF_LAPSED);
    ck_assert(has_petition(other));
    cluster_leave(keeper->table, cluster_clock_ns());
    ASSERT_STATUS(answer_to(newcomer), HF_UNAVAILABLE);
    ASSERT_STATUS(hf_lock(other, KEY, HF_SHARE, 0, HF_FOREVER), HF_UNAVAILABLE);
}

TEST_LOOP(an_upgrade_leaves_the_local_queue_when_the_sessions_hold_lapses, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *other = session_open("other");

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(other, KEY, HF_SHARE, 0, 0));
    struct asking upgrade = ask(_i, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    await_queued(s);
    ASSERT_OK(hf_unlock(other, KEY, HF_SHARE, 0));
    ASSERT_OK(answer_to(upgrade));
    ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));

    ASSERT_OK(hf_lock(other, KEY, HF_SHARE, 0, 0));
    upgrade = ask(_i, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    await_queued(s);
    cluster_end_term(keeper->table);
    ASSERT_STATUS(answer_to(upgrade), HF_LAPSED);
    ck_assert_uint_eq(use_of(keeper, fake_keeper_give(keeper, KEY_NAME_TEXT, 0)).awaited, 0);
    assert_sound(keeper->session);
}

TEST(a_grant_that_lapses_before_hf_finish_is_not_handed_out)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");
    struct asking asking = ask(1, s, KEY, HF_EXCLUSIVE, HF_FOREVER);

    fake_keeper_admit(keeper, fake_keeper_await(keeper, s->id));
    WAIT_UNTIL(is_ready(s));
    cluster_end_term(keeper->table);
    fake_keeper_extend(keeper, HOUR_MS);
    ASSERT_STATUS(hf_finish(s), HF_PENDING);
    fake_keeper_admit(keeper, fake_keeper_await(keeper, s->id));
    ASSERT_OK(answer_to(asking));
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}

TEST(a_poller_reports_a_request_once_after_all_its_waits)
{
    struct fake_keeper *keeper = host_start();
    hf_session *holder = session_open("holder"), *s = session_open("s");
    char name[] = KEY_NAME_TEXT;
    hf_poller *poller;
    void *data;

    fake_keeper_give(keeper, KEY_NAME_TEXT, mode_bit(HF_SHARE));
    ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_poller_create(&poller));
    ASSERT_OK(hf_poller_add(poller, s, s));
    ask(1, s, hf_cluster_name(name), HF_EXCLUSIVE, HF_FOREVER);
    name[0] = 'x';
    fake_keeper_admit(keeper, fake_keeper_await(keeper, s->id));
    await_queued(s);
    ck_assert_uint_eq(hf_poller_ready(poller, &data, 1), 0);
    ASSERT_OK(hf_unlock(holder, KEY, HF_SHARE, 0));
    WAIT_UNTIL(hf_poller_ready(poller, &data, 1) == 1);
    ASSERT_OK(hf_finish(s));
    ck_assert(hf_holds(s, KEY, HF_EXCLUSIVE) && hf_poller_ready(poller, &data, 1) == 0);
    hf_poller_destroy(poller);
}

TEST(a_pending_request_outwaits_a_stuck_latch)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");
    struct key key = key_of_cluster_name(&s->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));
    struct asking asking = ask(1, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    struct latch latch;

    REQUIRE(bucket_enter_by(&latch, keeper->agent, key_bucket(&s->table, key), NO_DEADLINE));
    fake_keeper_admit(keeper, fake_keeper_await(keeper, s->id));
    WAIT_UNTIL(!has_petition(s));
    ASSERT_STATUS(hf_finish(s), HF_PENDING);
    bucket_leave(&latch);
    ASSERT_OK(answer_to(asking));
}

TEST(local_deadlocks_through_a_cluster_key_have_a_victim)
{
    struct fake_keeper *keeper = host_start();
    hf_session *a = session_open("a"), *b = session_open("b");

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(a, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(b, KEY, HF_SHARE, 0, 0));
    struct asking upgrade = ask(1, a, KEY, HF_EXCLUSIVE, HF_FOREVER);
    ASSERT_STATUS(hf_lock(b, KEY, HF_EXCLUSIVE, 0, HF_FOREVER), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(b), "asked for cluster key \"leader\"");
    ASSERT_OK(hf_unlock(b, KEY, HF_SHARE, 0));
    ASSERT_OK(answer_to(upgrade));

    ASSERT_OK(hf_lock(b, hf_id(1), HF_EXCLUSIVE, 0, 0));
    struct asking ordinary = ask(1, a, hf_id(1), HF_EXCLUSIVE, HF_FOREVER);
    ASSERT_STATUS(hf_lock(b, KEY, HF_SHARE, 0, HF_FOREVER), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(b), "\"leader\"");
    ASSERT_OK(hf_unlock_all(b));
    ASSERT_OK(answer_to(ordinary));
}

static hf_status lock_mixed_keys(hf_session *s, struct call *call)
{
    hf_key keys[] = {
        hf_id(1),     hf_cluster_name("b"), hf_cluster_name("ab"),  hf_cluster_name("cached"),
        hf_name("a"), hf_cluster_name("a"), hf_cluster_name("\xff")};

    return hf_lock_many(s, keys, COUNT_OF(keys), HF_EXCLUSIVE, 0, call->timeout_ms);
}

TEST(many_keys_go_in_the_order_of_their_bytes_with_the_later_ones_as_hints)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *other = session_open("other");

    fake_keeper_give(keeper, "cached", ALL_MODES);
    struct background *call =
        background_start(s, lock_mixed_keys, (struct call){.timeout_ms = HF_FOREVER});
    struct petition_copy *petition = fake_keeper_await(keeper, s->id);
    ck_assert_uint_eq(petition->name_count, 4);
    ck_assert_mem_eq(petition->names, "aabb\xff", 5);
    ck_assert(session_can_lock(other, hf_id(1), HF_EXCLUSIVE));

    fake_keeper_give(keeper, "a", ALL_MODES);
    petition_answer(keeper->table, &petition->id, PETITION_ADMITTED, NULL);
    petition = fake_keeper_await(keeper, s->id);
    ck_assert(!session_can_lock(other, hf_cluster_name("a"), HF_SHARE));
    petition_answer(keeper->table, &petition->id, PETITION_DEADLOCK, NULL);
    ASSERT_STATUS(background_result(call), HF_DEADLOCK);
    ck_assert(session_can_lock(other, hf_cluster_name("a"), HF_SHARE));

    fake_keeper_serve(keeper);
    ASSERT_OK(lock_mixed_keys(s, &(struct call){.timeout_ms = HF_FOREVER}));
}

static hf_status lock_key_and_id(hf_session *s, struct call *call)
{
    return hf_lock_many(s, (hf_key[]){hf_id(1), KEY}, 2, HF_EXCLUSIVE, 0, call->timeout_ms);
}

/* The call has taken the cluster key itself, or has repeated a hold of it. */
TEST_LOOP(many_keys_are_not_handed_out_if_one_has_lapsed_during_the_call, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *other = session_open("other");

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    if (_i == 1)
        ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(other, hf_id(1), HF_EXCLUSIVE, 0, 0));
    struct background *call =
        background_start(s, lock_key_and_id, (struct call){.timeout_ms = HF_FOREVER});
    await_queued(s);
    cluster_end_term(keeper->table);
    fake_keeper_extend(keeper, HOUR_MS);
    fake_keeper_serve(keeper);
    ASSERT_OK(hf_unlock(other, hf_id(1), HF_EXCLUSIVE, 0));

    ASSERT_STATUS(background_result(call), _i == 0 ? HF_OK : HF_LAPSED);
    ASSERT_STATUS(hf_fence(s, KEY, NULL, NULL), _i == 0 ? HF_OK : HF_LAPSED);
    ck_assert(hf_holds(s, hf_id(1), HF_EXCLUSIVE) == (_i == 0));
    ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));
    ck_assert(!hf_holds(s, KEY, HF_EXCLUSIVE));
}

TEST(a_table_of_default_size_takes_100000_keys_and_a_full_one_names_the_setting)
{
    enum {
        COUNT = 100000,
        NAME_SIZE = 16
    };
    char(*names)[NAME_SIZE] = scratch_alloc((size_t)COUNT * NAME_SIZE);
    hf_key *keys = scratch_alloc(COUNT * sizeof *keys);

    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], NAME_SIZE, "invoice/%d", i);
        keys[i] = hf_cluster_name(names[i]);
    }
    DAEMON_START("max_sessions=16");
    fake_keeper_serve(fake_keeper_join(HOUR_MS));
    hf_session *s = session_open("s");
    ASSERT_OK(hf_lock_many(s, keys, COUNT, HF_EXCLUSIVE, 0, HF_FOREVER));
    ck_assert_uint_le(GET(s->agent.slot->wait_serial) / 2, COUNT / PETITION_NAMES_MAX + 1);
    ASSERT_OK(hf_fence(s, keys[COUNT - 1], NULL, NULL));

    fake_keeper_serve(host_start());
    s = session_open("small");
    for (uint32_t i = 0; i < tenure_capacity(&s->table); i++)
        REQUIRE(session_can_lock(s, keys[i], HF_SHARE));
    ASSERT_STATUS(hf_lock(s, keys[COUNT - 1], HF_SHARE, 0, HF_FOREVER), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(s), "raise max_locks");
}
