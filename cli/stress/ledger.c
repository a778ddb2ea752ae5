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
    return (ledger->seat_count + 63) / 64;
}

static _Atomic uint64_t *claims_of(const struct ledger *ledger, uint32_t key, hf_mode mode)
{
    return ledger->claims + ((size_t)key * MODE_COUNT + mode - 1) * claim_words(ledger);
}

static uint64_t bit_of(uint32_t seat)
{
    return UINT64_C(1) << seat % 64;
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
    ledger->family_size = family_size < FAMILY_SIZE_MAX ? family_size : FAMILY_SIZE_MAX;
    ledger->complainant = NO_SEAT;
    ledger->seats = share(seat_count, sizeof *ledger->seats);
    ledger->facts = share(ledger_key_count(ledger), sizeof *ledger->facts);
    ledger->claims =
        share(claim_words(ledger) * ledger_key_count(ledger) * MODE_COUNT, sizeof *ledger->claims);
    return ledger->seats != NULL && ledger->facts != NULL && ledger->claims != NULL ? ledger : NULL;
}

/*
 * The claim is read again after the doom, because of this interleaving:
 *   1. we see a dead worker's claim;
 *   2. the supervisor vacates its seat: first the claims, then the doom;
 *   3. we see that the seat is not doomed.
 * A claim that is there after step 3 is a live worker's, and we hold the lock all the while.
 */
static bool claim_is_live(struct ledger *ledger, _Atomic uint64_t *word, uint32_t seat)
{
    if (!ledger->seats[seat].doomed)
        return *word & bit_of(seat);
    *word &= ~bit_of(seat);
    return false;
}

static uint32_t find_claimant(struct ledger *ledger, uint32_t key, hf_mode mode, uint32_t except)
{
    _Atomic uint64_t *words = claims_of(ledger, key, mode);

    for (uint32_t word = 0; word < claim_words(ledger); word++) {
        for (uint64_t bits = words[word]; bits; bits &= bits - 1) {
            uint32_t seat = word * 64 + (uint32_t)__builtin_ctzll(bits);

            if (seat != except && claim_is_live(ledger, &words[word], seat))
                return seat;
        }
    }
    return NO_SEAT;
}

uint32_t ledger_claim(struct ledger *ledger, uint32_t seat, uint32_t key, hf_mode mode,
                      hf_mode *rival_mode)
{
    claims_of(ledger, key, mode)[seat / 64] |= bit_of(seat);
    for (hf_mode other = HF_ACCESS_SHARE; other <= HF_ACCESS_EXCLUSIVE; other++) {
        if (conflicts[mode - 1][other - 1] != 'X')
            continue;
        uint32_t rival = find_claimant(ledger, key, other, seat);
        if (rival != NO_SEAT) {
            *rival_mode = other;
            return rival;
        }
    }
    return NO_SEAT;
}

bool ledger_withdraw(struct ledger *ledger, uint32_t seat, uint32_t key, hf_mode mode)
{
    return atomic_fetch_and(&claims_of(ledger, key, mode)[seat / 64], ~bit_of(seat)) & bit_of(seat);
}

void ledger_vacate(struct ledger *ledger, uint32_t seat)
{
    for (uint32_t key = 0; key < ledger_key_count(ledger); key++) {
        for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
            if (claims_of(ledger, key, mode)[seat / 64] & bit_of(seat))
                ledger_withdraw(ledger, seat, key, mode);
        }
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
