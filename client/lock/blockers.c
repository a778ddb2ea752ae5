/* hf_blockers: who is in the way of a session's wait. */
#include "client/lock/async.h"
#include "shm/cluster/use.h"
#include "shm/semaphore/wait.h"

#include <inttypes.h>

hf_status hf_blockers(hf_session *s, uint64_t session_id, uint64_t *ids, size_t capacity,
                      size_t *count)
{
    hf_status status = session_admit(s, GATE_CALLBACK);
    struct slot_set blockers = {{0}};
    struct wait wait;
    bool is_read = true;
    size_t found = 0;

    if (status != HF_OK)
        return status;
    if (count == NULL || (ids == NULL && capacity > 0))
        return fail(s, HF_INVALID, "count is NULL, or ids is NULL with a capacity above 0");
    if (wait_read(&s->table, slot_find(&s->table, session_id), &wait) &&
        wait.session == session_id) {
        int64_t deadline_ns = clock_now_ns() + 5 * SECOND_NS;
        int error = wait_is_for_host(&wait) ? connection_open_cluster(&s->table) : 0;

        if (error < 0)
            return fail_backing(s, error);
        async_hold_off(s, true);
        if (wait_is_for_host(&wait))
            is_read = petition_blockers(&s->agent, &wait, deadline_ns, &blockers);
        else if (wait_is_for_semaphore(&s->table, &wait))
            is_read = semaphore_wait_blockers(&s->agent, &wait, deadline_ns, &blockers);
        else
            is_read = wait_blockers(&s->agent, &wait, deadline_ns, &blockers);
        async_hold_off(s, false);
    }
    if (!is_read)
        return session_is_lost(s)
                   ? fail_lost(s)
                   : fail(s, HF_TIMEOUT,
                          "a stopped process has latched the part of the table where session "
                          "%" PRIu64 " waits: let it go on, or kill it",
                          session_id);
    for (uint32_t word = 0; word * 64 < s->table.slot_count; word++) {
        for (uint64_t bits = blockers.words[word]; bits != 0; bits &= bits - 1) {
            if (found < capacity)
                ids[found] = GET(s->table.slots[word * 64 + __builtin_ctzll(bits)].session);
            found++;
        }
    }
    *count = found;
    return HF_OK;
}
