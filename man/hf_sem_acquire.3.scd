hf_sem_acquire(3)

# NAME

hf_sem_acquire, hf_sem_release - take and give back numbered permits of a semaphore

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_sem_acquire(hf_session *s, hf_key key, uint32_t limit,
                         uint32_t count, uint32_t *permits, unsigned flags,
                         int64_t timeout_ms);
hf_status hf_sem_release(hf_session *s, hf_key key, uint32_t permit,
                         unsigned flags);
```

# DESCRIPTION

Every key but a cluster key names a semaphore, which has nothing to do with a
lock on the same key. Its permits are numbered from 0, and each has one holder
at most. Nothing is created first. Both calls are new in release 0.2.

*hf_sem_acquire*() takes the _count_ lowest free permits below _limit_, all at
once or none. It writes their numbers to _permits_ in rising order, unless that
is NULL. _limit_ is 1 to 65536, and _count_ is 1 to _limit_. Each call takes
further permits, and a nested session gets no exemption from its ancestors.

Requests are granted in the order of their arrival. Callers may differ about
_limit_, and a request waits behind an earlier one only for the permits below
that one's limit. A waiter that has not run for *claim_timeout* is skipped until
it runs again, and keeps its place.

_timeout_ms_ and the flags *HF_SESSION*, *HF_INTERRUPTIBLE* and *HF_ASYNC* are
as for *hf_lock*(3). With *HF_ASYNC*, _permits_ must last until *hf_finish*(3)
has given the result. *hf_cancel*(3) and *hf_blockers*(3) work as for locks.

Permits belong to the current owner, or with *HF_SESSION* to the session. They
go as locks do: when their owner ends, by *hf_unlock_all*(3) if they are in
session scope, or when the process dies, unless *hf_keep_fd*(3) keeps them. A
process that is killed during a request is left with all of that request's
permits or none.

*hf_sem_release*() gives back one permit of the current owner or, with
*HF_SESSION*, of the session.

# RETURN VALUE

As for *hf_lock*(3) and *hf_unlock*(3), and in particular:

*HF_DEADLOCK*
	No session that can run could end the wait. The session may itself hold the
	permits that it waits for.

*HF_FULL*
	Each permit counts as a lock against *max_locks_per_session* and
	*max_locks*. Nothing was taken.

*HF_INVALID*
	_limit_ or _count_ is out of range, _flags_ has *HF_ROBUST*, or _key_ is a
	cluster key.

*HF_NOT_HELD*
	The owner does not hold that permit.

*HF_VERSION*
	The daemon is of release 0.1. The session can use semaphores as soon as a
	later one has taken the table over.

# SEE ALSO

*hf_lock*(3), *holdfast*(1), *holdfastd.conf*(5)
