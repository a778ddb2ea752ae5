/* What the tests of semaphores share. Most of them use one key. */
#ifndef TESTS_CLIENT_SEMAPHORE_COMMON_H
#define TESTS_CLIENT_SEMAPHORE_COMMON_H

#include "client/pool/permit.h"
#include "tests/shm/inside.h"
/* After the library's headers, since Check defines a macro that is named fail. */
#include "tests/client/common.h"

#define GPU hf_name("a semaphore whose name takes two cells")

/* Takes one permit without waiting, and returns its number. */
uint32_t take(hf_session *s, uint32_t limit);

/* What a request with a timeout of 0 gives. It keeps what it gets. */
hf_status try_for(hf_session *s, uint32_t limit, uint32_t count);

/* Leaves an HF_ASYNC request waiting. */
void queue_for(hf_session *s, uint32_t limit, uint32_t count, uint32_t *permits);

/* Has an actor ask for permits without a timeout. Its value is then the first of their numbers. */
void actor_acquire(struct actor *actor, uint32_t limit, uint32_t count);

/* The bucket of GPU. */
uint32_t gpu_bucket(const hf_session *s);

#endif
