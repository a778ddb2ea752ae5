hf_poller_create(3)

# NAME

hf_poller_create, hf_poller_destroy, hf_poller_fd, hf_poller_add, hf_poller_remove, hf_poller_ready - wait for many sessions with one descriptor

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_poller_create(hf_poller **out);
void hf_poller_destroy(hf_poller *p);
int hf_poller_fd(hf_poller *p);
hf_status hf_poller_add(hf_poller *p, hf_session *s, void *data);
hf_status hf_poller_remove(hf_poller *p, hf_session *s);
size_t hf_poller_ready(hf_poller *p, void **data, size_t capacity);
```

# DESCRIPTION

A poller tells an event loop which of its sessions' *HF_ASYNC* requests have a
result. It takes one descriptor, however many sessions it has, and they may
belong to different daemons. These calls are new in release 0.2.

*hf_poller_create*() makes an empty poller, and stores it in \*_out_.

*hf_poller_add*() puts a session in the poller, with any _data_. A session is in
one poller at most. *hf_poller_remove*() and *hf_disconnect*(3) take it out, and
*hf_poller_destroy*() takes all of them out. None of the poller's calls ends a
request.

*hf_poller_fd*() gives a descriptor that is readable while *hf_poller_ready*()
has something to give. Poll it, but do not read or close it.

*hf_poller_ready*() stores the _data_ of up to _capacity_ sessions for which
*hf_finish*(3) has a result, the earliest first, and returns how many. It never
waits for one. Each request that returned *HF_PENDING* is reported once, even if
its result came before the session was added. Finishing the request or taking
the session out withdraws a report that has not been given.

If *hf_cancel_clear*(3) takes back a cancel that has been reported,
*hf_finish*(3) may give *HF_PENDING*. The request is then reported again.

# THREADS AND PROCESSES

Any thread may call a poller while others call it or use its sessions, but not
during or after its *hf_poller_destroy*(). So a failure's message is the calling
thread's: *hf_errmsg*(NULL).

In a child of *fork*(2) a poller can only be destroyed, which leaves the
parent's as it is.

# RETURN VALUE

*hf_poller_fd*() gives -1, and *hf_poller_ready*() 0, for NULL and in a fork
child. The calls with a status give *HF_OK*, or:

*HF_STATE*
	The session is in a poller already, or is not in the one that it is to be
	removed from.

*HF_INVALID*
	_p_, _s_ or _out_ is NULL.

*HF_FORKED*
	The poller or the session belongs to the parent process.

*HF_NO_MEMORY*, *HF_SYSTEM*
	*hf_poller_create*() found no memory, or no free descriptor.

# SEE ALSO

*hf_finish*(3), *hf_connect*(3), *poll*(2)
