/* The invariants of one bucket of locks, for verify.c. */
#ifndef SHM_VERIFY_BUCKET_H
#define SHM_VERIFY_BUCKET_H

#include "shm/verify/inspection.h"

/*
 * Takes a struct inspection. It is safe on any contents, but a problem is real only if the caller
 * has the latch.
 */
void bucket_inspect(void *inspection);

#endif
