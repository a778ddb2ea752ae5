/* What a stress worker does with transaction ids and snapshots. */
#ifndef CLI_STRESS_IDS_H
#define CLI_STRESS_IDS_H

#include "cli/stress/worker.h"

void round_chain(struct worker *worker);
void round_snapshot(struct worker *worker);
void audit_horizon(struct worker *worker);
hf_xid worker_assign_xid(struct worker *worker);
hf_status worker_wait_for_xid(struct worker *worker, hf_xid xid);

#endif
