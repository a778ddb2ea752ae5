/*
 * The public calls choose between the scan and the hash set themselves. To time each at every size,
 * this file alone compiles the library's own source.
 */
#include "bench/crossover.h"

#include "bench/loops/snapshots.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): build is static. */
#include "client/xid/idset.c"

enum {
    SIZE_STEP = 4,
    TRIALS = 48, /* the fastest counts */
};

/* Nanoseconds to ready a set, and to look up so many ids. */
static double time_set(struct idset *set, struct quiz *quiz, bool hash, uint32_t lookups)
{
    int64_t best_ns = INT64_MAX;

    for (int trial = 0; trial < TRIALS; trial++) {
        uint32_t asked = quiz->asked, wrong = 0;
        int64_t began_ns = clock_now_ns();

        idset_seal(set, quiz->count, 0);
        if (hash)
            build(set);
        for (uint32_t n = 0; n < lookups; n++) {
            uint32_t distance = quiz->questions[asked++ % QUESTIONS];

            set->scans = 0; /* so that it never builds by itself */
            wrong |= idset_has(set, (uint32_t)quiz->first + distance) ^ (distance % 2 == 0);
        }

        int64_t spent_ns = clock_now_ns() - began_ns;
        best_ns = spent_ns < best_ns ? spent_ns : best_ns;
        quiz->asked = asked;
        if (wrong)
            bench_fail("a set of ids gave a wrong answer");
    }
    return (double)best_ns;
}

/* What the hash set saves over MANY_LOOKUPS lookups among count ids, its building included. */
static double saving_ns(struct idset *set, struct quiz *quiz, uint32_t count)
{
    quiz_init(quiz, 1000000, count);
    for (uint32_t i = 0; i < count; i++)
        set->ids[i] = (uint32_t)quiz->running[i];
    return time_set(set, quiz, false, MANY_LOOKUPS) - time_set(set, quiz, true, MANY_LOOKUPS);
}

static double lookups_to_pay(struct idset *set, struct quiz *quiz, uint32_t count)
{
    double saving = saving_ns(set, quiz, count);
    double building = time_set(set, quiz, true, 0) - time_set(set, quiz, false, 0);

    return saving + building > 0 ? building * MANY_LOOKUPS / (saving + building) : INFINITY;
}

void loop_crossover(const struct bench_worker *worker)
{
    uint32_t ids[RUNNING_MAX + IDSET_PADDING], count = SIZE_STEP;
    struct idset set = {.ids = ids};
    struct quiz quiz;

    bench_enter(worker, PHASE_MEASURING);
    /* Twice in a row, so that one disturbed size does not decide. */
    while (count < RUNNING_MAX &&
           (saving_ns(&set, &quiz, count) <= 0 || saving_ns(&set, &quiz, count + SIZE_STEP) <= 0))
        count += SIZE_STEP;
    worker->arena->figures[FIGURE_EVEN_IDS] = count;
    worker->arena->figures[FIGURE_EVEN_AT_16] = lookups_to_pay(&set, &quiz, 16);
    worker->arena->figures[FIGURE_EVEN_AT_60] = lookups_to_pay(&set, &quiz, 60);
    worker->arena->figures[FIGURE_EVEN_AT_800] = lookups_to_pay(&set, &quiz, RUNNING_MAX);
    bench_enter(worker, PHASE_LEAVING);
    free(set.table);
}
