/*
 * Skipping a waiter that does not run.
 *
 * The key has just been released. Session 1 waits for it exclusively and has been woken, but may be
 * stopped for good. Session 2 waits behind it, and either grants itself or is granted. Session 0
 * comes to ask for a shared mode. Session 1 may be skipped at any time, once; the daemon stands in
 * for whoever does that. Nobody is killed in this one.
 *
 * Checked: holders never overlap, the fast path is never open beside the writer, a stopped waiter
 * holds nobody up, and a skipped one that runs gets the lock.
 *
 * Seeded in bucket.inc: BUG_CLAIM_WITHOUT_LOOKING BUG_FAST_BESIDE_SKIPPED BUG_NO_PASS_AFTER_SKIPPING
 */
#define KILLS 0
#include "bucket.inc"

bool stops, has_skipped;

proctype locker(byte me) MORTAL(me)
{
    LOCALS;

    {
        if
        :: me == 0 -> request(me)
        :: else
        fi;
        if
        :: me == 1 && stops -> finished[me] = true; false
        :: else
        fi;
        if
        :: waits[me] -> await(me, false); assert(got)
        :: else
        fi;
        assert(state[me] != FAST || !(linked[1] && queued[1]));
        work(me);
        release(me);
        finished[me] = true;
        false
    } UNTIL_KILLED(me, FORGET_LOCALS)
}

proctype daemon() IMMORTAL
{
    LOCALS;

    do
    :: atomic { !has_skipped && is_late(1) -> has_skipped = true }; skip_late(DAEMON)
    od
}

inline is_waiting(s)
{
    state[s] = WAITING; linked[s] = true; queued[s] = true; waits[s] = true; ticket[s] = s
}

init
{
    atomic {
        exclusive[1] = true; exclusive[2] = true;
        self_grants[0] = true; self_grants[1] = true;
        if
        :: self_grants[2] = true
        :: skip
        fi;
        if
        :: stops = true
        :: skip
        fi;
        is_waiting(1); is_waiting(2); woken[1] = true;
        run daemon(); run locker(0); run locker(1); run locker(2)
    }
    timeout;
    assert(!ANY(is_stuck) && owner == NOBODY)
}
