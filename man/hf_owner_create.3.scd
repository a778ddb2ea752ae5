hf_owner_create(3)

# NAME

hf_owner_create, hf_owner_current, hf_owner_switch, hf_owner_end - manage resource owners

# SYNOPSIS

```
#include <holdfast.h>

hf_owner *hf_owner_current(hf_session *s);
hf_status hf_owner_create(hf_owner *parent, const char *name,
                          hf_owner **out);
hf_status hf_owner_switch(hf_session *s, hf_owner *owner);
hf_status hf_owner_end(hf_owner *owner, bool commit);
```

# DESCRIPTION

An owner holds locks, snapshots and the program's own resources, and gives them
up when it ends. Permits of semaphores go as locks do.

A session's owners form a tree, whose root is the session's own owner. Each
transaction is an owner, under the enclosing transaction or the root. Further
owners suit things with a lifetime of their own, such as a cursor.

*hf_owner_current*() gives the owner that new locks and snapshots go to.

*hf_owner_create*() adds a child to _parent_, without making it current. _name_
is used in messages.

*hf_owner_switch*() makes _owner_, which must be of the same session, current.

*hf_owner_end*() ends an owner made by *hf_owner_create*(), and all below it. If
_commit_ is true, their locks move to the owner's parent, unless that is the
root. In every other case the locks are released. If the current owner was among
those ended, that parent becomes current.

Once an owner has ended, its handle must not be used, nor those of its
descendants and their snapshots.

# RETURN VALUE

*HF_OK*, or a status that any call may return; see *hf_strerror*(3).

# SEE ALSO

*hf_begin*(3), *hf_remember*(3)
