/*
 * Closing the fast path.
 *
 * Session 0 takes a key in a shared mode twice. It caches its record if it can, and takes it again
 * without the latch if it can. Session 1 has left a cached record there. Session 2 takes the key
 * exclusively. Any of them may be killed, also half way through opening or closing the list.
 *
 * Checked: the writer never overlaps a reader, is never left waiting for a cached record, and only
 * the living's cached records stay linked.
 *
 * Seeded in bucket.inc: BUG_CLOSE_WITHOUT_CAS BUG_OVERTAKER_CACHES
 */
#include "bucket.inc"

proctype locker(byte me, rounds) MORTAL(me)
{
    LOCALS;

    {
        do
        :: atomic { rounds > 0 -> rounds-- };
            if
            :: atomic { state[me] == CACHED -> state[me] = FAST }
            :: else ->
                request(me);
                if
                :: waits[me] -> await(me, false); assert(got)
                :: else
                fi
            fi;
            work(me);
            if
            :: atomic { state[me] == FAST -> state[me] = CACHED }
            :: else -> release(me)
            fi
        :: else -> break
        od;
        finished[me] = true;
        false
    } UNTIL_KILLED(me, FORGET_LOCALS; rounds = 0)
}

proctype daemon() IMMORTAL
{
    LOCALS;
    byte victim;

    do
    :: reap()
    od
}

init
{
    atomic {
        exclusive[2] = true;
        state[1] = CACHED; linked[1] = true; is_open = true;
        run daemon(); run locker(0, 2); run locker(1, 0); run locker(2, 1)
    }
    check_end()
}
