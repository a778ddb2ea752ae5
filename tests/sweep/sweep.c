#include "tests/sweep/sweep.h"

#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STEPS_MAX = 1 << 20,
    /* A run leaves the recorded course if, say, it meets another process in a latch. */
    ATTEMPTS = 4,
    RECORDINGS_MAX = 32,
    /* A sweep fails if it misses more than this share, and more than a small sample does by chance.
     */
    MISSED_PERCENT_MAX = 25,
    MISSED_BY_CHANCE = 3,
};

/* Addresses are kept from the function's start, since each daemon is loaded elsewhere. */
static struct step {
    int64_t offset;
    uint32_t hits; /* of a breakpoint here, from the start of the call up to this step */
    bool matters;
    bool is_near; /* in the same file as the function, so that offset holds in every process */
} course[STEPS_MAX];

static bool extent_is(const char *wanted)
{
    const char *extent = getenv("SWEEP");

    return extent != NULL && strcmp(extent, wanted) == 0;
}

static bool is_whole(void)
{
    return extent_is("all") || extent_is("effects");
}

static size_t stride(const struct sweep *sweep)
{
    return is_whole() ? 1 : sweep->effect_count / sweep->sample_size + 1;
}

/* Moves the point to a step that is to be visited, passing over so many of those. */
static void advance(struct sweep *sweep, size_t passed)
{
    for (; sweep->point < sweep->count; sweep->point++)
        if ((sweep->by_syscall || course[sweep->point].matters || extent_is("all")) &&
            passed-- == 0)
            return;
}

static int by_place_then_time(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (course[a].offset != course[b].offset)
        return course[a].offset < course[b].offset ? -1 : 1;
    return a < b ? -1 : 1;
}

static void count_hits(size_t count)
{
    static uint32_t order[STEPS_MAX];

    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort(order, count, sizeof *order, by_place_then_time);
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = i > 0 && course[order[i - 1]].offset == course[order[i]].offset;

        course[order[i]].hits = is_repeat ? course[order[i - 1]].hits + 1 : order[i] != 0;
    }
}

/* Shared libraries are mapped much further from a program than this. */
static struct step step_at(uint64_t pc, uint64_t start)
{
    int64_t offset = (int64_t)(pc - start);

    return (struct step){.offset = offset, .is_near = offset == (int32_t)offset};
}

static void record(struct sweep *sweep, struct tracee *tracee)
{
    uint64_t start = tracee->pc;
    bool has_reached = sweep->must_reach == 0;
    struct table_ranges table = table_ranges(tracee->pid);

    sweep->count = sweep->effect_count = 0;
    for (bool goes_on = true; goes_on;) {
        struct step *step = &course[sweep->count++];
        enum effect effect = next_effect(tracee, &table);

        REQUIRE(sweep->count < STEPS_MAX);
        *step = step_at(tracee->pc, start);
        has_reached |= tracee->pc == sweep->must_reach;
        goes_on = tracee_step(tracee);
        if (effect == EFFECT_SYSTEM || tracee->has_left_stepped) {
            effect = EFFECT_SYSTEM;
            table = table_ranges(tracee->pid);
        }
        step->matters = effect >= sweep->least_effect;
        sweep->effect_count += step->matters;
    }
    if (!has_reached)
        FAIL("\"%s\" no longer takes the path that it is meant to sweep", sweep->name);
    count_hits(sweep->count);
}

/* Runs to the earlier step from which the fewest traps lead to the point, and steps from there. */
static bool visit(const struct sweep *sweep, struct tracee *tracee)
{
    uint64_t start = tracee->pc;
    size_t point = sweep->point;
    size_t from = 0;

    for (size_t i = point, least = point; point - i < least; i--) {
        if (course[i].is_near && course[i].hits + (point - i) < least) {
            least = course[i].hits + (point - i);
            from = i;
        }
    }
    if (!tracee_run_to(tracee, start + (uint64_t)course[from].offset, course[from].hits))
        return false;
    for (; from < point; from++)
        if (!tracee_step(tracee))
            return false;
    struct step here = step_at(tracee->pc, start);
    return course[point].is_near ? here.offset == course[point].offset : !here.is_near;
}

