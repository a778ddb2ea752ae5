/* Stops or kills a session, or kills the keeper, at each step of its work on a cluster key. */
#include "shm/cluster/layout.h"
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
