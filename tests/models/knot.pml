/*
 * Confirming a deadlock that runs through nested sessions and a semaphore (confirm_knot in
 * daemon/deadlock/mixed/confirm.c).
 *
 * Sessions 0 and 1 are nested in the parents 2 and 3, which keep running. The suspected knot:
 *
 *   session 0 waits for either of a semaphore's two permits, held by parent 3 and by session 1;
 *   session 1 waits for a lock, held by parent 2.
 *
 * Every session takes and releases its part at will, and a parent can do so while another session
 * waits, because a request may overtake a waiter that is slow to come. A parent may also end, and
 * leave its slot to a stranger that does the same. Any one session may be killed.
 *
 * Checked: at one instant during a confirmation that succeeds, the whole knot was there, among
 * live sessions.
 */
#define MORTALS 4
#define KILLS 1
#include "kill.inc"

bool held[4];     /* by session: its permit or its lock. Session 0 holds nothing. */
bool odd;         /* session 1's wait_serial is */
bool same;        /* it is still what the detector read */
bool waiting[2];  /* the request's record is WAITING */
bool replaced[4]; /* the slot's session is no longer the parent that the detector read */
bool unchanged[4]; /* the bucket of that parent's hold still has the version that was read */

#define is_blocking(p) (held[p] && !replaced[p] && !dead[p])
#define is_knot (waiting[0] && waiting[1] && !dead[0] && !dead[1] && held[1] && \
                 is_blocking(2) && is_blocking(3))

/* Session 0 waits only once, which keeps the model small. Session 1 shows what repeats can do. */
proctype waits_once(byte me) MORTAL(me)
{
    { waiting[me] = false; false } UNTIL_KILLED(me, skip)
}

proctype nested(byte me) MORTAL(me)
{
    {
        do
        :: d_step { held[me] = !held[me]; unchanged[3] = false }
        :: d_step { waiting[me] = true; odd = true };
            waiting[me] = false; /* granted by now, or it gives up */
            d_step { odd = false; same = false }
        od
    } UNTIL_KILLED(me, skip)
}

proctype parent(byte me) MORTAL(me)
{
    {
        do
        :: d_step { !held[me] -> held[me] = true; unchanged[me] = false }
        :: held[me] = false /* a release may be one store, without the latch */
        :: d_step { !held[me] -> replaced[me] = true }
        od
    } UNTIL_KILLED(me, skip)
}

/* A check that fails ends the confirmation, and then there is nothing to assert. */
#define require(condition) (condition)

inline waits_continue()
{
    require(waiting[0]);
    require(waiting[1]);
    require(same)
}

proctype detector() IMMORTAL
{
    bool was_knot;

    d_step { odd -> same = true };
    waits_continue();
    unchanged[2] = true;
    d_step { unchanged[3] = true; was_knot = is_knot };
    require(held[2]);
    require(held[3]);
#ifndef BUG_ONLY_ONE_CYCLE_CONFIRMED
    require(held[1]);
#endif
#ifndef BUG_VERSIONS_NOT_READ_AGAIN
    require(unchanged[2]);
    require(unchanged[3]);
#endif
#ifndef BUG_WAITS_NOT_READ_AGAIN
    waits_continue();
#endif
    require(!dead[0]);
    require(!dead[1]);
#ifndef BUG_DEAD_PARENTS_COUNT_AS_WAITING
    require(!dead[2]);
    require(!dead[3]);
#endif
#ifndef BUG_TIES_NOT_READ_AGAIN
    require(!replaced[2]);
    require(!replaced[3]);
#endif
    assert(was_knot);
    dying = true /* stops the others */
}

init
{
    atomic {
        waiting[0] = true;
        run detector(); run waits_once(0); run nested(1); run parent(2); run parent(3)
    }
}
