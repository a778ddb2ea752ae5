#include "client/core/session.h"

#include "shm/core/slot.h"

#include <errno.h>

hf_status session_refuse(hf_session *s, unsigned gates)
{
    if (s == NULL)
        return fail_no_session();
    if (session_is_forked(s))
        return fail_forked(s);
    gates &= s->gates;
    if (gates & GATE_CALLBACK)
        return fail(s, HF_STATE, "a resource's release callback may not call into its session");
    if (session_is_lost(s))
        return fail_lost(s);
    if (gates & GATE_PENDING)
        return fail(s, HF_STATE,
                    "an HF_ASYNC request is pending: call hf_finish until it gives the result, "
                    "after hf_cancel if it is no longer wanted");
    if (gates & GATE_EXTENSION)
        return fail(s, HF_STATE,
                    "the session holds an extension lock, and may wait for nothing else: call "
                    "hf_extend_unlock first");
    return HF_OK;
}

uint64_t hf_session_id(const hf_session *s)
{
    return s != NULL ? s->id : 0;
}

hf_status hf_set_label(hf_session *s, const char *label)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status == HF_OK)
        slot_set_label(s->agent.slot, label != NULL ? label : program_invocation_short_name);
    return status;
}

hf_status hf_check(hf_session *s)
{
    return session_admit(s, 0);
}

void hf_cancel(hf_session *s)
{
    if (s == NULL || session_is_forked(s))
        return;
    SET(s->canceled, true);
    slot_wake(s->agent.slot); /* releases the flag */
}

void hf_cancel_clear(hf_session *s)
{
    if (s != NULL)
        SET(s->canceled, false);
}
