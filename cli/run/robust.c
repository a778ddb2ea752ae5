#include "cli/run/robust.h"

#include <stdlib.h>

#define VARIABLE "HOLDFAST_ABANDONED"

hf_status robust_begin(const struct job *job, hf_session *session)
{
    /* The session holds this mode or a stronger one, so nobody else is in the way. */
    hf_status status =
        hf_lock(session, hf_name(job->names[0]), HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);

    if (status != HF_ABANDONED) {
        unsetenv(VARIABLE);
        return status;
    }
    if (setenv(VARIABLE, "1", 1) < 0)
        need(NULL);
    return HF_OK;
}

/*
 * Lets the session die without marking the key. A hold stays robust until it is given up, so it is
 * taken anew while the stronger mode keeps others out. If an access_share holder rules that out,
 * the key is marked after all, which costs only a needless repair.
 */
static void make_hold_plain(hf_session *session, hf_key key)
{
    if (hf_lock(session, key, HF_ACCESS_EXCLUSIVE, 0, 0) != HF_OK)
        return;
    while (hf_unlock(session, key, HF_EXCLUSIVE, 0) == HF_OK)
        continue;
    if (hf_lock(session, key, HF_EXCLUSIVE, 0, 0) == HF_OK)
        hf_unlock(session, key, HF_ACCESS_EXCLUSIVE, 0);
}

void robust_end(const struct job *job, hf_session *session, const struct outcome *outcome)
{
    hf_key key = hf_name(job->names[0]);
    hf_status status = HF_OK;

    if (outcome->code == 0) {
        status = hf_mark_consistent(session, key);
        if (outcome->told_to_stop)
            make_hold_plain(session, key);
    } else if (outcome->signal != 0 || outcome->told_to_stop) {
        status = hf_mark_abandoned(session, key);
    }
    if (status != HF_OK)
        fail(EXIT_OK, "cannot record how the command ended: %s", hf_errmsg(session));
}
