/* Taking snapshots and looking ids up in them, beside a plain scan of the same ids. */
#ifndef BENCH_LOOPS_SNAPSHOTS_H
#define BENCH_LOOPS_SNAPSHOTS_H

#include "bench/harness/median.h"
#include "bench/loops/kinds.h"
#include "bench/loops/random.h"

struct snapshotter {
    void (*outdate)(void *client);   /* so that the next snapshot cannot reuse the last */
    void (*turn_over)(void *client); /* the same, by replacing the oldest running transaction */
    void *(*take)(void *client);
    void (*release)(void *snapshot);
    bool (*running)(void *snapshot, uint64_t id);
};

enum {
    RUNNING_MAX = 800,
    MANY_LOOKUPS = 1024,
    QUESTIONS = 16384, /* too many for a branch predictor to learn */
    TURNS_KEPT = 512,
    TURNOVER_TURNS = 64,
    SEVERAL_COMMITS = 8,
};

/* Every second id from first is running, and the others have finished. */
struct quiz {
    uint64_t first;
    uint32_t count;
    uint64_t running[RUNNING_MAX];
    uint16_t questions[QUESTIONS]; /* distances from first */
    uint32_t asked;
};

static inline void quiz_init(struct quiz *quiz, uint64_t first, uint32_t count)
{
    uint64_t random = random_seed(0);

    *quiz = (struct quiz){.first = first, .count = count};
    for (uint32_t i = 0; i < count; i++)
        quiz->running[i] = first + 2 * (uint64_t)i;
    for (uint32_t i = 0; i < QUESTIONS; i++)
        quiz->questions[i] = (uint16_t)random_below(&random, 2 * count);
}

/* Out of line, as a library's lookup is. */
static __attribute__((noinline, unused)) bool plain_scan(const struct quiz *quiz, uint64_t id)
{
    for (uint32_t i = 0; i < quiz->count; i++) {
        if (quiz->running[i] == id)
            return true;
    }
    return false;
}

/* Nanoseconds a repetition. Without take, it only makes the last snapshot stale. */
LOOP double time_snapshots(const struct snapshotter *snapshotter, void *client, struct quiz *quiz,
                           bool take, uint32_t lookups, bool scan)
{
    uint32_t repetitions = lookups > 1 ? 4 : 64, asked = quiz->asked, wrong = 0;
    int64_t began_ns = clock_now_ns();

    for (uint32_t repetition = 0; repetition < repetitions; repetition++) {
        snapshotter->outdate(client);
        if (!take)
            continue;

        void *snapshot = snapshotter->take(client);
        for (uint32_t n = 0; n < lookups; n++) {
            uint32_t distance = quiz->questions[asked++ % QUESTIONS];
            uint64_t id = quiz->first + distance;

            wrong |= (scan ? plain_scan(quiz, id) : snapshotter->running(snapshot, id)) ^
                     (distance % 2 == 0);
        }
        snapshotter->release(snapshot);
    }
    if (wrong)
        bench_fail("a snapshot gave a wrong answer");
    quiz->asked = asked;
    return (double)(clock_now_ns() - began_ns) / repetitions;
}

/* Nanoseconds for a snapshot after so many of the running transactions have been replaced. */
LOOP double time_turnover(const struct snapshotter *snapshotter, void *client, uint32_t commits)
{
    const uint32_t repetitions = 64;
    double spent[2][TURNOVER_TURNS];

    for (uint32_t turn = 0; turn < 2 * TURNOVER_TURNS; turn++) {
        bool take = turn % 2;
        int64_t began_ns = clock_now_ns();

        for (uint32_t repetition = 0; repetition < repetitions; repetition++) {
            for (uint32_t n = 0; n < commits; n++)
                snapshotter->turn_over(client);
            if (take)
                snapshotter->release(snapshotter->take(client));
        }
        spent[take][turn / 2] = (double)(clock_now_ns() - began_ns) / repetitions;
    }
    return median(spent[true], TURNOVER_TURNS) - median(spent[false], TURNOVER_TURNS);
}

/*
 * The figures are differences between variants, so those take turns every few microseconds. Each
 * one's time is the median of its latest turns: in a sum, one preemption would swamp a difference.
 */
LOOP void loop_snapshots(const struct snapshotter *snapshotter, void *client,
                         const struct bench_worker *worker, uint64_t first)
{
    double idle[TURNS_KEPT], fresh[TURNS_KEPT], asked_once[TURNS_KEPT], scanned_once[TURNS_KEPT];
    double asked[TURNS_KEPT], scanned[TURNS_KEPT];
    struct quiz quiz;

    quiz_init(&quiz, first, worker->job.keys);
    time_snapshots(snapshotter, client, &quiz, true, MANY_LOOKUPS, false);

    struct meter meter = meter_start(worker, MANY_LOOKUPS);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.done; n < meter.done + meter.batch; n++) {
            size_t turn = n % TURNS_KEPT;

            idle[turn] = time_snapshots(snapshotter, client, &quiz, false, 0, false);
            fresh[turn] = time_snapshots(snapshotter, client, &quiz, true, 0, false);
            asked_once[turn] = time_snapshots(snapshotter, client, &quiz, true, 1, false);
            scanned_once[turn] = time_snapshots(snapshotter, client, &quiz, true, 1, true);
            asked[turn] = time_snapshots(snapshotter, client, &quiz, true, MANY_LOOKUPS, false);
            scanned[turn] = time_snapshots(snapshotter, client, &quiz, true, MANY_LOOKUPS, true);
        }
    }

    size_t turns = meter.done < TURNS_KEPT ? meter.done : TURNS_KEPT;
    double idle_ns = median(idle, turns), fresh_ns = median(fresh, turns);
    double *figures = worker->arena->figures;
    figures[FIGURE_FRESH] = fresh_ns - idle_ns;
    figures[FIGURE_ASKED_ONCE] = median(asked_once, turns) - idle_ns;
    figures[FIGURE_SCANNED_ONCE] = median(scanned_once, turns) - idle_ns;
    figures[FIGURE_LOOKUP] = (median(asked, turns) - fresh_ns) / MANY_LOOKUPS;
    figures[FIGURE_SCAN] = (median(scanned, turns) - fresh_ns) / MANY_LOOKUPS;
    figures[FIGURE_AFTER_OLDEST] = time_turnover(snapshotter, client, 1);
    figures[FIGURE_AFTER_SEVERAL] = time_turnover(snapshotter, client, SEVERAL_COMMITS);
    bench_enter(worker, PHASE_LEAVING);
}

#endif
