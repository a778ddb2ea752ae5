/* Sets of modes, as hosts ask for them. */
#ifndef CLUSTER_KEEPER_MODES_H
#define CLUSTER_KEEPER_MODES_H

#include "common/mode.h"

/* The modes that conflict with any of the set. */
static inline unsigned modes_conflicts(unsigned modes)
{
    unsigned conflicts = 0;

    for (; modes != 0; modes &= modes - 1)
        conflicts |= mode_conflicts(mode_lowest(modes));
    return conflicts;
}

/* The set, with every mode that can be added to it without a new conflict. */
static inline unsigned modes_covered(unsigned modes)
{
    return ALL_MODES & ~modes_conflicts(ALL_MODES & ~modes_conflicts(modes));
}

#endif
