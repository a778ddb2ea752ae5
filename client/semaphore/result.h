/*
 * How a request for permits ends. A request has one entry for each permit that it wants. They are
 * linked through entry.next, and counted in pool.held, from before it is made.
 */
#ifndef CLIENT_SEMAPHORE_RESULT_H
#define CLIENT_SEMAPHORE_RESULT_H

#include "client/lock/request.h"
#include "client/pool/permit.h"

/* Holds the entries of a request that was granted, and writes their numbers unless to NULL. */
ALWAYS_INLINE hf_status permits_accept(hf_session *s, struct entry *first, struct holdset *set,
                                       uint32_t *permits)
{
    for (struct entry *entry = first, *next; entry != NULL; entry = next) {
        next = entry->next;
        permit_hold(s, entry, set);
        if (permits != NULL)
            *permits++ = GET(permit_record(s, entry)->permit);
    }
    return HF_OK;
}

/* Takes back the entries of a request that was not granted. */
void permits_return(hf_session *s, struct entry *first);

/* The same, and then gives the status and the message for the result. */
hf_status permits_refuse(hf_session *s, const struct request *request, struct entry *first,
                         enum lock_result result, const struct blocker *blocker);

/* request_end_wait for a semaphore. */
hf_status permits_end_wait(hf_session *s, const struct request *request, struct entry *first,
                           enum lock_result result);

#endif
