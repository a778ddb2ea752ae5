hf_xid_assign(3)

# NAME

hf_xid_assign, hf_xid_status, hf_xid_wait, hf_xid_advance, hf_horizon - transaction ids

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_xid_assign(hf_session *s, hf_xid *out);
hf_status hf_xid_status(hf_session *s, hf_xid xid, hf_xid_state *out);
hf_status hf_xid_wait(hf_session *s, hf_xid xid, unsigned flags,
                      int64_t timeout_ms);
hf_status hf_xid_advance(hf_session *s, hf_xid least);
hf_status hf_horizon(hf_session *s, hf_xid *out);
```

# DESCRIPTION

A transaction id is a 64-bit number other than 0, for stamping the versions of
data that a transaction writes. No id is given twice, even after a reboot, as
long as the daemon's state directory is kept.

*hf_xid_assign*() gives the innermost transaction's id. A transaction has none
until it first asks.

*hf_xid_status*() gives one of these states for an id that *hf_xid_assign*() has
returned to any session:

*HF_XID_RUNNING*
	It has not finished. An inner transaction that commits stays in this state
	until the outermost one ends, and then has the same outcome.

*HF_XID_COMMITTED*, *HF_XID_ABORTED*
	It ended that way.

*HF_XID_ABANDONED*
	Its session died first. Whether its work counts is for the program's own log
	to say.

*HF_XID_FORGOTTEN*
	It is from an earlier table, or it is below the horizon and more than
	*xid_history* ids old. Outcomes are kept only in memory, so a program that
	needs them for longer must store them.

*hf_xid_wait*() sleeps until _xid_ is no longer running. _timeout_ms_ is as for
*hf_lock*(3), and the only flag is *HF_INTERRUPTIBLE*. The wait takes part in
deadlock detection.

*hf_xid_advance*() makes all later ids at least _least_, which may be at most
2^61. Call it after restoring data that was stamped elsewhere. Skipping ids needs
the daemon, and can be refused with *HF_STATE* while any id is running.

*hf_horizon*() gives an id below which all have finished, in the view of every
snapshot. A version that was deleted by a committed id below it can be removed.

# RETURN VALUE

*HF_OK*, or a status that any call may return; see *hf_strerror*(3).
*HF_NO_MEMORY* may mean that there is no address space for the history of ids; see
*holdfast*(7).

*hf_xid_assign*() returns *HF_STATE* outside a transaction. It returns *HF_FULL*
when an old snapshot or transaction has let the history fill up, and
*hf_errmsg*(3) then names that session.

*hf_xid_wait*() can end in the same ways as *hf_lock*(3).

# SEE ALSO

*hf_begin*(3), *hf_snapshot_take*(3), *holdfastd.conf*(5)
