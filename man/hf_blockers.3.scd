hf_blockers(3)

# NAME

hf_blockers - find out whom a session waits for

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_blockers(hf_session *s, uint64_t session_id, uint64_t *ids,
                      size_t capacity, size_t *count);
```

# DESCRIPTION

*hf_blockers*() lists the sessions that stand in the way of the one whose
*hf_session_id*(3) is _session_id_: those that hold its key in a conflicting
mode, and those that are queued ahead of it for one. For a semaphore they are the
holders of permits below its limit, and all that are queued ahead of it.

Each appears once. A session that is not waiting has none, and a skipped waiter
(see *holdfast*(7)) is in nobody's way. Only this host's sessions are listed, so
one that waits for a cluster key may have none.

At most _capacity_ ids are stored in _ids_. \*_count_ receives the number that
there are, which may be greater. The answer can be out of date at once.

# RETURN VALUE

*HF_OK*, a status that any call may return (see *hf_strerror*(3)), or:

*HF_INVALID*
	_count_ is NULL, or _ids_ is NULL and _capacity_ is not 0.

*HF_TIMEOUT*
	A stopped process kept that part of the table latched for 5 seconds.

# SEE ALSO

*holdfast*(1), *hf_lock*(3)
