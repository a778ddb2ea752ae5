/*
 * Confirming a deadlock (confirm_cycle in daemon/deadlock/confirm.c, with shm/lock/wait.c).
 *
 * Two sessions lock, wait for, give up on and release two keys in any way, and either may be
 * killed. Others take the keys when they are free. The detector trusts nothing of its capture but
 * the two waits' serials: it suspects a cycle whenever it has seen both sessions waiting.
 *
 * Checked: at one instant during a confirmation that succeeds, each session was alive and waited
 * for a key that the other held.
 */
#define MORTALS 2
#define KILLS 1
#include "kill.inc"

#define NOBODY 2
#define BYSTANDER 3

byte holder[2] = NOBODY;
bool odd[2];     /* wait_serial is */
bool same[2];    /* wait_serial is still what the detector read */
byte wanted[2];  /* the key of the session's request record */
bool waiting[2]; /* that record is WAITING */

#define blocked(s) (waiting[s] && holder[wanted[s]] == 1 - (s) && !dead[s])

inline release(k)
{
    if
    :: waiting[0] && wanted[0] == k -> holder[k] = 0; waiting[0] = false
    :: waiting[1] && wanted[1] == k -> holder[k] = 1; waiting[1] = false
    :: else -> holder[k] = NOBODY
    fi
}

active [2] proctype bystander() IMMORTAL
{
    byte key = _pid % 2;

    do
    :: d_step { holder[key] == NOBODY -> holder[key] = BYSTANDER }
    :: atomic { holder[key] == BYSTANDER -> release(key) }
    od
}

inline call(k)
{
    if
    :: d_step { holder[k] == NOBODY -> holder[k] = me }
    :: atomic { holder[k] == me -> release(k) }
    :: d_step { holder[k] != me && holder[k] != NOBODY -> wanted[me] = k; waiting[me] = true };
        odd[me] = true;
        waiting[me] = false; /* granted by now, or it gives up */
        d_step { odd[me] = false; same[me] = false }
    fi
}

proctype locker(byte me) MORTAL(me)
{
    {
        do
        :: call(0)
        :: call(1)
        od
    } UNTIL_KILLED(me, skip)
}

inline require(condition)
{
    if
    :: condition
    :: else -> goto done
    fi
}

inline waits_continue()
{
    require(waiting[0]);
    require(same[0]);
    require(waiting[1]);
    require(same[1])
}

inline edge_holds(s)
{
    key = wanted[s];
    require(holder[key] == 1 - s)
}

proctype detector() IMMORTAL
{
    byte key;
    bool was_cycle;

#ifdef BUG_EDGES_READ_BEFORE_WAITS
    edge_holds(0);
    edge_holds(1);
#endif
    d_step { odd[0] -> same[0] = true };
    d_step { odd[1] -> same[1] = true };
    waits_continue();
#ifndef BUG_EDGES_READ_BEFORE_WAITS
    edge_holds(0);
    edge_holds(1);
#endif
    was_cycle = blocked(0) && blocked(1);
#ifndef BUG_WAITS_NOT_READ_AGAIN
    waits_continue();
#endif
#ifndef BUG_DEAD_COUNT_AS_WAITING
    require(!dead[0]);
    require(!dead[1]);
#endif
    assert(was_cycle);
done:
    skip
}

init
{
    atomic { run detector(); run locker(0); run locker(1) }
}
