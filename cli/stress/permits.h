/* What a stress worker does with semaphores. The ledger has a key for each permit. */
#ifndef CLI_STRESS_PERMITS_H
#define CLI_STRESS_PERMITS_H

#include "cli/stress/worker.h"

struct permit_request {
    uint32_t first_key; /* the ledger's, for permit 0 */
    uint32_t limit, count;
    uint32_t numbers[SEMAPHORE_SIZE];
};

/* Makes a random request of a semaphore of the family. HF_VERSION if the daemon has none. */
hf_status permits_request(struct worker *worker, struct permit_request *request, enum family family,
                          unsigned flags, int64_t timeout_ms);

/* Checks the request's result, and enters the permits in the ledger if they were granted. */
void permits_note_result(struct worker *worker, const struct permit_request *request,
                         hf_status status, unsigned flags);

/* One request, and the release of its permits in one of the ways that there are. */
void round_permits(struct worker *worker);

/* A step of a transaction that may deadlock. False if the request failed. */
bool take_wild_permits(struct worker *worker);

void audit_permits(struct worker *worker);

#endif
