/*
 * horizon_compute beside a snapshot and two writers.
 *
 * Checked: the horizon passes no id that runs in the snapshot, which stays right.
 */
#define KILLS 0

/*
 * least_xmin (client/xid/snapshot.c) starts from the xmin of the reader's snapshot before. That was the
 * oldest unfinished id at one instant, as snapshot.pml shows. 1 stands for no snapshot too.
 */
#define HAS_SNAPSHOT_BEFORE
#ifdef BUG_BOUND_FROM_EARLIER_XMAX
#define earlier_xmin next
#else
#define earlier_xmin (finished_at[1] == RING -> 1 : (finished_at[2] == RING -> 2 : 3))
#endif
#include "xid.inc"

inline consider(value)
{
    oldest = (value != 0 && value < oldest -> value : oldest)
}

proctype compute_horizon() IMMORTAL
{
    byte oldest;

    oldest = next;
#ifdef BUG_XMIN_READ_BEFORE_CELLS
    consider(xmin);
#endif
    consider(id_of(cell[0]));
    consider(id_of(cell[1]));
#ifndef BUG_XMIN_READ_BEFORE_CELLS
    consider(xmin);
#endif
    atomic { horizon = oldest; oldest = 0 }
}

init
{
    atomic { run compute_horizon(); run reader(); run writer(0); run writer(1) }
}
