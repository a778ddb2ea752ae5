/* The invariants of one bucket of semaphores, for verify.c. */
#ifndef SHM_VERIFY_SEMAPHORE_H
#define SHM_VERIFY_SEMAPHORE_H

/* Takes a struct inspection, as bucket_inspect does. */
void semaphores_inspect(void *inspection);

#endif
