#include "cluster/program/attachment.h"

#include "client/core/state.h"

enum {
    OPEN_TIMEOUT_MS = 1000,
};

enum attach_result attachment_open(struct attachment *attachment, const char *socket,
                                   struct keeper_options options, struct problem *problem)
{
    hf_status status = hf_open(&(hf_options){.size = sizeof(hf_options),
                                             .socket = socket,
                                             .label = "holdfast-etcd",
                                             .timeout_ms = OPEN_TIMEOUT_MS,
                                             .error = problem->text,
                                             .error_size = sizeof problem->text},
                               &attachment->session);

    if (status != HF_OK)
        return status == HF_UNAVAILABLE || status == HF_FULL || status == HF_LOST ? ATTACH_LATER
                                                                                  : ATTACH_FAILED;
    options.agent = &attachment->session->agent;
    attachment->keeper = keeper_new(&options, problem);
    if (attachment->keeper != NULL) {
        attachment->detector = cluster_detector_new(attachment->keeper);
        if (attachment->detector != NULL)
            return ATTACH_DONE;
        problem_set(problem, "out of memory. Raise the limit of holdfast-etcd");
    }
    attachment_close(attachment);
    return ATTACH_FAILED;
}

void attachment_close(struct attachment *attachment)
{
    cluster_detector_free(attachment->detector);
    keeper_free(attachment->keeper);
    hf_disconnect(attachment->session);
    *attachment = (struct attachment){0};
}
