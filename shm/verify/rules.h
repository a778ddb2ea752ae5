/* The invariants of what no latch guards, for verify.c. One reading may raise a false alarm. */
#ifndef SHM_VERIFY_RULES_H
#define SHM_VERIFY_RULES_H

#include "shm/core/table.h"

/* Reads one thing once, and says what is wrong with it, or NULL. */
typedef const char *rule(const struct table *table, uint32_t index);

rule header_problem, ids_problem; /* these ignore the index */
rule slot_problem, slot_ids_problem;
rule window_problem;
rule extension_problem;
rule record_chunk_problem, name_chunk_problem;
rule word_problem;        /* of a bucket */
rule idle_record_problem; /* what holds of a record even if it is not linked; needs peek_guard */

#endif
