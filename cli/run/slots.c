#include "cli/run/slots.h"

#include <stdio.h>
#include <stdlib.h>

static void export_numbers(const uint32_t *permits, size_t count)
{
    size_t size = count * sizeof ",4294967295", used = 0;
    char *text = need(malloc(size));

    for (size_t i = 0; i < count; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%u", i > 0 ? "," : "", permits[i]);
    if (setenv("HOLDFAST_SLOTS", text, 1) < 0)
        need(NULL);
    free(text);
}

hf_status slots_take(const struct job *job, hf_session *session, int64_t timeout_ms)
{
    uint32_t *permits = need(calloc(job->take, sizeof *permits));
    hf_status status = hf_sem_acquire(session, hf_name(job->names[0]), job->slots, job->take,
                                      permits, 0, timeout_ms);

    if (status == HF_OK)
        export_numbers(permits, job->take);
    free(permits);
    return status;
}
