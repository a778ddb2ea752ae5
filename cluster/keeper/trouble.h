/* Tells the log and the table why etcd cannot be used. */
#ifndef CLUSTER_KEEPER_TROUBLE_H
#define CLUSTER_KEEPER_TROUBLE_H

#include "cluster/keeper/state.h"

/* The text has the cause and the remedy. "" says that this source's trouble is over. */
void trouble_set(struct keeper *keeper, enum trouble_source source, const char *text);

/* That of the first source that has any, or "". */
const char *trouble_text(const struct keeper *keeper);

#endif
