/* The stress ledger finds every overlap, and takes no killed worker for one. */
#include "cli/stress/ledger.h"
#include "tests/support/harness.h"

static uint32_t claim(struct ledger *ledger, uint32_t seat, hf_mode mode)
{
    hf_mode rival_mode;

    return ledger_claim(ledger, seat, &(struct ancestors){0}, 5, mode, &rival_mode);
}

TEST(claims_conflict_exactly_as_locks_do)
{
    DAEMON_START();
    hf_session *holder = session_open("holder"), *other = session_open("other");
    struct ledger *ledger = ledger_new(200);

    for (hf_mode held = HF_ACCESS_SHARE; held <= HF_ACCESS_EXCLUSIVE; held++) {
        ASSERT_OK(hf_lock(holder, hf_id(1), held, 0, 0));
        REQUIRE(claim(ledger, 199, held) == NO_CLAIMANT);
        for (hf_mode wanted = HF_ACCESS_SHARE; wanted <= HF_ACCESS_EXCLUSIVE; wanted++) {
            REQUIRE(claim(ledger, 0, wanted) ==
                    (session_can_lock(other, hf_id(1), wanted) ? NO_CLAIMANT : 199));
            REQUIRE(ledger_withdraw(ledger, 0, 5, wanted));
        }
        REQUIRE(ledger_withdraw(ledger, 199, 5, held));
        ASSERT_OK(hf_unlock_all(holder));
    }
}

TEST(a_doomed_worker_that_outlives_its_lock_finds_out)
{
    struct ledger *ledger = ledger_new(2);

    claim(ledger, 0, HF_EXCLUSIVE);
    ledger->seats[0].doomed = true;
    REQUIRE(claim(ledger, 1, HF_EXCLUSIVE) == NO_CLAIMANT);
    REQUIRE(!ledger_withdraw(ledger, 0, 5, HF_EXCLUSIVE));
}

TEST(an_ancestor_is_no_rival_but_the_next_session_in_its_place_is)
{
    struct ledger *ledger = ledger_new(2);
    uint32_t parent = ledger_further_claimant(ledger, 0, 0);
    struct ancestors ancestors = {1, {{parent, 77}}};
    hf_mode mode;

    ledger->claimants[parent].session = 77;
    claim(ledger, parent, HF_EXCLUSIVE);
    REQUIRE(ledger_claim(ledger, 1, &ancestors, 5, HF_EXCLUSIVE, &mode) == NO_CLAIMANT);
    ledger->claimants[parent].session = 78;
    REQUIRE(ledger_claim(ledger, 1, &ancestors, 5, HF_EXCLUSIVE, &mode) == parent);
    ledger_vacate(ledger, 0);
    REQUIRE(claim(ledger, 1, HF_EXCLUSIVE) == NO_CLAIMANT);
}

TEST(a_vacated_seat_has_no_claims_and_no_excuse)
{
    struct ledger *ledger = ledger_new(2);

    claim(ledger, 0, HF_EXCLUSIVE);
    ledger->seats[0].doomed = true;
    ledger_vacate(ledger, 0);
    REQUIRE(claim(ledger, 1, HF_SHARE) == NO_CLAIMANT);
    REQUIRE(claim(ledger, 0, HF_SHARE) == NO_CLAIMANT);
    REQUIRE(claim(ledger, 1, HF_EXCLUSIVE) == 0);
}
