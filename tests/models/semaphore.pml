/*
 * Granting the permits of a semaphore.
 *
 * There are three permits. Session 0 wants two below 2, session 1 one below 2, and session 2 one
 * below 3. Each asks and releases. While session 0 waits it may give up, or be stopped for good and
 * skipped. Any one session may be killed, and hf_keep_fd keeps session 0.
 *
 * Checked: a permit has one holder, no request takes what an earlier one needs, every session that
 * runs is served unless permits are kept, and a kept session has all that it asked for or nothing.
 *
 * Seeded: BUG_BLOCKED_RAISES_NO_FLOOR BUG_NO_RESERVATION BUG_NO_PASS_AFTER_WITHDRAWAL
 * BUG_NO_PASS_IN_REPAIR BUG_NO_NOTE BUG_NO_SKIPPING
 */
#define KILLS 1
#define MORTALS 3
#include "kill.inc"

#define NOBODY 9
#define DAEMON 3
#define LIMIT(s) (s == 2 -> 3 : 2)
#define COUNT(s) (s == 0 -> 2 : 1)
#define IS_FREE(p, from, s) (p >= from && p < LIMIT(s) && holder[p] == NOBODY)
#define FITS(from, s) (IS_FREE(0, from, s) + IS_FREE(1, from, s) + IS_FREE(2, from, s) >= COUNT(s))
#define HELD_BY(s) ((holder[0] == s) + (holder[1] == s) + (holder[2] == s))

byte latch = NOBODY, holder[3] = NOBODY, queue[3], length;
bool woken[3], skipped[3], noted[3], releasing[3], finished[3], reaped[3];
bool gives_up, stops, stopped;

#define LOCALS byte at, floor, other, left, p

/* Wakes the waiters ahead of "stop" that can be granted, and leaves the floor that they make. */
inline walk(stop)
{
    d_step {
        at = 0; floor = 0;
        do
        :: at < length && queue[at] != stop ->
            other = queue[at]; at++;
            if
            :: skipped[other]
            :: !skipped[other] && FITS(floor, other) ->
                woken[other] = true;
#ifndef BUG_NO_RESERVATION
                left = COUNT(other);
                do
                :: left > 0 -> left = left - (holder[floor] == NOBODY); floor++
                :: else -> break
                od
#endif
            :: else ->
#ifndef BUG_BLOCKED_RAISES_NO_FLOOR
                floor = (LIMIT(other) > floor -> LIMIT(other) : floor)
#else
                skip
#endif
            fi
        :: else -> break
        od;
        at = 0; other = 0
    }
}

inline enter(me)
{
    if
    :: atomic { latch == NOBODY -> latch = me }
    :: atomic { latch < MORTALS && dead[latch] -> latch = me };
#ifndef BUG_NO_PASS_IN_REPAIR
       walk(NOBODY)
#endif
    fi
}

inline leave()
{
    atomic { latch = NOBODY; floor = 0 }
}

inline dequeue(s)
{
    d_step {
        at = 0; left = 0;
        do
        :: at < length ->
            if
            :: queue[at] != s -> queue[left] = queue[at]; left++
            :: else
            fi;
            at++
        :: else -> break
        od;
        length = left; at = 0; left = 0
    }
}

/* Takes the permits one store at a time. The first waiter, if it is earlier, must lose nothing. */
inline take(me)
{
    atomic {
        other = (length > 0 && queue[0] != me && !skipped[queue[0]] -> queue[0] : NOBODY);
#ifndef BUG_NO_NOTE
        noted[me] = true
#endif
    };
    dequeue(me);
    do
    :: atomic {
           HELD_BY(me) < COUNT(me) ->
           p = (IS_FREE(0, floor, me) -> 0 : (IS_FREE(1, floor, me) -> 1 : 2));
           assert(holder[p] == NOBODY && p < LIMIT(me));
           holder[p] = me;
           assert(other == NOBODY || p >= LIMIT(other) || FITS(0, other));
           p = 0
       }
    :: else -> other = 0; break
    od
}

inline drop(s)
{
    do
    :: d_step {
           HELD_BY(s) > 0 ->
           p = (holder[0] == s -> 0 : (holder[1] == s -> 1 : 2)); holder[p] = NOBODY; p = 0
       }
    :: else -> break
    od
}

proctype session(byte me) MORTAL(me)
{
    LOCALS;

    {
        enter(me); walk(me);
        if
        :: FITS(floor, me) -> take(me)
        :: else -> noted[me] = true; atomic { queue[length] = me; length++ }
        fi;
        leave();
        do
        :: HELD_BY(me) > 0 -> break
        :: HELD_BY(me) == 0 && woken[me] ->
            enter(me); woken[me] = false; walk(me);
            if
            :: FITS(floor, me) -> take(me)
            :: else
            fi;
            leave()
        :: HELD_BY(me) == 0 && me == 0 && stops -> stopped = true; false
        :: HELD_BY(me) == 0 && me == 0 && gives_up && !woken[me] && length > 1 ->
            enter(me); dequeue(me);
#ifndef BUG_NO_PASS_AFTER_WITHDRAWAL
            walk(NOBODY);
#endif
            leave(); break
        od;
        noted[me] = false;
        releasing[me] = true;
        if
        :: HELD_BY(me) > 0 -> enter(me); drop(me); walk(NOBODY); leave()
        :: else
        fi;
        finished[me] = true;
        false
    } UNTIL_KILLED(me, at = 0; floor = 0; other = 0; left = 0; p = 0)
}

inline reap(s)
{
    if
    :: noted[s] || (s != 0 && HELD_BY(s) > 0) ->
        enter(DAEMON); dequeue(s); drop(s); walk(NOBODY); leave()
    :: else ->
        if
        :: latch == s -> enter(DAEMON); leave()
        :: else
        fi
    fi;
    reaped[s] = true
}

/* It also stands in for the waiter that finds session 0 silent. */
proctype daemon() IMMORTAL
{
    LOCALS;

    do
    :: dead[0] && !reaped[0] -> reap(0)
    :: dead[1] && !reaped[1] -> reap(1)
    :: dead[2] && !reaped[2] -> reap(2)
#ifndef BUG_NO_SKIPPING
    :: stopped && !skipped[0] -> enter(DAEMON); skipped[0] = true; walk(NOBODY); leave()
#endif
    od
}

/* Only kept permits excuse a wait: one that they block, or one behind such a wait. */
#define IS_DONE(s) (finished[s] || dead[s] || (s == 0 && stopped) || (dead[0] && !FITS(0, s)) || \
                    (dead[0] && s == 2 && !finished[1] && !FITS(2, s)))

init
{
    atomic {
        if
        :: gives_up = true
        :: stops = true
        :: skip
        fi;
        run daemon(); run session(0); run session(1); run session(2)
    }
    timeout;
    assert(IS_DONE(0) && IS_DONE(1) && IS_DONE(2) && latch == NOBODY);
    assert(releasing[0] || HELD_BY(0) == 0 || HELD_BY(0) == COUNT(0))
}
