/*
 * Who has each client slot, as the kernel told the daemon. Unlike the table's own copy, no client
 * can change it (but a session from before this daemon started is known only from the table). The
 * reaper writes it, and other threads read it through RCU. Only a label from hf_set_label is the
 * table's.
 */
#ifndef DAEMON_BASE_REGISTRY_H
#define DAEMON_BASE_REGISTRY_H

#include "shm/core/slot.h"

struct registry;

/* NULL without memory. */
struct registry *registry_new(const struct table *table);
void registry_free(struct registry *registry);

/* For the reaper. registry_add returns 0 or -ENOMEM. */
int registry_add(struct registry *registry, uint32_t slot, const struct identity *identity);
void registry_remove(struct registry *registry, uint32_t slot);
uint32_t registry_count(const struct registry *registry);

/* For the reaper: the slot that the next client will get, or 0 if all are taken. */
uint32_t registry_lowest_free(const struct registry *registry);

/* Copies who has a slot; out->state is always SLOT_LIVE. False if no client has. Never waits. */
bool registry_get(const struct registry *registry, uint32_t slot, struct identity *out);

/* The slot of a session, or 0. Otherwise as registry_get. */
uint32_t registry_find(const struct registry *registry, uint64_t session, struct identity *out);

#endif
