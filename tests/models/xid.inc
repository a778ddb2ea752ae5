/*
 * Ids, the completion ring and snapshots (shm/xid/). A writer takes an outermost id and commits it.
 * The ring does not go round, and there are no inner ids.
 */
#define MORTALS 1 /* the writers are alike */
#include "kill.inc"

#define RING 5
#define CANDIDATE 4 /* in a cell, with an id of 1 or 2 */
#define COMMITTED 1
#define ABANDONED 3
#define NO_SLOT 2

/* An entry is 0 until it is written. */
#define entry_of(id, slot, outcome) (64 | (outcome) << 4 | (slot) << 2 | (id))
#define id_of(entry) ((entry) & 3)
#define slot_of(entry) ((entry) >> 2 & 3)
#define outcome_of(entry) ((entry) >> 4 & 3)

byte next = 1, completed, horizon = 1;
byte cell[2], ring[RING], history[3];
byte xmin; /* the snapshot's, in its slot */

byte finished_at[3] = RING; /* only for the checks, like the next */
bool is_given[3];
#ifdef ADVANCES
byte drawn; /* by the mortal writer */
#define note_drawn(id) drawn = (me == 0 -> id : drawn)
#else
#define note_drawn(id) skip
#endif

inline complete()
{
    atomic {
        history[id_of(entry)] = history[id_of(entry)] | outcome_of(entry);
        assert(history[id_of(entry)] == outcome_of(entry))
    }
    atomic {
        if
        :: slot_of(entry) != NO_SLOT && cell[slot_of(entry) % 2] == id_of(entry) ->
            cell[slot_of(entry)] = 0
        :: else
        fi
    }
    atomic { completed = (completed == head -> head + 1 : completed); entry = 0 }
}

inline catch_up()
{
    head = completed;
    entry = ring[head];
    if
    :: completed == head ->
        if
        :: entry != 0 -> complete(); head = completed
        :: else
        fi
    :: else -> atomic { head = completed; entry = 0 }
    fi
}

/* Reading an entry that is not yet written and the CAS on it are one step: only the CAS counts. */
inline publish(mine)
{
    do
    :: head = completed;
        if
        :: atomic {
               ring[head] == 0;
               entry = mine;
               ring[head] = entry;
               finished_at[id_of(entry)] = head
           }
            complete();
            break
        :: atomic { ring[head] != 0 -> entry = ring[head] }; complete()
        fi
    od;
    head = 0
}

proctype writer(byte me) MORTAL(me)
{
    byte id, head, entry;

    {
        id = next;
        do
        ::
#ifndef BUG_NO_CANDIDATE
            cell[me] = id | CANDIDATE;
#endif
            if
            :: atomic { next == id -> next++; note_drawn(id) }; break
            :: atomic { next != id -> id = next }; cell[me] = 0
            fi
        od;
        atomic { cell[me] = id; is_given[id] = true };
        publish(entry_of(id, me, COMMITTED));
        false
    } UNTIL_KILLED(me, id = 0; head = 0; entry = 0)
}

inline read_cell(slot)
{
#ifdef ADVANCES
    atomic { entry = cell[slot]; is_plain = is_plain && !(entry & CANDIDATE) }
#else
    entry = cell[slot];
#endif
    if
    :: entry == 0 || id_of(entry) >= xmax
#ifdef HAS_SNAPSHOT_BEFORE
    :: entry & CANDIDATE && id_of(entry) < least
#endif
#ifndef BUG_CANDIDATE_TRUSTED
    :: entry & CANDIDATE && id_of(entry) < xmax &&
       (id_of(entry) < horizon || history[id_of(entry)] != 0)
#endif
    :: else -> set = set | 1 << id_of(entry)
    fi
}

#define runs(id) (id >= xmax || (set >> id & 1))
#define is_right(id) \
    (!is_given[id] || (runs(id) == (finished_at[id] >= head) && (runs(id) || history[id] != 0)))

/* A reader that gives up scans again, which is left to snapshot.pml. */
inline advance()
{
#ifdef BUG_COUNTER_READ_BEFORE_HEAD
    end = next;
#endif
    atomic { at = head; floor = completed + (ring[completed] != 0) };
    catch_up();
    atomic { assert(head >= floor); floor = 0 };
    d_step {
#ifndef BUG_COUNTER_READ_BEFORE_HEAD
        end = next;
#endif
        set = set | ((1 << end) - (1 << xmax));
        xmax = end;
        do /* entries behind the head do not change */
        :: at < head ->
#ifndef BUG_ADVANCED_PAST_A_DEATH
            is_plain = is_plain && slot_of(ring[at]) != NO_SLOT;
#endif
            assert(!is_plain || slot_of(ring[at]) == NO_SLOT || (set >> id_of(ring[at]) & 1));
            set = set & ~(1 << id_of(ring[at]));
            at++
        :: else -> break
        od;
        at = 0;
        end = 0
    }
    is_plain
}

proctype reader() IMMORTAL
{
    byte head, entry, xmax, set, at, end, floor;
#ifdef ADVANCES
    bool is_plain = true;
#endif

#ifdef HAS_SNAPSHOT_BEFORE
    byte least;

    atomic { least = earlier_xmin; floor = least };
#endif
    floor = (floor > horizon -> floor : horizon);
    xmin = floor;
    floor = completed + (ring[completed] != 0);
    catch_up();
    atomic { assert(head >= floor); floor = 0 };
    xmax = next;
    read_cell(0);
    read_cell(1);
#ifdef HAS_SNAPSHOT_BEFORE
    least = 0;
#endif
#ifdef ADVANCES
    is_plain = is_plain && next == xmax;
#endif
    atomic { end = completed; at = head; entry = 0 };
#ifndef BUG_FINISHED_NOT_ADDED_BACK
    do
    :: atomic {
           at <= end;
#ifdef ADVANCES
           is_plain = is_plain && !(ring[at] != 0 && slot_of(ring[at]) != NO_SLOT &&
                                    id_of(ring[at]) < xmax);
#endif
           set = set | (ring[at] != 0 && slot_of(ring[at]) != NO_SLOT -> 1 << id_of(ring[at]) : 0);
           at++
       }
    :: else -> break
    od;
#endif
    atomic { at = 0; end = 0 };
#ifdef ADVANCES
    is_plain;
    advance();
#endif

    timeout;
#ifdef ADVANCES
    assert(drawn == 0 || is_given[drawn] || !(set >> drawn & 1) || finished_at[0] >= head);
#endif
    assert(is_right(1) && is_right(2));
    assert(cell[0] == 0 && cell[1] == 0);
    assert(!(is_given[1] && runs(1) && horizon > 1) && !(is_given[2] && runs(2) && horizon > 2))
}

proctype reaper(byte slot) IMMORTAL
{
    byte head, entry, id;

    dead[slot];
#ifndef BUG_REAPER_DOES_NOT_CATCH_UP
    catch_up();
#endif
    if
    :: cell[slot] & CANDIDATE ->
        publish(entry_of(0, NO_SLOT, 0));
        cell[slot] = 0;
        publish(entry_of(0, NO_SLOT, 0))
    :: cell[slot] == 0
    :: else -> id = cell[slot]; publish(entry_of(id, slot, ABANDONED))
    fi
}
