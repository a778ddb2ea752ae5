/* Stops or kills a session, or the keeper, at each step of its work on a cluster key. */
#include "shm/cluster/layout.h"
#include "shm/lock/bucket.h"
#include "tests/client/cluster/common.h"
#include "tests/sweep/pace.h"
#include "tests/sweep/sweep.h"

#include <unistd.h>

enum {
    SAMPLE_SIZE = 96
};

static struct fake_keeper *keeper;
static hf_session *own;

static struct outcome {
    hf_status status, fence;
    uint64_t token;
    int64_t valid_ms;
    bool is_told;
    struct key_use use;
} * outcome;

static struct sweep open_sweep(const char *who, const char *name, enum effect least_effect)
{
    tracing_require();
    keeper = host_start();
    pace_init(keeper->table);
    outcome = scratch_shared(sizeof *outcome);
    return (struct sweep){
        .who = who, .name = name, .least_effect = least_effect, .sample_size = SAMPLE_SIZE};
}

/* The child opens a session, prepares, runs, and then exits with its holds. */
static struct tracee start(void (*prepare)(void), void (*run)(void))
{
    pid_t pid = child_fork();

    if (pid == 0) {
        own = session_open("victim");
        prepare();
        tracee_await_adoption();
        run();
        outcome->fence = hf_fence(own, KEY, &outcome->token, NULL);
        _exit(0);
    }
    struct tracee tracee = tracee_adopt(pid);
    tracee_aim(&tracee, (uintptr_t)run);
    tracee_await_call(&tracee);
    return tracee;
}

static void await_reaping(uint32_t sessions)
{
    WAIT_UNTIL(table_slots_used(keeper->table) == FIRST_CLIENT_SLOT + sessions);
}

static void warm_up(void)
{
    REQUIRE(session_can_lock(own, KEY, HF_SHARE));
}

/* With a timeout that has passed by the first sleep, so that a petition ends at once. */
static NOINLINE void lock_key(void)
{
    pace_set(PACE_HURRIED);
    outcome->status = hf_lock(own, KEY, HF_EXCLUSIVE, 0, 1);
}

/* The host gives the key up if it may. With drops, the tenure's place goes to another key. */
static void give_up(struct tracee *tracee, uint32_t tenure, bool drops)
{
    struct key_use use;

    tenure_set(keeper->table, tenure, 0, 0);
    bool is_given_up = tenure_use(keeper->agent, tenure, &use) && use.held == 0;
    if (is_given_up && drops) {
        tenure_drop(keeper->table, tenure);
        REQUIRE(fake_keeper_give(keeper, "other", ALL_MODES) == tenure);
    }
    REQUIRE(tracee_finish(tracee) == 0);
    REQUIRE(outcome->status == HF_TIMEOUT || (outcome->status == HF_OK && !is_given_up));
    tenure_drop(keeper->table, tenure);
}

static void race_withdrawal(struct tracee *tracee, uint32_t tenure)
{
    give_up(tracee, tenure, false);
}

static void race_drop(struct tracee *tracee, uint32_t tenure)
{
    give_up(tracee, tenure, true);
}

/* A hold that the new term does not know of has lapsed. */
static void race_end_of_term(struct tracee *tracee, uint32_t tenure)
{
    struct key_use use;

    cluster_end_term(keeper->table);
    fake_keeper_extend(keeper, HOUR_MS);
    tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, 0);
    REQUIRE(!tenure_use(keeper->agent, tenure, &use) || use.held == 0);
    REQUIRE(tracee_finish(tracee) == 0);
    REQUIRE(outcome->fence == (outcome->status == HF_OK ? HF_LAPSED : HF_NOT_HELD));
}

/* The token is above all before it, and below all that come after. */
static void race_new_tokens(struct tracee *tracee, uint32_t tenure)
{
    uint64_t warm_up_token = (keeper->revision << TOKEN_COUNTER_BITS) + 1;

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    REQUIRE(tracee_finish(tracee) == 0);
    if (outcome->status == HF_OK)
        REQUIRE(outcome->token > warm_up_token &&
                outcome->token <= tenure_token(keeper->table, tenure));
}

TEST_LOOP(a_stopped_client_never_outruns_the_keeper_of_a_cluster_key, 4)
{
    static const char *const names[] = {"a withdrawal", "a drop", "the end of a term",
                                        "new tokens"};
    void (*const races[])(struct tracee *, uint32_t) = {race_withdrawal, race_drop,
                                                        race_end_of_term, race_new_tokens};
    struct sweep sweep = open_sweep("stopped client", names[_i], EFFECT_READ);

    while (sweep_next(&sweep)) {
        uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
        struct tracee tracee = start(warm_up, lock_key);

        sweep_seek(&sweep, &tracee);
        tracee_stop(&tracee);
        assert_sound(keeper->session);
        races[_i](&tracee, tenure);
        await_reaping(1);
    }
}

static void hold_key(void)
{
    ASSERT_OK(hf_lock(own, KEY, HF_SHARE, 0, 0));
}

