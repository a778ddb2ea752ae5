/*
 * Checks a table's invariants while it is in use. Each holds at every instruction of every process,
 * so stopped and killed ones raise no alarm. Damage is reported, and the table is left in service.
 */
#ifndef SHM_VERIFY_VERIFY_H
#define SHM_VERIFY_VERIFY_H

#include "shm/core/table.h"

enum {
    FINDINGS_MAX = 32,
    FINDING_SIZE = 128,
};

/* The first FINDINGS_MAX of a kind. Each names a place in the table; none quotes a user's text. */
struct findings {
    unsigned count;
    char texts[FINDINGS_MAX][FINDING_SIZE];
};

struct verification {
    uint64_t records; /* linked ones that were checked */
    struct findings violations;
    struct findings unchecked; /* buckets whose latch is stuck, or that have too many lists */
};

/*
 * Latches only the buckets that look wrong or keep changing, and waits for latches until the
 * deadline. False without memory.
 */
bool table_verify(const struct agent *agent, int64_t deadline_ns, struct verification *out);

#endif
