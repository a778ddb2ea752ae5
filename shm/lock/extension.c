/*
 * The word and the bitmap are read and written with sequential consistency. A waiter changes its
 * bit and then reads the word; whoever changes the successor then reads the bits. So one of the two
 * always notices a waiter without a successor, or a successor that has left.
 */
#include "shm/lock/extension.h"

#include "shm/core/slot.h"
#include "shm/lock/late.h"

#define OWNER UINT64_C(0xffff)
#define SUCCESSOR_SHIFT 16
#define OVERTAKES_SHIFT 32

enum {
    /* Each round means that another waiter came or went, and that one settles as well. */
    SETTLE_ROUNDS = 1024
};

static uint32_t successor_of(uint64_t word)
{
    return word >> SUCCESSOR_SHIFT & 0xffff;
}

static bool is_waiting(const struct table *table, const struct extension *extension, uint32_t slot)
{
    return slot != 0 && slot < table->slot_count &&
           (atomic_load(&extension->waiters[slot / 64]) >> slot % 64 & 1);
}

/* The first waiter after a slot, going round, so that each gets its turn. */
static uint32_t next_waiter(const struct table *table, const struct extension *extension,
                            uint32_t after)
{
    uint32_t words = (table_slots_used(table) + 63) / 64;

    for (uint32_t n = 0; words > 0 && n <= words; n++) {
        uint32_t at = (after / 64 + n) % words;
        uint64_t bits = atomic_load(&extension->waiters[at]);
        uint32_t slot;

        if (n == 0)
            bits &= ~UINT64_C(1) << after % 64;
        slot = bits != 0 ? at * 64 + (uint32_t)__builtin_ctzll(bits) : 0;
        if (slot != 0 && slot < table->slot_count)
            return slot;
    }
    return 0;
}

void extension_settle(const struct table *table, uint32_t index)
{
    struct extension *extension = extension_at(table, index);

    for (int round = 0; round < SETTLE_ROUNDS; round++) {
        uint64_t word = atomic_load(&extension->word);
        uint32_t successor = successor_of(word);
        uint32_t next;

        if (is_waiting(table, extension, successor)) {
            if ((word & OWNER) == 0)
                slot_wake(&table->slots[successor]);
            return;
        }
        next = next_waiter(table, extension, successor);
        if (next == 0 && successor == 0)
            return;
        atomic_compare_exchange_strong(&extension->word, &word,
                                       (word & OWNER) | (uint64_t)next << SUCCESSOR_SHIFT);
    }
}

bool extension_try(const struct agent *agent, uint32_t index)
{
    _Atomic uint64_t *word = &extension_at(agent->table, index)->word;
    uint64_t seen = atomic_load(word);

    SET(agent->slot->extension, index + 1);
    while ((seen & OWNER) == 0) {
        uint64_t mine = seen | agent->index;

        if (successor_of(seen) != 0 && successor_of(seen) != agent->index) {
            if (seen >> OVERTAKES_SHIFT >= GET(agent->table->header->tunables.max_overtakes))
                return false;
            mine += UINT64_C(1) << OVERTAKES_SHIFT;
        }
        /* Acquires from extension_release, and comes after the note. */
        if (atomic_compare_exchange_weak(word, &seen, mine))
            return true;
    }
    return false;
}

void extension_release(const struct table *table, uint32_t index, uint32_t slot)
{
    _Atomic uint64_t *word = &extension_at(table, index)->word;
    uint32_t successor;

    /* Nobody else changes an owner that is not 0. */
    if ((GET(*word) & OWNER) != slot)
        return;
    successor = successor_of(atomic_fetch_sub(word, slot));
    if (successor != 0 && successor < table->slot_count)
        slot_wake(&table->slots[successor]);
}

void extension_join(const struct table *table, uint32_t index, uint32_t slot)
{
    atomic_fetch_or(&extension_at(table, index)->waiters[slot / 64], UINT64_C(1) << slot % 64);
    extension_settle(table, index);
}

void extension_leave(const struct table *table, uint32_t index, uint32_t slot)
{
    atomic_fetch_and(&extension_at(table, index)->waiters[slot / 64], ~(UINT64_C(1) << slot % 64));
    extension_settle(table, index);
}

int64_t extension_skip_late(const struct table *table, uint32_t index, int64_t now_ns)
{
    struct extension *extension = extension_at(table, index);

    for (uint32_t round = 0; round < table->slot_count; round++) {
        uint32_t successor = extension_successor(table, index);

        if (successor == 0)
            break;
        if (is_waiting(table, extension, successor)) {
            int64_t silent_ns = late_silent_from(table, successor, now_ns);

            if (silent_ns > now_ns)
                return silent_ns;
            extension_leave(table, index, successor);
            slot_wake(&table->slots[successor]); /* so that it returns as soon as it can run */
        } else {
            extension_settle(table, index);
        }
    }
    return NO_DEADLINE;
}

void extension_rejoin(const struct table *table, uint32_t index, uint32_t slot)
{
    struct extension *extension = extension_at(table, index);
    uint64_t word;

    if (is_waiting(table, extension, slot))
        return;
    late_note_running(&table->slots[slot], clock_now_ns());
    atomic_fetch_or(&extension->waiters[slot / 64], UINT64_C(1) << slot % 64);
    word = atomic_load(&extension->word);
    while (!atomic_compare_exchange_weak(&extension->word, &word,
                                         (word & OWNER) | (uint64_t)slot << SUCCESSOR_SHIFT))
        ;
}

uint32_t extension_successor(const struct table *table, uint32_t index)
{
    return successor_of(atomic_load(&extension_at(table, index)->word));
}

unsigned extension_waiters(const struct table *table, uint32_t index)
{
    const struct extension *extension = extension_at(table, index);
    uint64_t word = atomic_load(&extension->word);
    uint32_t words = (table_slots_used(table) + 63) / 64;
    unsigned count = 0;

    for (uint32_t at = 0; successor_of(word) != 0 && at < words; at++) {
        uint64_t bits = GET(extension->waiters[at]);

        if (at == (word & OWNER) / 64)
            bits &= ~(UINT64_C(1) << (word & OWNER) % 64);
        count += (unsigned)__builtin_popcountll(bits);
    }
    return count;
}
