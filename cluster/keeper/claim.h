/* Keeps the host's claims in step with what etcd and the table are found to have. */
#ifndef CLUSTER_KEEPER_CLAIM_H
#define CLUSTER_KEEPER_CLAIM_H

#include "cluster/keeper/state.h"

/* The claim's entry in the mirror, or NULL. */
const struct queue_entry *claim_entry(const struct cluster_key *key, const struct claim *claim);

/* The key's claim with that serial, or NULL. */
struct claim *claim_find(struct cluster_key *key, uint64_t serial);

/* Notes that etcd had that value for the claim at that revision. */
void claim_note_stored(struct claim *claim, struct entry_value value, int64_t create_revision,
                       int64_t mod_revision);

/* Learns from the mirror. False if a granted entry has been taken away, which ends the term. */
bool claims_reconcile(struct cluster_key *key);

/* After a restart, once the mirror is current: makes a claim of each tenure, or ends the term. */
void claims_adopt(struct keeper *keeper);

#endif
