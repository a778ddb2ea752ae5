/* Retiring a table that is damaged or has been replaced, so that nobody trusts it any longer. */
#ifndef SHM_CORE_RETIRE_H
#define SHM_CORE_RETIRE_H

#include "shm/core/layout.h"

struct table;

/* Takes the table out of service for good: every session gets HF_LOST. The first reason stays. */
void table_retire(const struct table *table, enum retirement reason);

/* The reason, as a clause for a message. */
const char *retirement_text(uint32_t reason);

#endif