static bool is_epoll_wait(long number)
{
#ifdef SYS_epoll_wait
    if (number == SYS_epoll_wait)
        return true;
#endif
    return number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
}

/* Returns how many system calls were let through. */
static size_t pass_syscalls(struct tracee *tracee, size_t most)
{
    size_t passed = 0;

    while (!is_epoll_wait(tracee_next_syscall(tracee)) && passed < most)
        passed++;
    return passed;
}

/* The harness shows this file if the test fails. */
static void note_place(const struct sweep *sweep)
{
    static int fd = -1;
    char text[200];

    if (fd < 0)
        fd = open(scratch_path("sweep.log"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int length = snprintf(text, sizeof text,
                          "%20s, %-40s phase %d, step %7zu of %7zu, %+20" PRId64 " bytes in\n",
                          sweep->who, sweep->name, sweep->phase, sweep->point, sweep->count,
                          course[sweep->point].offset);
    REQUIRE(pwrite(fd, text, (size_t)length, 0) == length);
}

void sweep_seek(struct sweep *sweep, struct tracee *tracee)
{
    note_place(sweep);
    sweep->runs++;
    if (sweep->by_syscall && sweep->phase == SWEEP_VISITING)
        sweep->is_on_course = pass_syscalls(tracee, sweep->point) == sweep->point;
    else if (sweep->by_syscall)
        sweep->count = sweep->effect_count = pass_syscalls(tracee, STEPS_MAX);
    else if (sweep->phase == SWEEP_VISITING)
        sweep->is_on_course = visit(sweep, tracee);
    else if (sweep->phase == SWEEP_RECORDING && (is_whole() || !SANITIZED))
        record(sweep, tracee);
    else if (sweep->phase == SWEEP_RECORDING && sweep->must_reach != 0)
        tracee_run_to(tracee, sweep->must_reach, 1);
    else
        tracee_run_to(tracee, tracee->exit, 1);
}

static void judge_visit(struct sweep *sweep)
{
    if (!sweep->is_on_course && ++sweep->attempts < ATTEMPTS) {
        /* It may be the recording that was unusual. */
        if (sweep->attempts == ATTEMPTS / 2 && sweep->recordings < RECORDINGS_MAX)
            sweep->phase = SWEEP_RECORDING;
        return;
    }
    *(sweep->is_on_course ? &sweep->visited : &sweep->missed) += 1;
    sweep->attempts = 0;
    advance(sweep, stride(sweep));
}

bool sweep_next(struct sweep *sweep)
{
    const char *only = getenv("OPERATION");

    if (only != NULL && !strstr(sweep->name, only))
        return false;
    if (sweep->again)
        return true;
    if (sweep->phase == SWEEP_RECORDING && sweep->recordings++ == 0)
        advance(sweep, stride(sweep) / 2);
    if (sweep->phase == SWEEP_VISITING)
        judge_visit(sweep);
    else
        sweep->phase++;
    if (sweep->phase != SWEEP_VISITING || sweep->point < sweep->count)
        return true;
    printf("%-14s %-30s %6zu %s, %5zu with effects: %6zu swept, %zu missed, %zu runs\n", sweep->who,
           sweep->name, sweep->count, sweep->by_syscall ? "system calls" : "instructions",
           sweep->effect_count, sweep->visited, sweep->missed, sweep->runs);
    (void)fflush(stdout);
    if (sweep->missed > MISSED_BY_CHANCE &&
        sweep->missed * 100 > (sweep->visited + sweep->missed) * MISSED_PERCENT_MAX)
        FAIL("\"%s\" missed %zu of %zu places, over %d%%; make it take the same path in each run",
             sweep->name, sweep->missed, sweep->visited + sweep->missed, MISSED_PERCENT_MAX);
    return false;
}
