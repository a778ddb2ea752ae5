/*
 * A client of the fault test. It plays one role, round after round, and writes its history.
 *
 *   client SOCKET NAME ROLE SEAT SEED ROUNDS
 *
 * It ends after ROUNDS rounds that got what they wanted. SEAT is the key of a leader, standby or
 * heir. Keys named "ordered-" and "cold-" are taken singly or by one hf_lock_many, so a request for
 * one is in no deadlock. Those named "free-" are upgraded and taken in any order.
 */
#include "tests/cluster/faults/journal.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ORDERED_KEYS = 3,
    FREE_KEYS = 2,
    HOT_KEYS = ORDERED_KEYS + FREE_KEYS,
    COLD_KEYS = 200,
    BURST_LOCKS = 30,
    FENCE_INTERVAL_MS = 50,
};

static const char *const hot_keys[HOT_KEYS] = {"ordered-0", "ordered-1", "ordered-2", "free-0",
                                               "free-1"};
static const char *const *const free_keys = hot_keys + ORDERED_KEYS;
static const char *seat;

/* Choices */

static unsigned below(unsigned limit)
{
    return (unsigned)lrand48() % limit;
}

static void sleep_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}

static hf_mode any_mode(void)
{
    return (hf_mode)(HF_ACCESS_SHARE + below(HF_ACCESS_EXCLUSIVE));
}

static int64_t any_timeout_ms(void)
{
    static const int64_t timeouts_ms[] = {0, 0, 3, 30, 300, 1500, HF_FOREVER, HF_FOREVER};

    return timeouts_ms[below(sizeof timeouts_ms / sizeof *timeouts_ms)];
}

/* Every grant is followed by a fence, since the checker trusts no hold without one. */
static bool take(const char *key, hf_mode mode, int64_t timeout_ms)
{
    if (!journal_lock(key, mode, below(8) ? 0 : HF_ASYNC, timeout_ms))
        return false;
    journal_fence(key);
    return true;
}

static void dwell(const char *key)
{
    sleep_ms(below(50) ? below(8) : 200);
    journal_fence(key);
}

/* What a worker does in a round. Each is true if it was granted something. */

static bool work_on_one(void)
{
    const char *key = hot_keys[below(HOT_KEYS)];
    hf_mode mode = any_mode();

    if (!take(key, mode, any_timeout_ms()))
        return false;
    dwell(key);
    journal_unlock(key, mode);
    return true;
}

/* Races with recalls: the key is free for only an instant between two holds. */
static bool work_in_a_burst(void)
{
    const char *key = hot_keys[below(ORDERED_KEYS)];
    hf_mode mode = any_mode();
    int count = 0;

    for (; count < BURST_LOCKS && take(key, mode, 300); count++)
        journal_unlock(key, mode);
    return count > 0;
}

static bool work_on_many(void)
{
    char cold[2][16];
    unsigned first_cold = below(COLD_KEYS), first_hot = below(ORDERED_KEYS);
    const char *keys[] = {cold[0], hot_keys[first_hot], cold[1],
                          hot_keys[(first_hot + 1) % ORDERED_KEYS]};
    size_t count = 2 + below(3);
    hf_mode mode = any_mode();

    snprintf(cold[0], sizeof cold[0], "cold-%u", first_cold);
    snprintf(cold[1], sizeof cold[1], "cold-%u", (first_cold + 1) % COLD_KEYS);
    if (!journal_lock_many(keys, count, mode, any_timeout_ms()))
        return false;
    for (size_t i = 0; i < count; i++)
        journal_fence(keys[i]);
    dwell(keys[0]);
    for (size_t i = 0; i < count; i++)
        journal_unlock(keys[i], mode);
    return true;
}

/* An upgrade, a repeat or a second key. Either hold may go first, which makes a downgrade. */
static bool work_on_two(void)
{
    const char *keys[] = {free_keys[below(FREE_KEYS)], free_keys[below(FREE_KEYS)]};
    hf_mode modes[] = {any_mode(), any_mode()};
    unsigned kept = 0;

    if (!take(keys[0], modes[0], any_timeout_ms()))
        return false;
    dwell(keys[0]);
    if (take(keys[1], modes[1], any_timeout_ms())) {
        kept = below(2);
        dwell(keys[1]);
        journal_unlock(keys[!kept], modes[!kept]);
    }
    dwell(keys[kept]);
    journal_unlock(keys[kept], modes[kept]);
    return true;
}

