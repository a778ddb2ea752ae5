/*
 * A canceled record whose session never asks for the recheck.
 *
 * Session 0 has canceled its shared hold, and is stopped for good. Session 1 may hold the key in a
 * shared mode too, and then releases it. Session 2 asks for it exclusively. Any may be killed.
 *
 * Checked: the writer gets the key without polling, and never overlaps the reader.
 *
 * Seeded in bucket.inc: BUG_PASS_LEAVES_CANCELED BUG_REQUEST_LEAVES_CANCELED
 */
#include "bucket.inc"

proctype locker(byte me) MORTAL(me)
{
    LOCALS;

    {
        if
        :: me == 2 -> request(me)
        :: else
        fi;
        if
        :: waits[me] -> await(me, false); assert(got)
        :: else
        fi;
        if
        :: state[me] == GRANTED -> work(me); release(me)
        :: else
        fi;
        finished[me] = true;
        false
    } UNTIL_KILLED(me, FORGET_LOCALS)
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
        state[0] = CANCELED; linked[0] = true;
        if
        :: state[1] = GRANTED; linked[1] = true
        :: skip
        fi;
        run daemon(); run locker(0); run locker(1); run locker(2)
    }
    timeout;
    assert(!ANY(is_stuck) && owner == NOBODY)
}
