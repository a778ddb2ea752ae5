hf_strerror(3)

# NAME

hf_strerror, hf_errmsg - describe a result

# SYNOPSIS

```
#include <holdfast.h>

const char *hf_strerror(hf_status status);
const char *hf_errmsg(const hf_session *s);
```

# DESCRIPTION

*hf_strerror*() gives a constant phrase for _status_.

*hf_errmsg*() explains the session's latest failure: which key it concerned, who
holds that, the members of a deadlock, or which setting to raise. Given NULL, it
explains the calling thread's latest failure that had no session, such as that
of *hf_connect*(3). The text is valid until the next call on the session.

Neither returns NULL.

# STATUSES

*HF_OK* is zero and all others are not. A call that fails leaves everything as
it was. Any call that returns a status may return these:

*HF_INVALID*
	An argument is bad: a null pointer, a mode or flag that does not exist, a
	negative timeout, or a name that is empty or too long.

*HF_STATE*
	The call is not allowed at this point.

*HF_NO_MEMORY*
	The process is out of memory.

*HF_FORKED*
	The session was opened by the parent of this process.

*HF_LOST*
	The table was corrupted or deleted, and has been retired. The session's
	locks guard nothing any more. Stop the work that relied on them, and
	disconnect.

*HF_SYSTEM*
	Something else went wrong, and _errno_ says what.

The others are described with the calls that return them:

- *hf_connect*(3): HF_UNAVAILABLE, HF_DENIED, HF_VERSION, HF_FULL
- *hf_lock*(3): HF_BUSY, HF_TIMEOUT, HF_CANCELED, HF_DEADLOCK, HF_FULL, HF_NOT_HELD
- *hf_lock*(3), for a cluster key: HF_UNAVAILABLE, HF_VERSION, HF_LAPSED
- *hf_sem_acquire*(3): those of *hf_lock*(3), and HF_VERSION
- *hf_fence*(3): HF_LAPSED, HF_NOT_HELD
- *hf_finish*(3): HF_PENDING, which is not a failure
- *hf_mark_consistent*(3): HF_ABANDONED, which is not a failure

# SEE ALSO

*holdfast*(7)
