hf_begin(3)

# NAME

hf_begin, hf_commit, hf_abort - group locks in transactions

# SYNOPSIS

```
#include <holdfast.h>

hf_status hf_begin(hf_session *s);
hf_status hf_commit(hf_session *s);
hf_status hf_abort(hf_session *s);
```

# DESCRIPTION

*hf_begin*() opens a transaction and makes it the current owner, so that locks,
permits, resources and snapshots taken from then on are its own. Inside another
transaction it opens an inner one, which works as a savepoint. What this page
says of locks holds for permits too.

*hf_commit*() ends the innermost transaction. An inner one hands its locks to
the one around it. The outermost releases them.

*hf_abort*() ends the innermost transaction and releases the locks that it took.
Those of the transactions around it stay, as do those taken with *HF_SESSION*.

Both end the transaction's child owners too, no matter which owner is current.
Afterwards the current owner is the one that was current at *hf_begin*() or, if
that has ended, its nearest ancestor that has not.

If the outermost transaction has an id (see *hf_xid_assign*(3)), its outcome is
recorded before any of its locks is released.

# RETURN VALUE

*HF_OK*, or a status that any call may return; see *hf_strerror*(3). Ending a
transaction when none is open gives *HF_STATE*. With *HF_LOST* the transaction
has still ended, and its resources are released.

# SEE ALSO

*hf_lock*(3), *hf_owner_create*(3), *hf_remember*(3)
