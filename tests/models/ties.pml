/*
 * Reading a session's ancestors without a latch, while the reaper passes children (nest.c).
 *
 * Each of the sessions 1 to 3 is the child of the one before, and each tie may be detached. Any of
 * the sessions 0 to 2 may end, in any order, and its slot may then go to a new child of session 0.
 * The reaper may be killed between any two stores, after which its successor begins the slot again.
 * Session 3 reads its ancestors at any time.
 *
 * Checked: of the ancestors that have not ended, it finds exactly those that it works for.
 */
#define NOBODY 4

byte parent[5] = NOBODY;
bool detached[5];
bool freed[4]; /* a tie that names the slot's old session leads to nobody */
byte ended;    /* a set of slots */
byte works_for;

active proctype reaper()
{
    byte slot, child;

    atomic {
        for (child : 1 .. 3) {
            parent[child] = child - 1;
            if
            :: detached[child] = true
            :: skip
            fi
        }
        works_for = (detached[3] -> 0 : (detached[2] -> 4 : (detached[1] -> 6 : 7)));
        run reader()
    }
    do
    :: atomic { select (slot : 0 .. 2); !freed[slot] -> ended = ended | 1 << slot; child = 1 };
#ifdef BUG_FREES_FIRST
        freed[slot] = true;
#endif
        do
        :: atomic {
               child <= 3 && parent[child] == slot ->
               detached[child] = detached[child] || detached[slot]; parent[child] = parent[slot]
           }
        :: child <= 3 && parent[child] != slot -> child++
        :: child > 3 -> freed[slot] = true; atomic { parent[slot] = 0; detached[slot] = false }; break
        :: child <= 3 -> child = 1 /* killed */
        od
    od
}

proctype reader()
{
    byte next, above, found, stop = NOBODY;
    bool is_cut, is_above_cut;

    do
    :: atomic { next = parent[3]; is_cut = detached[3]; found = 0 };
        do
        :: next != NOBODY ->
            atomic { above = parent[next]; is_above_cut = detached[next] };
            if
            :: atomic {
                   !freed[next] ->
                   found = found | !is_cut << next; is_cut = is_cut || is_above_cut; next = above
               }
            :: freed[next] -> break
            fi
        :: else -> break
        od;
        if
#ifndef BUG_WALKS_ONCE
        :: next != NOBODY && next != stop -> stop = next
#endif
        :: else -> break
        fi
    od;
    assert(((found ^ works_for) & ~ended) == 0)
}
