/*
 * Grants to nested sessions (shm/lock/ancestor.c and lock_claim).
 *
 * Session 1 is a child of session 0, and session 2 a child of either. Each tie may be detached.
 * Session 3 is a stranger with the library of release 0.1, whose grant passes know nothing of ties.
 * Each takes one key once, shared or exclusively. Session 0 keeps it until every descendant that
 * has a right to get it meanwhile has finished. Any one session may be killed.
 *
 * What happens under the latch is one step here; grant.pml and latch.pml take that apart, and
 * ties.pml the passing of children.
 *
 * Checked: a session is granted only beside holds that it does not conflict with or whose holder it
 * works for, and all the living finish.
 */
#define OLD 3
#define NOBODY 4
#define EACH(f, x) (f(0, x) || f(1, x) || f(2, x) || f(3, x))

bool exclusive[4], has_asked[4], holds[4], polls[4], finished[4];
bool is_stale[4]; /* it polls, and the queue has changed since it last did */
byte victim = NOBODY;
byte place[4]; /* in the queue, from 1; 0 if it does not wait */
byte parent[5] = NOBODY;
bool detached[5];
byte born_of[4]; /* the truth: the set of ancestors that it works for */
hidden byte i, n, first, counts_detached;

/* What the ties say now. */
#define descends(s, a) (parent[s] == a || parent[parent[s]] == a)
#define works_for(s, a) (!detached[s] && (parent[s] == a || !detached[parent[s]] && parent[parent[s]] == a))
#define clash(a, b) (a != b && (exclusive[a] || exclusive[b]))

#ifdef BUG_SIBLINGS_EXEMPT
#define is_exempt(s, h) (works_for(s, h) || parent[s] != NOBODY && parent[s] == parent[h])
#else
#define is_exempt(s, h) works_for(s, h)
#endif
#define blocks(h, s) (holds[h] && clash(h, s) && !is_exempt(s, h))
#define blocks_in_old(h, s) (holds[h] && clash(h, s))
#define is_rival(w, s) (place[w] != 0 && place[w] < place[s] && clash(w, s))
#define is_rival_before_first(w, s) (is_rival(w, s) && place[w] < first)
#define is_wrong(h, s) (holds[h] && clash(h, s) && !(born_of[s] >> h & 1))

inline note_change()
{
    is_stale[1] = polls[1]; is_stale[2] = polls[2]
}

inline leave_queue(s)
{
    for (n : 0 .. 3) {
        if
        :: place[s] != 0 && place[n] > place[s] -> place[n]--
        :: else
        fi
    }
    place[s] = 0; polls[s] = false; note_change()
}

inline grant(s)
{
    assert(!EACH(is_wrong, s));
    leave_queue(s); holds[s] = true
}

#define is_due(s, old) (place[s] != 0 && !EACH(is_rival, s) && \
                        !(old -> EACH(blocks_in_old, s) : EACH(blocks, s)))

inline grant_pass(old)
{
    do
    :: is_due(0, old) -> grant(0)
    :: is_due(1, old) -> grant(1)
    :: is_due(2, old) -> grant(2)
    :: is_due(3, old) -> grant(3)
    :: else -> break
    od;
    skip
}

/* A hold of an ancestor's that is not in the session's own way. */
#define helps(a, s) (descends(s, a) && holds[a] && !blocks(a, s))
#define blocks_i(a, s) (helps(a, s) && blocks(a, i) && (counts_detached || works_for(s, a)))
#define waits_above(a, s) (descends(s, a) && place[a] != 0)

/* Sets first to the place of the first waiter that an ancestor blocks, or to the session's own. */
inline find_first(s, counts_detached_too)
{
    first = place[s]; counts_detached = counts_detached_too;
    for (i : 0 .. 3) {
        if
        :: place[i] != 0 && place[i] < first && EACH(blocks_i, s) -> first = place[i]
        :: else
        fi
    }
}

inline claim(s)
{
    find_first(s, true);
#ifdef BUG_STAYS_BEHIND
    first = place[s];
#endif
    if
    :: !EACH(blocks, s) && !EACH(is_rival_before_first, s) -> grant(s)
    :: else ->
        polls[s] = first < place[s] || EACH(waits_above, s);
#ifndef BUG_TRUSTS_OLD_PASS
        polls[s] = polls[s] ||
                   EACH(helps, s) && (holds[OLD] || place[OLD] != 0 && place[OLD] < place[s])
#endif
    fi
}

inline request(s)
{
    place[s] = 1 + (place[0] != 0) + (place[1] != 0) + (place[2] != 0) + (place[3] != 0);
    find_first(s, false);
#ifndef BUG_STAYS_BEHIND
    for (n : 0 .. 3) {
        if
        :: n != s && place[n] >= first -> place[n]++
        :: else
        fi
    }
    place[s] = first;
#endif
    note_change();
    claim(s)
}

#define is_awaited(s, me) (s != me && s != OLD && !finished[s] && \
                           (born_of[s] & 1 || !clash(s, me)))

/* A session may die in place of any step. */
proctype session(byte me)
{
    do
    :: d_step { !has_asked[me] -> has_asked[me] = true; request(me) }
    :: d_step {
           polls[me] && is_stale[me] -> claim(me); grant_pass(false); is_stale[me] = false
       }
    :: atomic {
           holds[me] && (me != 0 || !EACH(is_awaited, 0)) ->
           d_step { holds[me] = false; note_change(); grant_pass(me == OLD); finished[me] = true };
           break
       }
    :: atomic { victim == NOBODY -> victim = me; polls[me] = false; is_stale[me] = false; break }
    od
}

inline pass_child(c)
{
    if
    :: parent[c] == victim ->
#ifndef BUG_DETACHMENT_LOST
        detached[c] = detached[c] || detached[victim];
#endif
        parent[c] = parent[victim]
    :: else
    fi
}

proctype reaper()
{
    d_step {
        victim != NOBODY;
        if
        :: holds[victim] || place[victim] != 0 ->
            holds[victim] = false; leave_queue(victim); grant_pass(false)
        :: else
        fi;
        pass_child(1); pass_child(2);
        has_asked[victim] = true; finished[victim] = true
    }
}

inline either(flag)
{
    if
    :: flag = true
    :: skip
    fi
}

#define is_stuck(s, unused) (!finished[s])

init
{
    atomic {
        either(exclusive[0]); either(exclusive[1]); either(exclusive[2]); either(exclusive[3]);
        either(detached[1]); either(detached[2]);
        parent[1] = 0;
        if
        :: parent[2] = 0
        :: parent[2] = 1
        fi;
        born_of[1] = works_for(1, 0);
        born_of[2] = works_for(2, 0) | works_for(2, 1) << 1;
        run reaper(); run session(0); run session(1); run session(2); run session(3)
    }
    timeout;
    assert(!EACH(is_stuck, 0))
}