/* Roles. Each plays one round, and is true if that got what it wanted. */

static bool play_worker(void)
{
    static bool (*const works[])(void) = {work_on_one,  work_on_one,  work_on_one, work_on_one,
                                          work_on_many, work_on_many, work_on_two, work_in_a_burst};

    sleep_ms(below(40));
    return works[below(sizeof works / sizeof *works)]();
}

/* Keeps its seat until that lapses, so that every fault of its host meets a holder. */
static bool play_leader(void)
{
    static bool is_seated;

    if (!is_seated)
        is_seated = take(seat, HF_EXCLUSIVE, HF_FOREVER);
    sleep_ms(FENCE_INTERVAL_MS);
    if (!is_seated)
        return false;
    if (journal_fence(seat))
        return true;

    /* Linger while the host may come back in touch: that must not revive the hold. */
    for (unsigned count = below(30); count > 0; count--) {
        sleep_ms(FENCE_INTERVAL_MS);
        if (journal_lock(seat, any_mode(), 0, 0))
            errx(1, "a request for the lapsed key %s was granted", seat);
        journal_fence(seat);
    }
    journal_unlock(seat, HF_EXCLUSIVE);
    is_seated = false;
    return false;
}

static bool sit_briefly(int64_t timeout_ms)
{
    if (!take(seat, HF_EXCLUSIVE, timeout_ms))
        return false;
    sleep_ms(FENCE_INTERVAL_MS);
    journal_fence(seat);
    journal_unlock(seat, HF_EXCLUSIVE);
    return true;
}

/* Is nearly always in the queue for the seat of another host. To time out is no failure. */
static bool play_standby(void)
{
    sit_briefly(500);
    sleep_ms(below(20));
    return true;
}

static bool play_heir(void)
{
    return sit_briefly(HF_FOREVER);
}

/* Shows that no hot key is stuck. */
static bool play_sweeper(void)
{
    for (size_t i = 0; i < HOT_KEYS; i++) {
        while (!take(hot_keys[i], HF_ACCESS_EXCLUSIVE, HF_FOREVER))
            sleep_ms(10);
        journal_unlock(hot_keys[i], HF_ACCESS_EXCLUSIVE);
        sleep_ms(below(40));
    }
    return true;
}

/* Runs alone at the end, when the keys are only cached. */
static bool play_trier(void)
{
    for (size_t i = 0; i < HOT_KEYS; i++) {
        if (!take(hot_keys[i], HF_ACCESS_EXCLUSIVE, 0)) {
            sleep_ms(100);
            return false;
        }
        journal_unlock(hot_keys[i], HF_ACCESS_EXCLUSIVE);
    }
    return true;
}

static const struct role {
    const char *name;
    bool (*play)(void);
} roles[] = {
    {"worker", play_worker}, {"leader", play_leader},   {"standby", play_standby},
    {"heir", play_heir},     {"sweeper", play_sweeper}, {"trier", play_trier},
};

static const struct role *role_named(const char *name)
{
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        if (strcmp(roles[i].name, name) == 0)
            return &roles[i];
    }
    errx(2, "there is no role \"%s\"", name);
}

int main(int argc, char **argv)
{
    if (argc != 7)
        errx(2, "usage: client SOCKET NAME ROLE SEAT SEED ROUNDS");

    const struct role *role = role_named(argv[3]);

    seat = argv[4];
    srand48(strtol(argv[5], NULL, 10));
    journal_open(argv[1], argv[2]);
    for (long rounds = strtol(argv[6], NULL, 10); rounds > 0;) {
        int64_t began_ns = journal_now_ns();

        if (role->play()) {
            journal_progress(began_ns);
            rounds--;
        }
    }
    journal_close();
    return 0;
}
