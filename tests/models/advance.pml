/*
 * A snapshot that is advanced from an earlier one (xid_cut_advance in shm/xid/cut.c), beside two
 * writers, of which one may be killed.
 *
 * Checked: all that snapshot.pml checks; and an id whose drawer died does not outlast its reaping.
 *
 * Seeded in xid.inc: BUG_COUNTER_READ_BEFORE_HEAD BUG_ADVANCED_PAST_A_DEATH
 */
#define KILLS 1
#define ADVANCES
#include "xid.inc"

init
{
    atomic { run reaper(0); run reader(); run writer(0); run writer(1) }
}
