#include "cli/stress/ledger.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MODE_COUNT = 8,
    FAMILY_SIZE_MAX = 192,
};

/* Written out apart from the library's table, so that a fault there cannot agree with itself. */
static const char conflicts[MODE_COUNT][MODE_COUNT + 1] = {
    ".......X", /* access share */
    "......XX", /* row share */
    "....XXXX", /* row exclusive */
    "...XXXXX", /* share update exclusive */
    "..XX.XXX", /* share */
    "..XXXXXX", /* share row exclusive */
    ".XXXXXXX", /* exclusive */
    "XXXXXXXX", /* access exclusive */
};

static size_t claim_words(const struct ledger *ledger)
{
    return (ledger_claimant_count(ledger) + 63) / 64;
}

static _Atomic uint64_t *claims_of(const struct ledger *ledger, uint32_t key, hf_mode mode)
{
    return ledger->claims + ((size_t)key * MODE_COUNT + mode - 1) * claim_words(ledger);
}

static uint64_t bit_of(uint32_t claimant)
{
    return UINT64_C(1) << claimant % 64;
}

static void *share(size_t count, size_t size)
{
    void *memory =
        mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

struct ledger *ledger_new(uint32_t seat_count)
{
    struct ledger *ledger = share(1, sizeof *ledger);
    uint32_t family_size = 12 + seat_count / 8;

    if (ledger == NULL || getrandom(&ledger->space, sizeof ledger->space, 0) < 0)
        return NULL;
    ledger->seat_count = seat_count;
    ledger->host_count = seat_count < HOSTS_MAX ? seat_count : HOSTS_MAX;
    ledger->family_size = family_size < FAMILY_SIZE_MAX ? family_size : FAMILY_SIZE_MAX;
    ledger->complainant = NO_SEAT;
    ledger->seats = share(seat_count, sizeof *ledger->seats);
    ledger->claimants = share(ledger_claimant_count(ledger), sizeof *ledger->claimants);
    ledger->facts = share(ledger_key_count(ledger), sizeof *ledger->facts);
    ledger->claims =
        share(claim_words(ledger) * ledger_key_count(ledger) * MODE_COUNT, sizeof *ledger->claims);
    if (ledger->seats == NULL || ledger->claimants == NULL || ledger->facts == NULL ||
        ledger->claims == NULL)
        return NULL;
    return ledger;
}

/*
 * The claim is read again after the doom, because of this interleaving:
 *   1. we see a dead worker's claim;
 *   2. the supervisor vacates its seat: first the claims, then the doom;
 *   3. we see that the seat is not doomed.
 * A claim that is there after step 3 is a live worker's, and we hold the lock all the while.
 */
static bool claim_is_live(struct ledger *ledger, _Atomic uint64_t *word, uint32_t claimant)
{
    if (!ledger->seats[ledger_seat_of(ledger, claimant)].doomed)
        return *word & bit_of(claimant);
    *word &= ~bit_of(claimant);
    return false;
}

/* Once an ancestor has ended, its place may have gone to a stranger. */
static bool is_ancestor(const struct ledger *ledger, const struct ancestors *ancestors,
                        uint32_t claimant)
{
    for (uint32_t i = 0; i < ancestors->count; i++) {
        if (ancestors->list[i].claimant == claimant &&
            ancestors->list[i].session == ledger->claimants[claimant].session)
            return true;
    }
    return false;
}

static uint32_t find_rival(struct ledger *ledger, uint32_t own, const struct ancestors *ancestors,
                           uint32_t key, hf_mode mode)
{
    _Atomic uint64_t *words = claims_of(ledger, key, mode);

    for (uint32_t word = 0; word < claim_words(ledger); word++) {
        for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
            uint32_t other = word * 64 + (uint32_t)__builtin_ctzll(bits);

            if (other != own && !is_ancestor(ledger, ancestors, other) &&
                claim_is_live(ledger, &words[word], other))
                return other;
        }
    }
    return NO_CLAIMANT;
}

uint32_t ledger_claim(struct ledger *ledger, uint32_t claimant, const struct ancestors *ancestors,
                      uint32_t key, hf_mode mode, hf_mode *rival_mode)
{
    claims_of(ledger, key, mode)[claimant / 64] |= bit_of(claimant);
    for (hf_mode other = HF_ACCESS_SHARE; other <= HF_ACCESS_EXCLUSIVE; other++) {
        if (conflicts[mode - 1][other - 1] != 'X')
            continue;
        uint32_t rival = find_rival(ledger, claimant, ancestors, key, other);
        if (rival != NO_CLAIMANT) {
            *rival_mode = other;
            return rival;
        }
    }
    return NO_CLAIMANT;
}

bool ledger_withdraw(struct ledger *ledger, uint32_t claimant, uint32_t key, hf_mode mode)
{
    uint64_t bit = bit_of(claimant);

    return atomic_fetch_and(&claims_of(ledger, key, mode)[claimant / 64], ~bit) & bit;
}

static bool has_claim(const struct ledger *ledger, uint32_t claimant, uint32_t key, hf_mode mode)
{
    return claims_of(ledger, key, mode)[claimant / 64] & bit_of(claimant);
}

/* The doom is read before the claim, for the reason given at claim_is_live. */
uint64_t ledger_holder(const struct ledger *ledger, uint32_t claimant, uint32_t key, hf_mode mode)
{
    uint64_t session = ledger->claimants[claimant].session;
    bool holds = !ledger->seats[ledger_seat_of(ledger, claimant)].doomed &&
                 has_claim(ledger, claimant, key, mode);

    return holds && ledger->claimants[claimant].session == session ? session : 0;
}

static void withdraw_all(struct ledger *ledger, uint32_t claimant)
{
    for (uint32_t key = 0; key < ledger_key_count(ledger); key++) {
        for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
            if (has_claim(ledger, claimant, key, mode))
                ledger_withdraw(ledger, claimant, key, mode);
        }
    }
}

void ledger_vacate(struct ledger *ledger, uint32_t seat)
{
    withdraw_all(ledger, seat);
    if (seat < ledger->host_count) {
        for (uint32_t index = 0; index < FURTHER_SESSIONS; index++)
            withdraw_all(ledger, ledger_further_claimant(ledger, seat, index));
        ledger->hosts[seat].offering = 0;
        ledger->hosts[seat].awaited_by = 0;
    }
    ledger->seats[seat].resting = 0;
    ledger->seats[seat].is_waiting = false;
    ledger->seats[seat].may_deadlock = false;
    ledger->seats[seat].doomed = false;
}

uint64_t ledger_total(const struct ledger *ledger, enum tally tally)
{
    uint64_t total = 0;

    for (uint32_t seat = 0; seat < ledger->seat_count; seat++)
        total += ledger->seats[seat].tallies[tally];
    return total;
}

void ledger_next_phase(struct ledger *ledger)
{
    ledger->phase++;
    syscall(SYS_futex, &ledger->phase, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void ledger_rest(struct ledger *ledger, uint32_t seat)
{
    for (uint32_t phase; (phase = ledger->phase) % 2;) {
        ledger->seats[seat].resting = phase;
        syscall(SYS_futex, &ledger->phase, FUTEX_WAIT, phase, NULL, NULL, 0);
    }
}
