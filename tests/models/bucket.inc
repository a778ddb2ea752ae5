/*
 * One key in one bucket, with a record for each of three sessions (shm/lock/lock.c, shm/lock/grant.c,
 * shm/lock/bucket.c, shm/recovery/reap.c). Taking a latch over is one step here; latch.pml has its details.
 * Waiters never poll, so a lost wake-up shows as a session that does not finish.
 */
#define MORTALS 3
#ifndef KILLS
#define KILLS 1
#endif
#include "kill.inc"

#define DAEMON 3
#define NOBODY 4
#define ANY(test) (test(0) || test(1) || test(2))
#define LOCALS byte i, seen; bool lazy, taken, got
#define FORGET_LOCALS i = 0; seen = 0; lazy = false; taken = false; got = false

mtype = { FREE, GRANTED, FAST, CACHED, WAITING, CANCELED };

byte owner = NOBODY;
bool recheck;

mtype state[3] = FREE;
bool exclusive[3], linked[3], woken[3];
bool skipped[3];    /* WAKE_SKIPPED; woken is set too */
bool self_grants[3]; /* late_applies_to its slot */
byte ticket[3];
bool queued[3]; /* derived: at or behind its list's first_waiter */
bool is_open;   /* derived, for the shared list */

bool waits[3]; /* slot.wait_record is set */
bool wake[3];  /* slot.wake has changed */
byte wakes;    /* latch.wakes of the present owner, as a set */

bool working[3], finished[3], reaped[3]; /* only for the checks */

#define conflict(a, b) ((a) != (b) && (exclusive[a] || exclusive[b]))
#define holds_against(a, b) (linked[a] && !queued[a] && conflict(a, b))
#define queued_against(a, b) (linked[a] && queued[a] && conflict(a, b))
#define waits_against(a, b) (queued_against(a, b) && !skipped[a])
#define ahead_of(a, b) (waits_against(a, b) && ticket[a] < ticket[b])
#define is_held(b) (holds_against(0, b) || holds_against(1, b) || holds_against(2, b))
#define has_rival(b) (waits_against(0, b) || waits_against(1, b) || waits_against(2, b))
#define has_any_rival(b) (queued_against(0, b) || queued_against(1, b) || queued_against(2, b))
#define is_behind(b) (ahead_of(0, b) || ahead_of(1, b) || ahead_of(2, b))
#define is_grantable(b) (linked[b] && queued[b] && !is_held(b) && !is_behind(b))
/* A grant pass has something to do for this waiter. */
#define is_due(b) (is_grantable(b) && !skipped[b] && !(self_grants[b] && woken[b] && state[b] == WAITING))
#define is_canceled(a) (linked[a] && state[a] == CANCELED)
#define really_holds(a, b) (holds_against(a, b) && state[a] != CANCELED)
#define only_canceled_hold(b) (is_held(b) && !really_holds(0, b) && !really_holds(1, b) && !really_holds(2, b))
#define waits_for_canceled(b) (linked[b] && queued[b] && only_canceled_hold(b))
#define is_fast(a) (linked[a] && (state[a] == FAST || state[a] == CACHED))
#define owner_is_dead (owner != NOBODY && dead[owner])

#define pick(test) i = (test(0) -> 0 : (test(1) -> 1 : 2))

inline queue_remove(r)
{
    state[r] = CANCELED;
    linked[r] = false;
    atomic { queued[r] = false; woken[r] = false; skipped[r] = false; ticket[r] = 0; state[r] = FREE }
}

inline grant(r)
{
#ifdef BUG_GRANT_WITHOUT_CAS
    if
    :: state[r] == WAITING -> state[r] = GRANTED;
#else
    if
    :: atomic { state[r] == WAITING -> state[r] = GRANTED };
#endif
        atomic { queued[r] = false; wakes = wakes | 1 << r }
    :: else -> queue_remove(r)
    fi
}

