/* Cluster keys that the host has: refusals, modes, owners, tokens and lapses. */
#include "shm/cluster/layout.h"
#include "tests/client/cluster/common.h"
#include "tests/client/lock/family.h"

#include <signal.h>
#include <unistd.h>

TEST(a_host_in_no_cluster_refuses_and_backs_nothing)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s");
    hf_key keys[] = {hf_id(1), KEY};
    size_t bytes = table_bytes(daemon);

    ASSERT_STATUS(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER), HF_UNAVAILABLE);
    ASSERT_CONTAINS(hf_errmsg(s), "start holdfast-etcd");
    ASSERT_STATUS(hf_lock(s, KEY, HF_SHARE, HF_ASYNC, 0), HF_UNAVAILABLE);
    ASSERT_STATUS(hf_lock_many(s, keys, 2, HF_SHARE, 0, 0), HF_UNAVAILABLE);
    ASSERT_STATUS(hf_unlock(s, KEY, HF_SHARE, 0), HF_NOT_HELD);
    ASSERT_STATUS(hf_fence(s, KEY, NULL, NULL), HF_NOT_HELD);
    ck_assert(!hf_holds(s, hf_id(1), HF_SHARE) && !has_petition(s));
    assert_sound(s);
    ck_assert_uint_eq(table_bytes(daemon), bytes);
}

TEST(bad_keys_and_calls_for_one_host_are_invalid)
{
    static const char longest[CLUSTER_NAME_MAX + 1];
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");
    hf_key bad[] = {hf_cluster_name(NULL), hf_cluster_name(""), hf_cluster_bytes(NULL, 1),
                    hf_cluster_bytes(longest, sizeof longest), hf_cluster_bytes("a", SIZE_MAX)};

    fake_keeper_serve(keeper);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ASSERT_STATUS(hf_lock(s, bad[i], HF_SHARE, 0, 0), HF_INVALID);
        ASSERT_CONTAINS(hf_errmsg(s), "1 to 1024 bytes");
        ASSERT_STATUS(hf_lock_many(s, &bad[i], 1, HF_SHARE, 0, 0), HF_INVALID);
        ASSERT_STATUS(hf_unlock(s, bad[i], HF_SHARE, 0), HF_INVALID);
        ASSERT_STATUS(hf_fence(s, bad[i], NULL, NULL), HF_INVALID);
    }
    ASSERT_OK(hf_lock(s, hf_cluster_bytes(longest, CLUSTER_NAME_MAX), HF_SHARE, 0, HF_FOREVER));
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_STATUS(hf_lock(s, KEY, HF_EXCLUSIVE, HF_ROBUST, 0), HF_INVALID);
    ASSERT_CONTAINS(hf_errmsg(s), "take no cluster key");
    ASSERT_STATUS(hf_mark_abandoned(s, KEY), HF_INVALID);
    ASSERT_STATUS(hf_mark_consistent(s, KEY), HF_INVALID);
    ASSERT_STATUS(hf_sem_acquire(s, KEY, 1, 1, NULL, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_sem_release(s, KEY, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_extend_lock(s, KEY, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_extend_unlock(s, KEY), HF_INVALID);
    ASSERT_STATUS(hf_fence(s, hf_name(KEY_NAME_TEXT), NULL, NULL), HF_INVALID);
    ASSERT_STATUS(hf_fence(NULL, KEY, NULL, NULL), HF_INVALID);
    ck_assert(session_can_lock(session_open("other"), hf_name(KEY_NAME_TEXT), HF_EXCLUSIVE));
}

TEST(the_eight_modes_conflict_as_for_any_key)
{
    struct fake_keeper *keeper = host_start();
    hf_session *a = session_open("a"), *b = session_open("b");

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    for (hf_mode held = HF_ACCESS_SHARE; held <= HF_ACCESS_EXCLUSIVE; held++) {
        ASSERT_OK(hf_lock(a, KEY, held, 0, 0));
        for (hf_mode asked = HF_ACCESS_SHARE; asked <= HF_ACCESS_EXCLUSIVE; asked++)
            REQUIRE(session_can_lock(b, KEY, asked) == !(mode_conflicts(held) & mode_bit(asked)));
        REQUIRE(hf_holds(a, KEY, held));
        ASSERT_OK(hf_unlock(a, KEY, held, 0));
    }
    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(b, KEY, HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(b), "cluster key \"leader\" in share mode: held by session");
}

TEST(owners_release_a_cluster_key_and_a_recall_hears_of_it)
{
    struct fake_keeper *keeper = host_start();
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    hf_session *s = session_open("s");
    struct actor *doomed = actor_start("doomed");

    ASSERT_OK(actor_lock(doomed, KEY, HF_ACCESS_SHARE, 0));
    ASSERT_OK(hf_lock(s, KEY, HF_ROW_SHARE, 0, 0));
    ASSERT_OK(hf_unlock(s, KEY, HF_ROW_SHARE, 0));
    ck_assert(!has_news(keeper, tenure));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock(s, KEY, HF_ROW_SHARE, HF_SESSION, 0));
    tenure_set(keeper->table, tenure, ALL_MODES, 0);
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(s, KEY, HF_ROW_SHARE, 0, 0));
    ASSERT_OK(hf_commit(s));
    ck_assert(!has_news(keeper, tenure));
    ck_assert_uint_eq(use_of(keeper, tenure).held, 0x13);
    ASSERT_OK(hf_abort(s));
    ck_assert(has_news(keeper, tenure));
    ck_assert_uint_eq(use_of(keeper, tenure).held, 0x03);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(has_news(keeper, tenure));
    child_kill(doomed->pid);
    WAIT_UNTIL(has_news(keeper, tenure));
    ck_assert_uint_eq(use_of(keeper, tenure).held, 0);
}

