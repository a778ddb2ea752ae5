hf_mark_consistent(3)

# NAME

hf_mark_consistent, hf_mark_abandoned - recover from a holder's death

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_mark_consistent(hf_session *s, hf_key key);
hf_status hf_mark_abandoned(hf_session *s, hf_key key);
```

# DESCRIPTION

A dead session's locks are released, but what they guarded may be half changed.
Pass *HF_ROBUST* to *hf_lock*(3) to find out.

A key is marked as abandoned when a session dies while holding it with
*HF_ROBUST*, in a mode that conflicts with *HF_SHARE*. Any exit without an
unlock or *hf_disconnect*(3) counts as dying. From then on, an *HF_ROBUST*
request for the key returns *HF_ABANDONED* in place of *HF_OK*. The lock is held
all the same. Requests without the flag are told nothing.

*hf_mark_consistent*() removes the mark. Call it after repairing the data.

*hf_mark_abandoned*() sets the mark, for a holder that cannot finish its change.

For both, the session must hold _key_ in *HF_EXCLUSIVE* or *HF_ACCESS_EXCLUSIVE*.

Each mark counts against *max_locks*. Marks are kept in the lock table, so they
do not survive a reboot.

# RETURN VALUE

*HF_OK*, also if there was nothing to change, a status that any call may return
(see *hf_strerror*(3)), or:

*HF_NOT_HELD*
	The session does not hold _key_ in one of those two modes.

*HF_INVALID*
	_key_ is not valid.

*HF_STATE*
	An *HF_ASYNC* request is pending.

*HF_FULL*, *HF_NO_MEMORY*
	*hf_mark_abandoned*() found no room for the mark. The lock is still held.

Both calls wait for as long as a stopped process has the key's part of the table
latched.

# EXAMPLE

```
hf_status status = hf_lock(s, key, HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);

if (status == HF_ABANDONED) {
    rebuild_index();
    status = hf_mark_consistent(s, key);
}
```

# SEE ALSO

*holdfast*(1), *hf_lock*(3)
