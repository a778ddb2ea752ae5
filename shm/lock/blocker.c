#include "shm/lock/blocker.h"

uint32_t blocker_holder(const struct queue *queue, unsigned mode, uint32_t slot)
{
    for (unsigned modes = conflict_among(mode, queue->modes); modes != 0; modes &= modes - 1) {
        uint32_t index = queue->first[mode_lowest(modes)];
        const struct record *first = queue_record(queue, index);
        uint32_t waiter = GET(first->first_waiter);

        /* A session has one record in a list, so a second holder is another's. */
        if (index != waiter && GET(first->slot) == slot)
            index = GET(first->next);
        if (index != 0 && index != waiter)
            return index;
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
