/*
 * Long jobs of the daemon are done in slices, between which it serves others. A slice first does a
 * fixed amount of work, so that a small job ends in one slice however slow the machine is, and then
 * goes on until a deadline.
 */
#ifndef SHM_RECOVERY_SLICE_H
#define SHM_RECOVERY_SLICE_H

#include "shm/core/futex.h"
#include "shm/core/table.h"

/* What each step counts for. The unit is about 10 ns. */
enum work {
    WORK_READ_RECORD = 1,
    WORK_NAME_CELL = 4,
    WORK_FREE_CHUNK = 16,
    WORK_RELEASE = 24,
    WORK_MARK = 24,
    WORK_SYSTEM_CALL = 1000,
};

struct slice {
    uint64_t least_work;
    int64_t deadline_ns;
    uint64_t work; /* done so far */
};

#define SLICE_NS (MILLISECOND_NS / 2)

/* An ordinary slice. */
static inline struct slice slice_begin(void)
{
    return (struct slice){.least_work = (uint64_t)2 * WORK_SYSTEM_CALL,
                          .deadline_ns = clock_now_ns() + SLICE_NS};
}

static inline bool slice_is_over(const struct slice *slice)
{
    return slice->work >= slice->least_work && clock_now_ns() >= slice->deadline_ns;
}

/*
 * Consecutive chunks that are about to be given back together. Giving back may take a system call
 * that visits every process with the table mapped, so each step makes one at most.
 */
struct chunk_run {
    uint32_t first, length;
};

/* Adds a chunk that nothing leads to. If it cannot join the run, that is given back first. */
void chunk_run_add(struct chunk_run *run, const struct table *table, const struct chunk_pool *pool,
                   uint32_t chunk, struct slice *slice);
void chunk_run_release(struct chunk_run *run, const struct table *table,
                       const struct chunk_pool *pool, struct slice *slice);

#endif
