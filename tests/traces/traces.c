/* Recorded and random schedules, under every setting that changes how locks are granted. */
#include "tests/support/harness.h"
#include "tests/traces/trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COMBINATIONS = 4,
    RANDOM_SCHEDULES = 60,
    WORKERS = 8, /* a schedule mostly sleeps, so more than there are cores */
};

struct work {
    _Atomic(const struct schedule *) next;
    const char *prefix;
    atomic_int replayed;
};

static void *work_through(void *argument)
{
    struct work *work = argument;
    const struct schedule *schedule;
    hf_session *observer;

    ASSERT_OK(hf_connect(NULL, "observer", &observer));
    while ((schedule = atomic_load(&work->next))) {
        if (!atomic_compare_exchange_strong(&work->next, &schedule, schedule->next) ||
            strncmp(schedule->name, work->prefix, strlen(work->prefix)) != 0)
            continue;
        schedule_replay(schedule, observer);
        work->replayed++;
    }
    hf_disconnect(observer);
    return NULL;
}

static void replay_all(const char *path, int schedule_count, int combination)
{
    const char *prefix = getenv("SCHEDULE");
    struct work work = {.next = trace_read(path), .prefix = prefix ? prefix : ""};
    pthread_t workers[WORKERS];

    DAEMON_START(combination & 1 ? "fast_path=off" : "fast_path=on",
                 combination & 2 ? "max_overtakes=0" : "max_overtakes=16", "max_locks=100000");
    for (size_t i = 0; i < WORKERS; i++)
        REQUIRE(pthread_create(&workers[i], NULL, work_through, &work) == 0);
    for (size_t i = 0; i < WORKERS; i++)
        REQUIRE(pthread_join(workers[i], NULL) == 0);
    if (prefix == NULL)
        ck_assert_int_eq(work.replayed, schedule_count);
    else if (work.replayed == 0)
        test_skip("SCHEDULE matches nothing in this file");
}

static void replay_file(const char *name, int schedule_count, int combination)
{
    replay_all(source_path(scratch_printf("tests/traces/%s.trace", name)), schedule_count,
               combination);
}

TEST_LOOP(named, COMBINATIONS)
{
    replay_file("named", 26, _i);
}

TEST_LOOP(pairs, COMBINATIONS)
{
    replay_file("pairs", 64, _i);
}

TEST_LOOP(random_1, COMBINATIONS)
{
    replay_file("random-1", 100, _i);
}

TEST_LOOP(random_2, COMBINATIONS)
{
    replay_file("random-2", 100, _i);
}

TEST_LOOP(random_3, COMBINATIONS)
{
    replay_file("random-3", 100, _i);
}

TEST_LOOP(snapshots, COMBINATIONS)
{
    replay_file("snapshots", 30, _i);
}

static void replay_random(unsigned features, int combination)
{
    const char *chosen = getenv("SEED");
    uint32_t seed = chosen != NULL ? (uint32_t)strtoul(chosen, NULL, 10)
                                   : 1 + (uint32_t)combination * RANDOM_SCHEDULES;
    /* Beside the program, so that a failure's line can be looked up. */
    const char *path =
        build_path(scratch_printf("tests/traces/model-%u-%d.trace", features, combination));

    printf("SEED=%u\n", seed);
    (void)fflush(stdout);
    trace_generate(path, seed, RANDOM_SCHEDULES, features);
    replay_all(path, RANDOM_SCHEDULES, combination);
    REQUIRE(remove(path) == 0);
}

TEST_LOOP(model_of_locks, COMBINATIONS)
{
    replay_random(0, _i);
}

TEST_LOOP(model_with_nesting, COMBINATIONS)
{
    replay_random(TRACE_NESTING, _i);
}

TEST_LOOP(model_with_semaphores, COMBINATIONS)
{
    replay_random(TRACE_SEMAPHORES, _i);
}

TEST_LOOP(model_with_both, COMBINATIONS)
{
    replay_random(TRACE_NESTING | TRACE_SEMAPHORES, _i);
}
