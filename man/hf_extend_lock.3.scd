hf_extend_lock(3)

# NAME

hf_extend_lock, hf_extend_unlock, hf_extend_waiters - lock a relation while it grows

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_extend_lock(hf_session *s, hf_key relation, unsigned flags,
                         int64_t timeout_ms);
hf_status hf_extend_unlock(hf_session *s, hf_key relation);
unsigned hf_extend_waiters(hf_session *s, hf_key relation);
```

# DESCRIPTION

An extension lock is a cheap exclusive lock for brief work, such as adding pages
to a file. It is separate from any ordinary lock on the same key, which may be
of any kind but a cluster key. Keys are hashed to *relext_slots* slots, so
unrelated keys sometimes wait for each other.

*hf_extend_lock*() takes the lock for the current owner, which releases it on
ending. _timeout_ms_ is as for *hf_lock*(3), and the only flag is
*HF_INTERRUPTIBLE*. The holder may take the same key again, and must then unlock
it as often with *hf_extend_unlock*().

The holder may not wait for anything else, which rules out deadlock: another
extension lock, an ordinary lock, *hf_sem_acquire*(3) and *hf_xid_wait*(3) all
return *HF_STATE*.

*hf_extend_waiters*() counts the sessions that wait, leaving out the holder. A
holder can use it to grow the file by enough for all of them.

Waiters take turns. One that has not run for *claim_timeout* is skipped, and is
not counted, until it runs again. The next turn is then its own.

# RETURN VALUE

As for *hf_lock*(3) and *hf_unlock*(3), but never *HF_DEADLOCK*.

# SEE ALSO

*hf_lock*(3), *holdfastd.conf*(5)
