#include "shm/lock/blocker.h"

uint32_t blocker_holder(const struct queue *queue, unsigned mode, uint32_t slot)
{
    for (unsigned modes = conflict_among(mode, queue->modes); modes != 0; modes &= modes - 1) {
        uint32_t index = queue->first[mode_lowest(modes)];
        uint32_t waiter = GET(queue_record(queue, index)->first_waiter);

        /* Only the session's own hold and one for each ancestor can come before the answer. */
        while (index != 0 && index != waiter) {
            const struct record *hold = queue_record(queue, index);

            if (conflict_with_holder(queue->ties, GET(hold->slot), slot))
                return index;
            index = GET(hold->next);
        }
    }
    return 0;
}

uint32_t blocker_oldest_waiter(const struct queue *queue, unsigned modes)
{
    struct queue_walk walk;
    uint32_t index;

    queue_walk_start(&walk, queue, modes);
    do
        index = queue_walk_next(&walk, queue);
    while (index != 0 &&
           !conflict_counts(RECORD_WAITING, record_is_skipped(queue_record(queue, index))));
    return index;
}

uint32_t blocker_waiter(const struct queue *queue, unsigned mode, uint64_t ticket)
{
    uint32_t index = blocker_oldest_waiter(queue, conflict_among(mode, queue->modes));

    return index != 0 && GET(queue_record(queue, index)->ticket) < ticket ? index : 0;
}

uint32_t blocker_first(const struct queue *queue, struct contender request)
{
    uint32_t holder = blocker_holder(queue, request.mode, request.slot);

    return holder != 0 ? holder : blocker_waiter(queue, request.mode, request.ticket);
}
