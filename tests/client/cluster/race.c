/* Sessions take a key as fast as they can, while the keeper gives it up and gets it back. */
#include "tests/client/cluster/common.h"

#include <unistd.h>

enum {
    WORKERS = 2,
    RACE_MS = 500,
    LEAST_HANDOFFS = 200,
    GUARDED_SPINS = 50,
};

struct race {
    atomic_bool is_elsewhere; /* another host has the key */
    atomic_bool is_over;
    _Atomic uint64_t token;
    atomic_uint grants;
};

static _Noreturn void work(struct race *race, unsigned flags)
{
    hf_session *s = session_open("worker");

    while (!race->is_over) {
        hf_status status = hf_lock(s, KEY, HF_EXCLUSIVE, flags, 10);

        if (status == HF_PENDING)
            status = session_await_finish(s);
        if (status == HF_TIMEOUT)
            continue;
        ASSERT_OK(status);
        uint64_t token = token_of(s, KEY);
        REQUIRE(atomic_exchange(&race->token, token) < token);
        for (int spin = 0; spin < GUARDED_SPINS; spin++)
            REQUIRE(!race->is_elsewhere);
        race->grants++;
        ASSERT_OK(hf_unlock(s, KEY, HF_EXCLUSIVE, 0));
    }
    session_close(s);
    _exit(0);
}

static void admit_all(const struct table *table)
{
    struct petition_copy petition;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++)
        if (petition_read(table, slot, &petition))
            petition_answer(table, &petition.id, PETITION_ADMITTED, NULL);
}

TEST(no_grant_outruns_a_withdrawal_and_tokens_rise)
{
    struct fake_keeper *keeper = host_start();
    struct race *race = scratch_shared(sizeof *race);
    int64_t start_ms = now_ms();
    pid_t workers[WORKERS];
    unsigned handoffs = 0;

    for (unsigned i = 0; i < WORKERS; i++)
        if ((workers[i] = child_fork()) == 0)
            work(race, i == 0 ? 0 : HF_ASYNC);
    while ((handoffs < LEAST_HANDOFFS || now_ms() < start_ms + RACE_MS) &&
           now_ms() < start_ms + WAIT_LIMIT_MS && !child_has_ended(workers[0]) &&
           !child_has_ended(workers[1])) {
        uint32_t tenure = fake_keeper_give(keeper, KEY_NAME_TEXT, ALL_MODES);
        unsigned grants = race->grants;
        struct key_use use;

        admit_all(keeper->table);
        if (grants == race->grants)
            usleep(1);
        tenure_set(keeper->table, tenure, 0, 0);
        if (!tenure_use(keeper->agent, tenure, &use) || use.held != 0)
            continue;
        race->is_elsewhere = true;
        if (handoffs % 2 == 0)
            tenure_drop(keeper->table, tenure);
        usleep(1);
        race->is_elsewhere = false;
        handoffs += grants != race->grants;
    }
    race->is_over = true;
    for (unsigned i = 0; i < WORKERS; i++)
        ck_assert_int_eq(child_wait(workers[i]), 0);
    ck_assert_uint_gt(handoffs, 0);
}
