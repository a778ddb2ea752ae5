/* All of holdfast-etcd that is tied to one lock table, and is made anew when that is replaced. */
#ifndef CLUSTER_PROGRAM_ATTACHMENT_H
#define CLUSTER_PROGRAM_ATTACHMENT_H

#include "cluster/deadlock/detector.h"
#include "cluster/keeper/keeper.h"

#include <holdfast.h>

/* All are NULL, or none is. */
struct attachment {
    hf_session *session;
    struct keeper *keeper;
    struct cluster_detector *detector;
};

enum attach_result {
    ATTACH_DONE,
    ATTACH_LATER, /* holdfastd does not answer, or has no room for a session */
    ATTACH_FAILED,
};

/* It waits for holdfastd for up to a second. It fills in the agent of the options. */
enum attach_result attachment_open(struct attachment *attachment, const char *socket,
                                   struct keeper_options options, struct problem *problem);

/* Fine if it is not open. */
void attachment_close(struct attachment *attachment);

#endif
