hf_snapshot_take(3)

# NAME

hf_snapshot_take, hf_snapshot_release, hf_snapshot_running, hf_snapshot_visible, hf_snapshot_xmin, hf_snapshot_xmax - read as of one moment

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_snapshot_take(hf_session *s, hf_snapshot **out);
void hf_snapshot_release(hf_snapshot *snapshot);
bool hf_snapshot_running(hf_snapshot *snapshot, hf_xid xid);
hf_visibility hf_snapshot_visible(hf_snapshot *snapshot, hf_xid xid);
hf_xid hf_snapshot_xmin(const hf_snapshot *snapshot);
hf_xid hf_snapshot_xmax(const hf_snapshot *snapshot);
```

# DESCRIPTION

*hf_snapshot_take*() records which transaction ids have finished, without
waiting for any other session. The snapshot is freed when the current owner
ends, or earlier by *hf_snapshot_release*(). Until then it holds back
*hf_horizon*(3).

A snapshot's _own_ ids are those of the outermost transaction that it was taken
in and of all its inner transactions, including ids that are assigned later.

*hf_snapshot_running*() is true if _xid_ had not finished at that moment, and is
not an own id.

*hf_snapshot_visible*() tells whether a reader should see the work of _xid_:

*HF_VISIBLE*
	It had committed by then, or it is an own id that has not aborted.

*HF_INVISIBLE*
	It had not finished by then, or it aborted.

*HF_UNKNOWN*
	It had finished, but is abandoned or forgotten (see *hf_xid_status*(3)).
	Look it up in the program's own log.

Every id below *hf_snapshot_xmin*() had finished at that moment, and none from
*hf_snapshot_xmax*() upwards had.

# RETURN VALUE

*hf_snapshot_take*() returns *HF_OK*, or a status that any call may return; see
*hf_strerror*(3). *HF_NO_MEMORY* may mean that there is no address space for the
history of ids; see *holdfast*(7).

# SEE ALSO

*hf_owner_create*(3), *hf_xid_assign*(3)
