/*
 * A host's terms, and its eviction.
 *
 * The keeper sends two heartbeats, and queues for the key once in each of two terms. It may end
 * the first term at any time. A session takes the key. Another host asks for it, and evicts this
 * one once a ttl has gone by since it saw the latest heartbeat. Heartbeats and evictions may be
 * applied late, and answered later still.
 *
 * Checked: the other host is not granted the key for as long as hf_fence has promised, and of two
 * holds that hf_fence vouches for, the later has the greater token.
 *
 * Seeded here: BUG_DEADLINE_FROM_ANSWER BUG_EVICT_WITHOUT_COMPARE BUG_LEAVE_BEFORE_DEADLINE
 * Seeded in cluster.inc: BUG_TENURE_OF_ANY_TERM BUG_TERM_BEFORE_DEADLINE
 */
#define NAMES 2
#define BEATS 2
#include "cluster.inc"

/* Each term has its own host key and its own entry, and its number names both. */
bool is_removed; /* the first term's host key, with its entry */
byte sent, sent_in[BEATS + 1];
byte succeeded; /* a bit for each heartbeat whose answer is on its way */
/*
 * The other host sees each heartbeat at once, which is the worst case. A ttl later, all that had
 * been sent by then have expired. Its eviction fails if another heartbeat is applied first.
 */
byte evictable_at;

#define has_host_key(name) (name == 2 || !is_removed)

inline remove_first_host_key()
{
    is_removed = true; evictable_at = 0; edit_entry(1, 0)
}

inline apply_heartbeat(beat)
{
    sent_in[beat] && has_host_key(sent_in[beat]) ->
#ifndef BUG_EVICT_WITHOUT_COMPARE
    evictable_at = (sent_in[beat] == 1 -> sent : evictable_at);
#endif
    succeeded = succeeded | (sent_in[beat] == term -> 1 << beat : 0);
    sent_in[beat] = 0
}

/* etcd, and the clock. */
proctype etcd()
{
    do
    :: atomic { apply_heartbeat(1) }
    :: atomic { apply_heartbeat(2) }
    :: atomic { term == 2 && !created[2] -> create_entry(2, BOTH) }
    :: atomic { !is_removed && expired >= evictable_at -> remove_first_host_key() }
    :: atomic { expired < sent -> expired++ }
    od
}

/* The keeper may be stopped between seeing that the deadline has not passed and moving it. */
inline take_answer(beat)
{
    atomic {
        (succeeded & 1 << beat) && beat > deadline && (deadline == 0 || deadline > expired) ->
        succeeded = succeeded & ~(1 << beat)
    };
#ifdef BUG_DEADLINE_FROM_ANSWER
    deadline = sent
#else
    deadline = beat
#endif
}

proctype keeper()
{
    byte old_deadline, new_base;

    do
    :: atomic { sent < BEATS -> sent++; sent_in[sent] = term }
    :: take_answer(1)
    :: take_answer(2)
    :: atomic { !modes && is_granted(term) -> new_base = created[term] };
        atomic { install(new_base, BOTH); new_base = 0 }
    :: atomic { term == 1 -> old_deadline = deadline; deadline = 0 };
        atomic { term++; succeeded = 0 };
        modes = 0
#ifdef BUG_LEAVE_BEFORE_DEADLINE
    :: atomic { term == 2 && !is_removed -> remove_first_host_key() }
#else
    :: atomic { term == 2 && !is_removed && old_deadline <= expired -> remove_first_host_key() }
#endif
    od
}

init
{
    atomic {
        create_entry(1, BOTH);
        run etcd(); run keeper(); run peer(EXCLUSIVE); run session(EXCLUSIVE)
    }
}
