hf_fence(3)

# NAME

hf_fence - get a cluster key's token, and learn whether its hold has lapsed

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_fence(hf_session *s, hf_key key, uint64_t *token, int64_t *valid_ms);
```

# DESCRIPTION

*hf_fence*() reports on a cluster key (see *hf_name*(3)) that the session holds
in any mode. \*_token_ receives the hold's fencing token. \*_valid_ms_ receives
the milliseconds for which, at least, no other host can be granted the key.
They count from a moment within the call, so add them to a time that was read
before it.
Either pointer may be NULL, and a failure writes to neither.

It makes no system call, and may be called while an *HF_ASYNC* request is
pending. It is new in release 0.2.

## Tokens

A token belongs to a session and a key. It rises when the session gains a mode
of the key, and changes at no other time. Of two sessions' conflicting holds, on
any hosts, the later has the greater token. The tokens of compatible holds are
in no order.

A process can be paused between any check and the work that follows it. Only the
token stops it then: send the token with each write, and have the store refuse
one that is lower than the highest that it has seen.

## Lapses

*holdfast-etcd*(8) moves the host's deadline on with each heartbeat. A host that
loses touch with its cluster loses all its cluster keys at that deadline, which
comes before any other host can be granted one. Each call compares the deadline
itself, so that also holds if *holdfast-etcd* is stopped or the machine has been
suspended.

A lapse is for good, even if the host comes back. Stop the guarded work and
unlock the key. Until then the hold blocks the other sessions of this host, and
the session's own requests for the key, repeats included, return *HF_LAPSED*.
Its other kinds of key are untouched.

## Time namespaces

The deadline is on *CLOCK_BOOTTIME*. A session's first request for a cluster key
reads the offset of the process's time namespace from _/proc_. It fails with
*HF_SYSTEM* if that is not mounted, and with *HF_STATE* if the process is in one
time namespace and has made another for its children. Do not *setns*(2) into a
time namespace with such a session open.

# RETURN VALUE

*HF_OK*, a status that any call may return (see *hf_strerror*(3)), or:

*HF_LAPSED*
	The hold has lapsed. *hf_errmsg*(3) gives the cause, if *holdfast-etcd* knows it.

*HF_NOT_HELD*
	The session does not hold the key.

*HF_INVALID*
	It is not a cluster key.

# EXAMPLE

```
hf_key key = hf_cluster_name("leader");
uint64_t token;

if (hf_lock(s, key, HF_EXCLUSIVE, 0, HF_FOREVER) != HF_OK)
    return -1;
while (hf_fence(s, key, &token, NULL) == HF_OK)
    if (store_write(next_batch(), token) < 0)
        break;
hf_unlock(s, key, HF_EXCLUSIVE, 0);
```

# SEE ALSO

*hf_lock*(3), *holdfast*(7), *holdfast-etcd*(8)
