hf_finish(3)

# NAME

hf_finish, hf_fd - wait for a lock in an event loop

# SYNOPSIS

```
#include <holdfast.h>

int hf_fd(hf_session *s);
hf_status hf_finish(hf_session *s);
```

# DESCRIPTION

With the flag *HF_ASYNC*, an *hf_lock*(3) or *hf_sem_acquire*(3) that cannot be
granted at once joins the queue and returns *HF_PENDING*. Its timeout,
*hf_cancel*(3) and deadlock detection apply as they do to any wait.

*hf_fd*() gives a descriptor that becomes readable when the request has a
result. It is the same for the life of the session. Poll it, but do not read or
close it.

*hf_finish*() collects the result. It does not wait for the lock. It can sleep
briefly for a latch, if another process was preempted or stopped while it was
changing the same part of the table.

The request itself needs that latch to join the queue. If a stopped process has
it, the call blocks until that process goes on or dies, or the timeout ends.

Until the result is collected, every call that could change what the session
holds returns *HF_STATE*, except *hf_disconnect*(3). So a session has one
request pending at most; open several sessions to wait for several locks, and
see *hf_poller_create*(3).

Requests that have to wait are watched by threads of the library, which block
all signals. One serves 127 requests, or only one on Linux 5.14 and 5.15 and
where a sandbox forbids *futex_waitv*. One idle thread stays until the sessions
that have waited are disconnected. If no thread can be started, the request is
withdrawn and fails with *HF_SYSTEM*.

# RETURN VALUE

*hf_fd*() returns -1 on failure. *hf_finish*() returns what *hf_lock*(3) would
have, *HF_PENDING* while the request still waits, or *HF_STATE* if there is no
request.

# SEE ALSO

*hf_lock*(3), *hf_poller_create*(3), *poll*(2)
