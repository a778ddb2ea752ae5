/*
 * A further round for stress workers: thousands of locks at once, of which a few stay held while
 * the library gives back the room of the rest. holdfast stress has none so large, since it may be
 * run on a small table.
 */
#include "cli/stress/ids.h"
#include "tests/support/wrap.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    ROUNDS_PER_BURST = 150,
    USUAL_BURST_MAX = 3000,
    LARGE_BURST = 24000, /* more than a session keeps for its next transaction */
    SURVIVORS = 4,
    AFTERMATH_MAX = 6000, /* more releases than a session waits before it shrinks */
};

enum burst_kind {
    BURST_OF_IDS,
    BURST_OF_NAMES,
    BURST_OF_SHARED_NAMES, /* the same for every worker, so that they are cached */
    BURST_OF_RELATIONS,    /* always cached */
    BURST_KIND_COUNT,
};

static const hf_mode modes[BURST_KIND_COUNT] = {HF_EXCLUSIVE, HF_EXCLUSIVE, HF_SHARE,
                                                HF_ACCESS_SHARE};

static hf_key burst_key(const struct worker *worker, enum burst_kind kind, uint32_t index,
                        char name[WORKER_NAME_SIZE])
{
    size_t padding = index % 64 == 0 ? index * 7 % 4000 : index % 200;

    if (kind == BURST_OF_IDS)
        return hf_id_in(~worker->ledger->space, (uint64_t)worker->seat << 32 | index);
    if (kind == BURST_OF_RELATIONS)
        return hf_relation(~worker->ledger->space, index);
    memset(name, 'a' + (int)(index % 26), padding);
    (void)snprintf(name + padding, WORKER_NAME_SIZE - padding, "/%" PRIu32 "/%" PRIu32,
                   kind == BURST_OF_NAMES ? worker->seat : NO_SEAT, index);
    return hf_name(name);
}

static void lock_burst_key(struct worker *worker, enum burst_kind kind, uint32_t index,
                           unsigned flags)
{
    char name[WORKER_NAME_SIZE];

    MUST(worker, hf_lock, worker->session, burst_key(worker, kind, index, name), modes[kind], flags,
         HF_FOREVER);
}

/*
 * Each survivor is a pair: a key of the burst, and one that other workers contend for and that the
 * ledger therefore checks. The latter ascend, as their family requires.
 */
static void round_burst(struct worker *worker)
{
    char name[WORKER_NAME_SIZE];
    enum burst_kind kind = worker_random(worker, BURST_KIND_COUNT);
    uint32_t size = one_in(worker, 24) ? LARGE_BURST : 100 + worker_random(worker, USUAL_BURST_MAX);
    uint32_t gap = size / SURVIVORS;
    uint32_t keys_per_survivor = worker->ledger->family_size / SURVIVORS;

    worker_begin(worker);
    for (uint32_t index = 1; index <= gap * SURVIVORS; index++) {
        lock_burst_key(worker, kind, index, index % gap == 0 ? HF_SESSION : 0);
        if (index % gap == 0) {
            uint32_t key = FAMILY_ORDERED * worker->ledger->family_size +
                           (index / gap - 1) * keys_per_survivor +
                           worker_random(worker, keys_per_survivor);

            worker_lock(worker, key, worker_pick_mode(worker, key), HF_SESSION);
        }
    }
    worker_end(worker, true);

    for (uint32_t left = worker_random(worker, one_in(worker, 4) ? AFTERMATH_MAX : 10); left != 0;
         left--) {
        worker_begin(worker);
        lock_burst_key(worker, BURST_OF_IDS, 0, 0);
        worker_end(worker, true);
    }
    worker_dwell(worker);
    while (worker->hold_count != 0)
        worker_unlock(worker);
    for (uint32_t index = gap; index <= gap * SURVIVORS; index += gap)
        MUST(worker, hf_unlock, worker->session, burst_key(worker, kind, index, name), modes[kind],
             HF_SESSION);
}

WRAP(void, round_snapshot, (struct worker * worker))
{
    if (one_in(worker, ROUNDS_PER_BURST))
        round_burst(worker);
    real_round_snapshot(worker);
}