TEST(a_token_rises_when_the_session_gains_a_mode_and_never_otherwise)
{
    struct fake_keeper *keeper = host_start();
    hf_session *a = session_open("a"), *b = session_open("b");
    int64_t valid_ms = 0;

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(a, KEY, HF_SHARE, 0, 0));
    uint64_t first = token_of(a, KEY);
    ck_assert_uint_eq(first, (keeper->revision << TOKEN_COUNTER_BITS) + 1);
    ASSERT_OK(hf_fence(a, KEY, NULL, &valid_ms));
    ck_assert(valid_ms <= HOUR_MS && valid_ms > HOUR_MS - TEST_TIMEOUT_S * 1000);
    ASSERT_STATUS(hf_fence(b, KEY, NULL, NULL), HF_NOT_HELD);

    ck_assert(session_can_lock(b, KEY, HF_SHARE));
    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_begin(a));
    ASSERT_OK(hf_lock(a, KEY, HF_SHARE, 0, 0));
    ck_assert_uint_eq(token_of(a, KEY), first);

    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, 0));
    uint64_t second = token_of(a, KEY);
    ck_assert_uint_gt(second, first);
    ASSERT_OK(hf_abort(a));
    ck_assert_uint_eq(token_of(a, KEY), second);

    /* A call that fails changes nothing. */
    hf_key keys[] = {hf_id(1), KEY};
    ASSERT_OK(hf_lock(b, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock_many(a, keys, 2, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ck_assert_uint_eq(token_of(a, KEY), second);

    ASSERT_OK(hf_unlock(a, KEY, HF_SHARE, 0));
    ASSERT_OK(hf_lock(b, KEY, HF_EXCLUSIVE, 0, 0));
    ck_assert_uint_gt(token_of(b, KEY), second);
}

TEST(a_hold_keeps_its_token_and_term_when_its_record_moves)
{
    struct fake_keeper *keeper = host_start();
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    hf_session *s = session_open("s");

    ASSERT_OK(hf_begin(s));
    for (uint64_t id = 0; id < 500; id++)
        ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, HF_SESSION, 0));
    uint64_t token = token_of(s, KEY);
    struct key key = key_of_cluster_name(&s->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));
    const _Atomic uint64_t *bucket = &s->table.buckets[key_bucket(&s->table, key)];
    uint32_t record = bucket_head(GET(*bucket));
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_ne(bucket_head(GET(*bucket)), record);
    ck_assert_uint_eq(token_of(s, KEY), token);
    ck_assert_uint_eq(use_of(keeper, tenure).held, mode_bit(HF_EXCLUSIVE));
}

