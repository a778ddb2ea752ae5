/*
 * Granting and recalling a cluster key.
 *
 * A session takes the key and another host asks for it, each in either mode. The keeper queues for
 * it twice, the second time perhaps as an upgrade, and may withdraw from the queue. It gives up the
 * modes that the other host needs. It is killed once, between any two of its steps, and its
 * successor carries on while its writes are still on their way. No deadline passes.
 *
 * Checked: conflicting holds of the two hosts never overlap, and the later has the greater token.
 *
 * Seeded here: BUG_LOOK_BEFORE_WITHDRAWING BUG_RESTART_TRUSTS_ETCD BUG_RESTART_TRUSTS_TABLE
 * Seeded in cluster.inc: BUG_CHECK_ONLY_BEFORE_LOCKING BUG_MODES_BEFORE_TOKENS
 */
#define NAMES 2
#include "cluster.inc"

/* The writes on their way: a put's modes, and a bit for each set of modes that an edit leaves. */
byte puts[NAMES + 1], edits[NAMES + 1];
byte names_used;
bool killed;

#define covered(set) ((set) & EXCLUSIVE -> BOTH : (set))
#define send_edit(name, set) edits[name] = edits[name] | 1 << (set)

inline apply(name)
{
    if
    :: puts[name] -> create_entry(name, puts[name]); puts[name] = 0
    :: created[name] && (edits[name] & 1) -> edit_entry(name, 0); edits[name] = 0
    :: created[name] && (edits[name] & 1 << SHARE) ->
        edit_entry(name, SHARE); edits[name] = edits[name] & 1
    fi
}

proctype etcd()
{
    do
    :: atomic { apply(1) }
    :: atomic { apply(2) }
    od
}

/* "kept" has the modes of the granted entry that the keeper has not begun to give up in etcd. */
inline keep()
{
    do
    :: atomic {
           !waiting && names_used < NAMES ->
           names_used++; waiting = names_used;
           if :: puts[waiting] = kept | SHARE :: puts[waiting] = BOTH fi
       }
    :: atomic { waiting -> send_edit(waiting, 0); waiting = 0 }
    :: atomic {
           waiting && is_granted(waiting) -> kept = value[waiting]; before = created[waiting]
       };
        install(before, kept);
        atomic {
            if :: granted -> send_edit(granted, 0) :: else fi;
            granted = waiting; waiting = 0; before = 0
        }
    :: atomic { kept & against(peer_value) -> recalled = against(peer_value); before = modes };
#ifdef BUG_LOOK_BEFORE_WITHDRAWING
        used = tenure_use;
        modes = modes & ~recalled;
#else
        modes = modes & ~recalled;
        used = tenure_use;
#endif
        atomic {
            if
            :: used & kept & recalled -> modes = before
            :: else -> kept = kept & ~recalled; send_edit(granted, kept)
            fi;
            before = 0; recalled = 0; used = 0
        }
    od
}

/* The granted entry is the one that the tokens come from. Any other is deleted. */
inline reconcile()
{
    granted = (base && created[1] == base -> 1 : (base && created[2] == base -> 2 : 0));
    kept = value[granted] & covered(modes | tenure_use);
#ifdef BUG_RESTART_TRUSTS_ETCD
    kept = value[granted]; modes = kept;
#endif
#ifdef BUG_RESTART_TRUSTS_TABLE
    kept = modes;
#endif
    if :: kept != value[granted] -> send_edit(granted, kept) :: else fi;
    if :: names_used >= 1 && granted != 1 -> send_edit(1, 0) :: else fi;
    if :: names_used >= 2 && granted != 2 -> send_edit(2, 0) :: else fi
}

proctype keeper()
{
    byte granted, waiting, kept, before, recalled, used;

    { keep() } unless {
        atomic { killed -> waiting = 0; before = 0; recalled = 0; used = 0; reconcile() }
    };
    keep()
}

init
{
    atomic {
        deadline = 1;
        run etcd(); run keeper();
        if :: run peer(SHARE) :: run peer(EXCLUSIVE) fi;
        if :: run session(SHARE) :: run session(EXCLUSIVE) fi
    };
    killed = true
}