/* With lazy set, the first waiter may be only woken. One that grants itself always is. */
inline grant_pass()
{
    do
    :: atomic { ANY(is_due) -> pick(is_due) };
        if
        :: atomic { self_grants[i] && state[i] == WAITING -> woken[i] = true; wakes = wakes | 1 << i }
        :: atomic { lazy && !self_grants[i] && state[i] == WAITING -> woken[i] = true; wakes = wakes | 1 << i }; break
        :: !self_grants[i] || state[i] != WAITING -> lazy = false; grant(i)
        fi
    :: else -> break
    od;
    atomic {
#ifndef BUG_PASS_LEAVES_CANCELED
        recheck = recheck || ANY(waits_for_canceled);
#endif
        lazy = false;
        i = 0
    }
}

inline repair()
{
    atomic {
        for (i : 0 .. 2) {
            queued[i] = linked[i] && state[i] == WAITING;
            if
            :: linked[i] && waits[i] && (state[i] == GRANTED || woken[i]) -> wakes = wakes | 1 << i
            :: else
            fi
        }
        is_open = ANY(is_fast);
        i = 0
    }
    do
    :: atomic { ANY(is_canceled) -> pick(is_canceled); wakes = wakes | 1 << i }; queue_remove(i)
    :: else -> break
    od;
    grant_pass()
}

/* Sets taken, unless the caller may give up on a live owner and does. */
inline enter(slot, may_give_up)
{
    if
    :: atomic { owner == NOBODY -> owner = slot; taken = true }
    :: atomic { owner_is_dead -> owner = slot; wakes = 0; taken = true }; repair()
    :: may_give_up && owner != NOBODY && !owner_is_dead
    fi
}

inline leave()
{
    do
    :: atomic { recheck -> recheck = false }; repair()
    :: atomic { !recheck -> owner = NOBODY; seen = wakes; wakes = 0; taken = false }; break
    od;
    atomic {
        for (i : 0 .. 2) { wake[i] = wake[i] || (waits[i] && (seen >> i & 1)) }
        i = 0;
        seen = 0
    }
}

inline settle_canceled(r)
{
    if
    :: state[r] == CANCELED -> repair(); state[r] = FREE
    :: else
    fi
}

inline release_locked(r)
{
    if
    :: state[r] == CANCELED -> settle_canceled(r)
    :: state[r] == FREE
    :: else -> lazy = state[r] != WAITING; queue_remove(r); grant_pass()
    fi
}

inline discard(me)
{
    if
    :: atomic {
           owner != NOBODY;
#ifndef BUG_RECHECK_NOT_ASKED
           recheck = true
#endif
       }
    :: atomic { owner == NOBODY -> owner = me }; settle_canceled(me); leave()
    fi
}

inline release(me)
{
    enter(me, true);
    if
    :: taken -> release_locked(me); leave()
    :: else -> atomic { state[me] = (state[me] == FREE -> FREE : CANCELED) }; discard(me)
    fi
}

inline close_list()
{
    do
    :: atomic { ANY(is_fast) -> pick(is_fast) };
#ifdef BUG_CLOSE_WITHOUT_CAS
        seen = state[i];
        state[i] = (seen == FAST -> GRANTED : CANCELED);
#else
        atomic {
            seen = state[i];
            state[i] = (seen == FAST -> GRANTED : (seen == CACHED -> CANCELED : seen))
        }
#endif
        if
        :: seen == CACHED -> queue_remove(i)
        :: else
        fi
    :: else -> break
    od;
    atomic { is_open = false; i = 0; seen = 0 }
}

#define is_woken_waiter(a) (linked[a] && queued[a] && woken[a])
#define ticket_of(a) (queued[a] -> ticket[a] : 0)

