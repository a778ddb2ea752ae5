#include "daemon/manager/poll_plan.h"

#include "shm/core/futex.h"

/* An ordinary turn each second is 0.4% of a core. Hurried turns take half of one. */
#define ORDINARY_TURN_NS (4 * MILLISECOND_NS)
#define HURRIED_TURN_NS (MILLISECOND_NS / 4)
/* Far longer than the kernel takes from reporting a close to dropping the lock. */
#define SECOND_ROUND_DELAY_NS (20 * MILLISECOND_NS)

void poll_plan_hurry(struct poll_plan *plan)
{
    /* The cursor stays, so that a stream of hints cannot keep the last slots from their turn. */
    plan->asked = 0;
    plan->hurried_rounds = 2;
    plan->due_ns = 0;
}

bool poll_plan_begin(struct poll_plan *plan, int64_t now_ns)
{
    if (now_ns < plan->due_ns)
        return false;
    if (!poll_plan_is_hurried(plan))
        plan->asked = 0;
    plan->turn_end_ns = now_ns + (poll_plan_is_hurried(plan) ? HURRIED_TURN_NS : ORDINARY_TURN_NS);
    return true;
}

bool poll_plan_next(struct poll_plan *plan, uint32_t slot_end, int64_t now_ns, uint32_t *slot)
{
    int64_t pause_ns = HURRIED_TURN_NS;

    if (plan->asked >= slot_end) {
        plan->asked = 0;
        plan->hurried_rounds -= poll_plan_is_hurried(plan);
        pause_ns = SECOND_ROUND_DELAY_NS;
    } else if (now_ns < plan->turn_end_ns) {
        plan->asked++;
        *slot = plan->cursor;
        plan->cursor = (plan->cursor + 1) % slot_end;
        return true;
    }
    plan->due_ns = now_ns + (poll_plan_is_hurried(plan) ? pause_ns : SECOND_NS);
    return false;
}