static NOINLINE void fence_key(void)
{
    outcome->status = hf_fence(own, KEY, NULL, &outcome->valid_ms);
}

/* It is stopped for twice the ttl, and the heartbeats go on. */
TEST(a_stopped_client_is_promised_a_cluster_key_for_one_ttl_at_most)
{
    struct sweep sweep = open_sweep("stopped client", "hf_fence", EFFECT_READ);

    fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    while (sweep_next(&sweep)) {
        struct tracee tracee = start(hold_key, fence_key);

        sweep_seek(&sweep, &tracee);
        tracee_stop(&tracee);
        pace_skip_boottime(2 * HOUR_MS / 1000);
        fake_keeper_set_time_left(keeper, HOUR_MS);
        REQUIRE(tracee_finish(&tracee) == 0);
        ASSERT_OK(outcome->status);
        ck_assert_int_le(outcome->valid_ms, HOUR_MS);
        await_reaping(1);
    }
}

static uint32_t recalled;

static void open_annex(void)
{
    REQUIRE(cluster_is_in_use(&own->table));
}

static NOINLINE void look_for_holders(void)
{
    outcome->is_told = tenure_use(&own->agent, recalled, &outcome->use);
}

/* Changes a bucket until its word is as it was. */
static void bring_version_round(uint32_t bucket, uint64_t word)
{
    struct latch latch;

    while (GET(keeper->table->buckets[bucket]) != word) {
        REQUIRE(bucket_enter_by(&latch, keeper->agent, bucket, NO_DEADLINE));
        bucket_leave(&latch);
    }
}

/* The bucket's chain leads through two ids to the hold, and the second id is released. */
TEST(a_stopped_keeper_misses_no_hold_of_a_cluster_key_when_the_version_comes_round)
{
    struct sweep sweep = open_sweep("stopped keeper", "looking for holders", EFFECT_READ);
    hf_session *s = session_open("holder");
    struct key key = key_of_cluster_name(&s->table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT));
    uint32_t bucket = key_bucket(&s->table, key);
    uint64_t second = id_in_bucket(s, bucket, 0);
    uint64_t first = id_in_bucket(s, bucket, second);

    sweep.sample_size *= 4; /* only two of the steps lead from one list to the next */
    recalled = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, 0));
    tenure_set(keeper->table, recalled, 0, 0);
    while (sweep_next(&sweep)) {
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_lock(s, hf_id(second), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_lock(s, hf_id(first), HF_EXCLUSIVE, 0, 0));
        struct tracee tracee = start(open_annex, look_for_holders);

        sweep_seek(&sweep, &tracee);
        tracee_stop(&tracee);
        uint64_t word = GET(s->table.buckets[bucket]);
        if (!(word & BUCKET_OWNER)) {
            ASSERT_OK(hf_unlock(s, hf_id(second), HF_EXCLUSIVE, 0));
            bring_version_round(bucket, word);
        }
        REQUIRE(tracee_finish(&tracee) == 0);
        REQUIRE(outcome->is_told);
        ck_assert_uint_eq(outcome->use.held, mode_bit(HF_EXCLUSIVE));
        ASSERT_OK(hf_commit(s));
        await_reaping(2);
    }
}

/* It takes the local lock, backs out, petitions and gives up; and takes and releases a mode. */
static NOINLINE void petition_and_release(void)
{
    pace_set(PACE_HURRIED);
    ASSERT_STATUS(hf_lock(own, KEY, HF_EXCLUSIVE, 0, 0), HF_UNAVAILABLE);
    warm_up();
}

TEST(a_killed_client_leaves_no_petition_and_no_hold_of_a_cluster_key)
{
    struct sweep sweep = open_sweep("killed client", "a petition", EFFECT_WRITE);
    uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, mode_bit(HF_SHARE));
    struct petition_copy petition;

    while (sweep_next(&sweep)) {
        struct tracee tracee = start(warm_up, petition_and_release);

        sweep_seek(&sweep, &tracee);
        tracee_kill(&tracee);
        await_reaping(1);
        struct key_use use = use_of(keeper, tenure);
        REQUIRE(use.held == 0 && use.awaited == 0);
        REQUIRE(!petition_read(keeper->table, FIRST_CLIENT_SLOT + 1, &petition));
        assert_sound(keeper->session);
    }
}

static const char long_name[] = "a name that is too long for one cell of a tenure, and so has two";
static uint64_t next_base;

static void take_over(void)
{
    WAIT_UNTIL(cluster_join(&own->agent) == 0);
}

static NOINLINE void change_tenures(void)
{
    const struct table *table = &own->table;
    uint32_t added = tenure_add(table, long_name, strlen(long_name));

    tenure_rebase(table, tenure_find(table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT)), next_base);
    tenure_drop(table, added);
    cluster_set_membership(table, &(struct membership){.incarnation = 2, .host = "there"});
}

static NOINLINE void end_term(void)
{
    cluster_end_term(&own->table);
}

