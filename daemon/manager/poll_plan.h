/*
 * When to ask the kernel about the sessions that have no connection. A round asks about each once,
 * and takes some 100 ms with 4,000 of them, so it is made in turns with pauses between.
 *
 * Ordinarily polling only makes up for hints that never came, and has one short turn a second. When
 * a session may have ended and nobody knows which, two rounds are hurried: one at once, and one
 * later in case that hint came early. Start with all zero.
 */
#ifndef DAEMON_MANAGER_POLL_PLAN_H
#define DAEMON_MANAGER_POLL_PLAN_H

#include <stdbool.h>
#include <stdint.h>

struct poll_plan {
    int64_t due_ns;      /* of the next turn */
    int64_t turn_end_ns; /* of the present one */
    uint32_t cursor;     /* the next slot */
    uint32_t asked;      /* slots since this round began */
    unsigned hurried_rounds;
};

void poll_plan_hurry(struct poll_plan *plan);

static inline bool poll_plan_is_hurried(const struct poll_plan *plan)
{
    return plan->hurried_rounds > 0;
}

/* Begins a turn, if one is due. */
bool poll_plan_begin(struct poll_plan *plan, int64_t now_ns);

/* The next slot to ask about, which is below slot_end. False at the end of the turn. */
bool poll_plan_next(struct poll_plan *plan, uint32_t slot_end, int64_t now_ns, uint32_t *slot);

#endif
