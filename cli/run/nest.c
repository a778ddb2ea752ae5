#include "cli/run/nest.h"

#include <stdlib.h>

#define PARENT_VARIABLE "HOLDFAST_PARENT"
#define NEST_VARIABLE "HOLDFAST_NEST"

static enum {
    TIE_NONE,
    TIE_DETACHED,
    TIE_ATTACHED,
} tie;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL && value[0] != '\0';
}

bool nest_has_parent(void)
{
    return tie != TIE_NONE;
}

bool nest_is_attached(void)
{
    return tie == TIE_ATTACHED;
}

/* Whether a session that was refused its parent should be opened without one. */
static bool may_do_without(hf_status status, bool is_detached)
{
    /* The parent has ended or is of another table, the daemon is of 0.1, or that is no handle. */
    if (status == HF_STATE || status == HF_VERSION || status == HF_INVALID)
        return true;
    /* Nobody has asked for a detached tie, so not even the limit on depth may fail the run. */
    return is_detached && status != HF_OK && status != HF_UNAVAILABLE;
}

hf_status nest_open(const struct job *job, hf_options options, hf_session **session)
{
    if (is_set(PARENT_VARIABLE)) {
        bool is_detached = job->path != NULL || !(job->nest || is_set(NEST_VARIABLE));
        hf_options tied = options;
        hf_status status;

        tied.parent = getenv(PARENT_VARIABLE);
        tied.flags = is_detached ? HF_DETACHED : 0;
        tie = is_detached ? TIE_DETACHED : TIE_ATTACHED;
        status = hf_open(&tied, session);
        if (!may_do_without(status, is_detached))
            return status;
    }
    tie = TIE_NONE;
    return hf_open(&options, session);
}

void nest_export(const struct job *job, hf_session *session)
{
    const char *handle = hf_session_handle(session);

    if (setenv(PARENT_VARIABLE, handle != NULL ? handle : "", 1) < 0 ||
        (job->nest ? setenv(NEST_VARIABLE, "1", 1) : unsetenv(NEST_VARIABLE)) < 0)
        need(NULL);
}