TEST(a_worn_tenure_is_reported_and_one_without_tokens_needs_new_ones)
{
    struct fake_keeper *keeper = host_start();
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    _Atomic uint64_t *word = &tenure_at(keeper->table, tenure)->word;
    hf_session *s = session_open("s");

    *word += TENURE_WORN - 1;
    ck_assert(session_can_lock(s, KEY, HF_SHARE) && has_news(keeper, tenure));
    *word += TENURE_WORN - 2;
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
    uint64_t last = token_of(s, KEY);
    ck_assert_uint_eq(last & TENURE_COUNTER, TENURE_COUNTER);

    struct asking asking = ask(1, s, KEY, HF_EXCLUSIVE, HF_FOREVER);
    tenure_rebase(keeper->table, tenure, keeper->revision);
    ck_assert_uint_eq(tenure_token(keeper->table, tenure), last);
    fake_keeper_admit(keeper, fake_keeper_await(keeper, s->id));
    ASSERT_OK(answer_to(asking));
    ck_assert_uint_gt(token_of(s, KEY), last);
}

/* The hold lapses by its deadline, by the end of its term, or by a deadline that then moves on. */
TEST_LOOP(a_lapse_is_for_good_and_blocks_local_rivals_until_the_unlock, 3)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s"), *rival = session_open("rival");
    uint64_t token = 7;

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    cluster_set_trouble(keeper->table, "etcd is full: compact it");
    if (_i != 1) {
        fake_keeper_set_time_left(keeper, 0);
        ck_assert(!cluster_extend(keeper->table, NO_DEADLINE));
        ASSERT_STATUS(hf_fence(s, KEY, &token, NULL), HF_LAPSED);
    }
    if (_i != 2)
        cluster_end_term(keeper->table);
    fake_keeper_set_time_left(keeper, HOUR_MS);
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);

    ASSERT_STATUS(hf_fence(s, KEY, &token, NULL), HF_LAPSED);
    ASSERT_CONTAINS(hf_errmsg(s), "etcd is full: compact it");
    ck_assert_uint_eq(token, 7);
    ASSERT_STATUS(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0), HF_LAPSED);
    ASSERT_STATUS(hf_lock(s, KEY, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_LAPSED);
    ASSERT_STATUS(hf_lock(rival, KEY, HF_SHARE, 0, 0), HF_BUSY);
    ck_assert_uint_eq(use_of(keeper, tenure).held, _i == 2 ? mode_bit(HF_EXCLUSIVE) : 0);
    ASSERT_OK(hf_check(s));
    ck_assert(hf_holds(s, hf_id(1), HF_EXCLUSIVE));

    ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));
    ASSERT_STATUS(hf_fence(s, KEY, NULL, NULL), HF_NOT_HELD);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}

TEST(a_descendant_gets_no_exemption_but_passes_a_recall)
{
    struct fake_keeper *keeper = host_start();
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    hf_session *parent = session_open("parent"), *stranger = session_open("stranger");
    hf_session *child = child_of(parent, 0), *grandchild = child_of(child, 0);
    hf_session *detached = child_of(parent, HF_DETACHED);

    ASSERT_OK(hf_lock(parent, KEY, HF_SHARE, 0, 0));
    ASSERT_STATUS(hf_lock(grandchild, KEY, HF_EXCLUSIVE, 0, HF_FOREVER), HF_STATE);
    ASSERT_CONTAINS(hf_errmsg(grandchild), "would fence it out");
    ASSERT_STATUS(hf_lock(detached, KEY, HF_EXCLUSIVE, 0, 0), HF_BUSY);

    tenure_set(keeper->table, tenure, ALL_MODES, 0);
    ck_assert(session_can_lock(grandchild, KEY, HF_SHARE));
    ck_assert(session_can_lock(detached, KEY, HF_SHARE));
    ck_assert(session_can_lock(parent, KEY, HF_EXCLUSIVE));
    ASSERT_STATUS(hf_lock(stranger, KEY, HF_SHARE, 0, 1), HF_TIMEOUT);

    tenure_set(keeper->table, tenure, mode_bit(HF_SHARE), 0);
    ask(1, child, KEY, HF_ROW_SHARE, HF_FOREVER);
    ck_assert(fake_keeper_await(keeper, child->id)->is_holder);
    hf_disconnect(detached);
    hf_disconnect(grandchild);
    hf_disconnect(child);
}

