/*
 * Nested sessions among the workers. One holds a key and publishes its session's handle. Others, in
 * their own processes, open sessions under it and ask for the same key, and may publish theirs in
 * turn. Any of them may be killed meanwhile.
 */
#ifndef CLI_STRESS_NESTING_H
#define CLI_STRESS_NESTING_H

#include "cli/stress/worker.h"

/* Whether a parent is waiting for children, so that the worker should take this round next. */
bool nesting_is_invited(const struct worker *worker);

void round_nested(struct worker *worker);

/* Contends for such a key from the worker's own session, which is nobody's relative. */
void round_stranger(struct worker *worker);

#endif
