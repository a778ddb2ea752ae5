hf_lock(3)

# NAME

hf_lock, hf_unlock, hf_lock_many, hf_unlock_all, hf_holds - take and release locks

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_lock(hf_session *s, hf_key key, hf_mode mode,
                  unsigned flags, int64_t timeout_ms);
hf_status hf_unlock(hf_session *s, hf_key key, hf_mode mode,
                    unsigned flags);
hf_status hf_lock_many(hf_session *s, const hf_key *keys, size_t count,
                       hf_mode mode, unsigned flags,
                       int64_t timeout_ms);
hf_status hf_unlock_all(hf_session *s);
bool hf_holds(const hf_session *s, hf_key key, hf_mode mode);
```

# DESCRIPTION

*hf_lock*() takes _key_ (see *hf_name*(3)) in _mode_, waiting for other sessions
if it must. *holdfast*(7) has the modes, and the order in which waiters go.

_timeout_ms_ counts from the call, on the monotonic clock. It ranges from 0
to *HF_FOREVER*. Signals do not move the deadline. With 0 the call does not wait
for a living session. If one that has died is in the way, it gives a running
daemon up to 0.1 s to release that session's locks.

The hold goes to the current owner (see *hf_owner_create*(3)). Ordinarily that
is the innermost transaction, or the session when none is open. Holds are
counted for each owner, key and mode, so two locks need two unlocks. A session
never waits for itself: upgrade by taking the stronger mode as well, and
downgrade by taking the weaker one before unlocking the stronger.

*hf_unlock*() gives up one of the current owner's holds. Its only flag is
*HF_SESSION*, which gives up one of the session's instead.

*hf_lock_many*() takes all _count_ keys within the one timeout, or none of them.
Every caller takes them in the same order, whatever their order in _keys_, and
keeps those that it has while it waits for the next. A key that appears twice is
held twice. *HF_ASYNC* and *HF_ROBUST* are refused.

*hf_unlock_all*() releases every lock and permit that belongs to the session itself.

*hf_holds*() tells whether any owner in the session has _key_ in exactly _mode_.
A stronger mode does not count.

# FLAGS

*HF_SESSION*
	Give the hold to the session, so that no commit or abort releases it.

*HF_INTERRUPTIBLE*
	Stop waiting if a signal handler runs during the sleep.

*HF_ASYNC*
	Queue the request and return; see *hf_finish*(3).

*HF_ROBUST*
	Learn whether a holder died; see *hf_mark_consistent*(3).

# CLUSTER KEYS

A cluster key (see *hf_name*(3)) is locked like any other, with these
differences.

- The host must be granted the key first, by *holdfast-etcd*(8). It keeps the
  key until another host asks, and meanwhile a lock makes no system call.
- With a timeout of 0, *HF_BUSY* means that some process holds or awaits the
  key, never that another host has it idle. Finding out may take a few round
  trips, so the call can wait for up to 2 seconds for each key, *hf_cancel*(3)
  can end that wait, and with *HF_ASYNC* it can return *HF_PENDING*.
- With any other timeout, a request waits while the host is out of touch.
- *hf_lock_many*() takes cluster keys before all others, in the order of their
  bytes, and asks the cluster for up to 128 at a time. If they lapse while it
  waits for a later key, it gives all back and starts again.
- A nested session gets no exemption from its ancestors' holds, since its token
  would fence them out. A request that would need one returns *HF_STATE*.
- *HF_ROBUST* is refused with *HF_INVALID*.
- A hold can lapse; see *hf_fence*(3).

A host has room for 1,023 cluster keys and one more for every 16 of
*max_locks*, which makes 251,023 by default, if their names average 448 bytes
at most.

# RETURN VALUE

*HF_OK*, a status that any call may return (see *hf_strerror*(3)), or one of
these. With each, the session holds just what it held before the call.

*HF_BUSY*
	The request would have had to wait, and _timeout_ms_ was 0.

*HF_TIMEOUT*
	The time ran out.

*HF_CANCELED*
	*hf_cancel*(3), an operator or a signal ended the wait.

*HF_DEADLOCK*
	The request was chosen to break a deadlock. The other members go on waiting
	for what this session holds, so abort the transaction and try it again.

*HF_FULL*
	A limit in *holdfastd.conf*(5) is reached, or the table's file system is
	full.

*HF_NOT_HELD*
	The owner has no such hold to unlock, though another owner may.

For a cluster key there are also these:

*HF_UNAVAILABLE*
	The host is in no cluster, or _timeout_ms_ was 0 and the cluster gave no
	answer in 2 seconds. A request never falls back to a local lock.

*HF_LAPSED*
	The session has a hold of the key that has lapsed. Unlock that first.

*HF_VERSION*
	The daemon is of release 0.1.

# EXAMPLE

```
hf_key key = hf_name("invoice/1047");

if (hf_lock(s, key, HF_EXCLUSIVE, 0, 5000) != HF_OK) {
    fprintf(stderr, "%s\\n", hf_errmsg(s));
    return -1;
}
send_invoice(1047);
hf_unlock(s, key, HF_EXCLUSIVE, 0);
```

# SEE ALSO

*hf_begin*(3), *hf_blockers*(3), *hf_connect*(3), *hf_fence*(3), *holdfast*(7)
