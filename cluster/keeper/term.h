/* Beginning and ending the host's terms; shm/cluster/host.h says what one is. */
#ifndef CLUSTER_KEEPER_TERM_H
#define CLUSTER_KEEPER_TERM_H

#include "cluster/keeper/state.h"

/* Takes over the table's term if it still runs, and otherwise ends it. */
bool term_init(struct keeper *keeper, struct problem *problem);

/* For membership.cluster_hash. */
uint64_t term_cluster_hash(const struct keeper *keeper, uint64_t cluster_id);

/* The host's key has been made at that revision. The term runs from its first extension. */
void term_begin(struct keeper *keeper, uint64_t incarnation, int64_t revision);

/* A heartbeat that was sent at that time has succeeded. False if it was too late. */
bool term_extend(struct keeper *keeper, int64_t sent_ns);

/* Lapses all holds, forgets all claims and has the host join again. No reason means no lapse. */
void term_end(struct keeper *keeper, const char *reason);

/* Ends the term if its deadline has passed. */
void term_check_deadline(struct keeper *keeper, int64_t now_ns);

void term_note_revision(struct keeper *keeper, int64_t revision);

/* Compares a reply's revision with floor, which is what term.highest was when its call was sent. */
bool term_is_behind(const struct keeper *keeper, int64_t floor, int64_t revision);

/* For a write. If it is behind, etcd has gone back: this calls term_end_restored, and is false. */
bool term_check_revision(struct keeper *keeper, int64_t floor, int64_t revision);
void term_end_restored(struct keeper *keeper);

/* Ends the keeper's work. keeper->fatal has the reason, or is "". */
void term_finish(struct keeper *keeper);

#endif
