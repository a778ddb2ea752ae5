/* The invariants of the cluster's annex, which must be in use. See rules.h. */
#ifndef SHM_VERIFY_CLUSTER_H
#define SHM_VERIFY_CLUSTER_H

#include "shm/verify/rules.h"

rule standing_problem; /* ignores the index */
rule tenure_problem;
rule petition_problem;

#endif