/* The next keeper finds the hold as it was, or lapsed, and has all the room that there was. */
static void assert_mended(hf_session *holder, uint64_t token, bool may_lapse)
{
    const struct table *table = keeper->table;
    uint32_t added = tenure_find(table, long_name, strlen(long_name));
    struct standing standing;

    REQUIRE(!GET(table->cluster.header->is_changing));
    assert_sound(holder);
    cluster_standing(table, &standing);
    ck_assert_str_eq(standing.membership.host,
                     standing.membership.incarnation == 1 ? "here" : "there");
    if (!cluster_extend(table, cluster_clock_ns() + HOUR_MS * MILLISECOND_NS)) {
        cluster_end_term(table);
        fake_keeper_extend(keeper, HOUR_MS);
    }
    if (may_lapse && tenure_find(table, KEY_NAME_TEXT, strlen(KEY_NAME_TEXT)) == 0) {
        ASSERT_STATUS(hf_fence(holder, KEY, NULL, NULL), HF_LAPSED);
        return;
    }
    ASSERT_OK(hf_lock(holder, KEY, HF_EXCLUSIVE, 0, 0));
    REQUIRE(token_of(holder, KEY) > token);
    tenure_drop(table, added != 0 ? added : tenure_add(table, long_name, strlen(long_name)));
    REQUIRE(tenure_end(table) <= 3 && GET(table->cluster.header->cells.end) <= 4);
}

TEST_LOOP(a_killed_keeper_of_cluster_keys_is_mended_by_the_next, 2)
{
    struct sweep sweep =
        open_sweep("killed keeper", _i == 0 ? "changing tenures" : "ending a term", EFFECT_WRITE);
    hf_session *holder = session_open("holder");

    while (sweep_next(&sweep)) {
        fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
        tenure_drop(keeper->table, tenure_add(keeper->table, long_name, strlen(long_name)));
        ASSERT_OK(hf_lock(holder, KEY, HF_SHARE, 0, 0));
        next_base = ++keeper->revision;
        SET(keeper->table->cluster.header->keeper, 0);
        struct tracee tracee = start(take_over, _i == 0 ? change_tenures : end_term);
        uint64_t token = token_of(holder, KEY);

        sweep_seek(&sweep, &tracee);
        tracee_kill(&tracee);
        assert_sound(holder);
        await_reaping(2);
        REQUIRE(cluster_join(keeper->agent) == 0);
        assert_mended(holder, token, _i == 1);
        ASSERT_OK(hf_unlock_all(holder));
    }
}

/* A request that is granted has a token above the last. */
static hf_status take_next_token(hf_session *s, uint64_t *last)
{
    uint64_t token;

    pace_set(PACE_HURRIED);
    hf_status status = hf_lock(s, KEY, HF_EXCLUSIVE, 0, 1);
    pace_set(PACE_REAL);
    REQUIRE(status == HF_OK || status == HF_TIMEOUT);
    if (status == HF_OK) {
        token = token_of(s, KEY);
        ck_assert_uint_gt(token, *last);
        *last = token;
    }
    return status;
}

/* A hold that is granted while the term is being ended lapses with it. */
TEST_LOOP(a_stopped_keeper_lets_no_token_of_a_cluster_key_fall, 2)
{
    struct sweep sweep =
        open_sweep("stopped keeper", _i == 0 ? "changing tenures" : "ending a term", EFFECT_WRITE);
    hf_session *s = session_open("client");
    uint64_t last = 0;

    while (sweep_next(&sweep)) {
        fake_keeper_extend(keeper, HOUR_MS);
        fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
        tenure_drop(keeper->table, tenure_add(keeper->table, long_name, strlen(long_name)));
        ASSERT_OK(take_next_token(s, &last));
        ASSERT_OK(hf_unlock_all(s));
        next_base = ++keeper->revision;
        SET(keeper->table->cluster.header->keeper, 0);
        struct tracee tracee = start(take_over, _i == 0 ? change_tenures : end_term);

        sweep_seek(&sweep, &tracee);
        tracee_stop(&tracee);
        bool is_held = take_next_token(s, &last) == HF_OK;
        REQUIRE(tracee_finish(&tracee) == 0);
        if (is_held)
            ASSERT_STATUS(hf_fence(s, KEY, NULL, NULL), _i == 0 ? HF_OK : HF_LAPSED);
        ASSERT_OK(hf_unlock_all(s));
        ASSERT_STATUS(take_next_token(s, &last), _i == 0 ? HF_OK : HF_TIMEOUT);
        ASSERT_OK(hf_unlock_all(s));
        await_reaping(2);
    }
}

TEST(a_killed_keeper_leaves_the_local_lock_of_a_cluster_key_usable)
{
    struct sweep sweep = open_sweep("killed keeper", "looking for holders", EFFECT_WRITE);
    hf_session *s = session_open("holder");

    recalled = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
    while (sweep_next(&sweep)) {
        ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, HF_FOREVER));
        struct tracee tracee = start(open_annex, look_for_holders);

        sweep_seek(&sweep, &tracee);
        tracee_kill(&tracee);
        ck_assert_uint_eq(use_of(keeper, recalled).held, mode_bit(HF_EXCLUSIVE));
        ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));
        await_reaping(2);
        assert_sound(s);
    }
}
