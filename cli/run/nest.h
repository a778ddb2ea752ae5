/*
 * A run inside another. Each run leaves its session's handle in HOLDFAST_PARENT for its command,
 * and sets HOLDFAST_NEST if it has --nest. An inner run opens its session as a child of that one.
 */
#ifndef CLI_RUN_NEST_H
#define CLI_RUN_NEST_H

#include "cli/run/job.h"

/* hf_open, as a child of the enclosing run if that can be had, and else as an ordinary session. */
hf_status nest_open(const struct job *job, hf_options options, hf_session **session);

/* Whether the session that nest_open last gave has a parent, and whether it is not detached. */
bool nest_has_parent(void);
bool nest_is_attached(void);

/* Makes this run the enclosing one for its command. */
void nest_export(const struct job *job, hf_session *session);

#endif