/* Leaves the record GRANTED or FAST, or the session waiting. */
inline request(me)
{
    enter(me, false);
    settle_canceled(me);
    if
    :: exclusive[me] && is_open -> close_list()
    :: else
    fi;
#ifndef BUG_REQUEST_LEAVES_CANCELED
    if
    :: only_canceled_hold(me) -> repair()
    :: else
    fi;
#endif
    if
#ifdef BUG_FAST_BESIDE_SKIPPED
    :: !is_held(me) && !has_rival(me) && !exclusive[me] ->
#else
    :: !is_held(me) && !has_any_rival(me) && !exclusive[me] ->
#endif
        state[me] = FAST;
        linked[me] = true;
        is_open = true
    :: !is_held(me) && (has_rival(me) -> ANY(is_woken_waiter) : exclusive[me] || has_any_rival(me)) ->
#ifdef BUG_OVERTAKER_CACHES
        state[me] = (exclusive[me] -> GRANTED : FAST);
#else
        state[me] = GRANTED;
#endif
        linked[me] = true
    :: is_held(me) || has_rival(me) ->
        atomic { waits[me] = true; state[me] = WAITING };
        atomic { ticket[me] = ticket_of(0) + ticket_of(1) + ticket_of(2) + 1; linked[me] = true };
        queued[me] = true
    fi;
    leave()
}

/* Sets got to whether the lock was granted. */
inline withdraw(me)
{
    enter(me, true);
    if
    :: atomic { state[me] == WAITING -> state[me] = CANCELED; got = false };
        if
        :: taken -> queue_remove(me); grant_pass()
        :: else -> discard(me)
        fi
    :: atomic { state[me] != WAITING -> got = state[me] == GRANTED }
    fi;
    if
    :: taken -> leave()
    :: else
    fi
}

#define is_late(a) (self_grants[a] && linked[a] && queued[a] && woken[a] && !skipped[a])

/* Any woken waiter may be found late, whether it runs or not. */
inline skip_late(slot)
{
    enter(slot, false);
    if
    :: atomic { ANY(is_late) -> pick(is_late); skipped[i] = true; wakes = wakes | 1 << i; i = 0 };
#ifndef BUG_NO_PASS_AFTER_SKIPPING
        grant_pass()
#endif
    :: else
    fi;
    leave()
}

inline await(me, may_give_up)
{
    do
    :: atomic { state[me] != WAITING -> got = state[me] == GRANTED }; break
    :: state[me] == WAITING && woken[me] ->
        enter(me, false);
        if
        :: state[me] == WAITING ->
            atomic { woken[me] = false; skipped[me] = false };
            if
#ifdef BUG_CLAIM_WITHOUT_LOOKING
            :: self_grants[me] -> grant(me)
#else
            :: self_grants[me] && is_grantable(me) -> grant(me); lazy = true
#endif
            :: else
            fi;
            grant_pass()
        :: else
        fi;
        leave()
    :: else ->
        if
        :: atomic { wake[me] -> wake[me] = false }
        :: may_give_up -> withdraw(me); break
        fi
    od;
    atomic { waits[me] = false; wake[me] = false }
}

#define works_against(a) (working[a] && !dead[a] && conflict(a, me))

inline start_work(me)
{
    atomic { assert(!ANY(works_against)); working[me] = true }
}

inline work(me)
{
    start_work(me);
    working[me] = false
}

#define is_unreaped(a) (dead[a] && !reaped[a])

inline reap()
{
    atomic { ANY(is_unreaped) -> pick(is_unreaped); victim = i; i = 0 };
    enter(DAEMON, false);
    if
    :: state[victim] != FREE -> state[victim] = CANCELED; release_locked(victim)
    :: else
    fi;
    leave();
    atomic {
#ifndef BUG_STRANDED_NOT_WOKEN
        for (i : 0 .. 2) { wake[i] = wake[i] || (waits[i] && (state[i] != WAITING || woken[i])) }
#endif
        i = 0;
        reaped[victim] = true
    }
}

#define is_stuck(a) (!dead[a] && !finished[a])
#define is_leaked(a) (linked[a] && (dead[a] || !(state[a] == CACHED || working[a])))

inline check_end()
{
    timeout;
    assert(!ANY(is_stuck));
    assert(!ANY(is_leaked) && owner == NOBODY)
}