TEST_LOOP(a_descendant_is_refused_if_its_ancestor_gets_the_key_first, 2)
{
    struct fake_keeper *keeper = host_start();
    hf_session *holder = session_open("holder"), *parent = session_open("parent");
    hf_session *child = child_of(parent, 0);
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);

    ASSERT_OK(hf_lock(holder, KEY, HF_EXCLUSIVE, 0, 0));
    struct asking of_parent = ask(1, parent, KEY, HF_EXCLUSIVE, HF_FOREVER);
    struct asking of_child = ask(_i, child, KEY, HF_EXCLUSIVE, HF_FOREVER);
    await_queued(child);
    ASSERT_OK(hf_unlock(holder, KEY, HF_EXCLUSIVE, 0));
    ASSERT_OK(answer_to(of_parent));
    ASSERT_STATUS(answer_to(of_child), HF_STATE);
    ck_assert_uint_eq(token_of(parent, KEY), tenure_token(keeper->table, tenure));
    hf_disconnect(child);
}

static hf_status copy_handle(hf_session *s, struct call *call)
{
    memcpy((char *)(uintptr_t)call->value, s->handle, HANDLE_SIZE);
    return HF_OK;
}

/* In the second run hf_keep_fd keeps it, so its token may still be in use. */
TEST_LOOP(an_ancestor_that_has_ended_is_no_reason_to_refuse_before_it_is_reaped, 2)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    char *handle = scratch_shared(HANDLE_SIZE);
    struct actor *parent = actor_start("parent");
    hf_session *child;

    fake_keeper_give(fake_keeper_join(HOUR_MS), KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(actor_lock(parent, KEY, HF_EXCLUSIVE, 0));
    actor_send(parent, copy_handle, (struct call){.value = (uintptr_t)handle});
    ASSERT_OK(actor_result(parent));
    ASSERT_OK(open_below(handle, 0, &child));
    if (_i == 1) {
        actor_send(parent, leave_session_kept, (struct call){0});
        ASSERT_OK(actor_result(parent));
    }
    child_stop(daemon->pid);
    child_kill(parent->pid);
    hf_status status = hf_lock(child, KEY, HF_EXCLUSIVE, 0, HF_FOREVER);
    child_continue(daemon->pid);
    if (_i == 1)
        kill((pid_t)actor_value(parent), SIGKILL);
    ASSERT_STATUS(status, _i == 0 ? HF_OK : HF_STATE);
    hf_disconnect(child);
}

TEST(a_fork_child_holds_nothing_and_can_lock)
{
    struct fake_keeper *keeper = host_start();
    hf_session *s = session_open("s");

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(s, KEY, HF_SHARE, 0, 0));
    pid_t pid = child_fork();
    if (pid == 0) {
        ASSERT_STATUS(hf_fence(s, KEY, NULL, NULL), HF_FORKED);
        ASSERT_STATUS(hf_lock(s, KEY, HF_SHARE, 0, 0), HF_FORKED);
        session_close(s);
        s = session_open("child");
        _exit(!session_can_lock(s, KEY, HF_SHARE) || session_can_lock(s, KEY, HF_EXCLUSIVE));
    }
    ck_assert_int_eq(child_wait(pid), 0);
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}
