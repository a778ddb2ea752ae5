/*
 * The latch with takeover and repair (shm/lock/latch.c, bucket_repair, reap_waits and reap_holds).
 *
 * Sessions 0 and 1 each move a waiter under the latch, which takes two commits and spoils what is
 * derived. Both may be killed, also while repairing. The reaper then gives slot 0 to session 2.
 * The word has no version, as if that always came round at the worst time.
 *
 * Checked: a live owner never loses the latch, whoever enters finds the bucket whole, and in the
 * end the living have finished and the dead are reaped.
 */
#define MORTALS 2
#define KILLS 2
#include "kill.inc"

#define REAPER 2 /* its slot */
#define NOBODY 3

mtype = { LIVE, DEAD, FREE };

byte owner = NOBODY;
bool linked = true, derived = true;

mtype state[3] = LIVE;
byte session[3];
byte suspect[3] = NOBODY;
bool moving[3];
bool finished[3];

inline repair(slot)
{
    derived = true;
    if
    :: moving[slot] && !linked -> derived = false; linked = true; derived = true
    :: else
    fi;
    moving[slot] = false
}

inline take_over(slot)
{
    them = session[seen];
    if
    :: state[seen] == DEAD || dead[them] ->
#ifndef BUG_SUSPECT_NOT_NAMED
        suspect[slot] = seen;
#endif
        if
        :: owner == seen ->
            if
            :: session[seen] == them ->
#ifndef BUG_MOVE_NOT_INHERITED
                moving[slot] = moving[seen];
#endif
                if
                :: atomic { owner == seen -> assert(dead[session[seen]]); owner = slot }
                :: else -> moving[slot] = false
                fi
            :: else
            fi
        :: else
        fi;
        suspect[slot] = NOBODY
    :: else
    fi;
    them = 0
}

/* Napping on a live owner changes nothing, so it is modelled by blocking. */
inline enter(slot)
{
    do
    :: atomic { owner == NOBODY -> owner = slot }; break
    :: atomic { owner != NOBODY && dead[session[owner]] -> seen = owner };
        take_over(slot);
        seen = 0;
        if
        :: owner == slot -> repair(slot); break
        :: else
        fi
    od;
    assert(linked && derived)
}

inline leave(slot)
{
    atomic { assert(owner == slot); owner = NOBODY }
}

proctype locker(byte me, slot) MORTAL(me)
{
    byte seen, them;

    {
        enter(slot);
        moving[slot] = true;
        derived = false;
        linked = false;
        linked = true;
        derived = true;
        moving[slot] = false;
        leave(slot);
        finished[me] = true;
        false
    } UNTIL_KILLED(me, seen = 0; them = 0)
}

#define suspected_by(i, slot) (suspect[i] == slot && state[i] == LIVE)
#define is_suspected(slot) (suspected_by(0, slot) || suspected_by(1, slot))

inline reap(slot)
{
    state[slot] = DEAD;
    suspect[slot] = NOBODY;
    if
    :: owner == slot -> enter(REAPER); leave(REAPER)
    :: else
    fi;
    waits_reaped[slot] = true
}

proctype reaper() IMMORTAL
{
    byte seen, them;
    bool waits_reaped[2];

    do
    :: dead[0] && !waits_reaped[0] -> reap(0)
    :: dead[1] && !waits_reaped[1] -> reap(1)
    :: waits_reaped[1] && state[1] == DEAD && !is_suspected(1) -> state[1] = FREE
    :: waits_reaped[0] && state[0] == DEAD && !is_suspected(0) ->
        state[0] = FREE;
        session[0] = 2;
        moving[0] = false;
        state[0] = LIVE;
        run locker(2, 0)
    od
}

init
{
    atomic { session[1] = 1; session[REAPER] = 3; run reaper(); run locker(0, 0); run locker(1, 1) }
    timeout;
    assert(owner == NOBODY && linked && derived);
    assert(finished[(dead[0] -> 2 : 0)]);
    assert((dead[1] -> state[1] == FREE : finished[1]))
}
