hf_name(3)

# NAME

hf_name, hf_bytes, hf_cluster_name, hf_cluster_bytes, hf_id, hf_id_in, hf_relation, hf_page, hf_tuple - make a key

# SYNOPSIS

```
#include <holdfast.h>

hf_key hf_name(const char *name);
hf_key hf_bytes(const void *name, size_t length);
hf_key hf_cluster_name(const char *name);
hf_key hf_cluster_bytes(const void *name, size_t length);
hf_key hf_id(uint64_t id);
hf_key hf_id_in(uint32_t space, uint64_t id);
hf_key hf_relation(uint32_t db, uint32_t rel);
hf_key hf_page(uint32_t db, uint32_t rel, uint32_t block);
hf_key hf_tuple(uint32_t db, uint32_t rel, uint32_t block,
                uint16_t item);
```

# DESCRIPTION

A key says what is to be locked. It is a small opaque value, which needs no
session and is never freed. There are six kinds: name, cluster key, id, relation,
page and tuple. Keys conflict only if they are of one kind and equal in every
part. In particular, a lock on a relation does not cover its pages or tuples.

*hf_name*() and *hf_bytes*() make a name of 1 to 4096 bytes, from a string or
from any bytes. Equal bytes give the same key either way, and names are compared
in full. The key points at the caller's bytes, which must not change until the
last call that is given the key has returned. A held lock has its own copy.

*hf_cluster_name*() and *hf_cluster_bytes*() make a cluster key in the same way,
from 1 to 1024 bytes. Its lock excludes processes on every host of a cluster;
see *hf_lock*(3) and *hf_fence*(3). They are new in release 0.2.

*hf_id_in*() makes a key from a number. Use _space_ to keep apart the numbers of
different things. *hf_id*() uses space 0.

*hf_relation*(), *hf_page*() and *hf_tuple*() name the parts of a database.
Relations are tuned for being locked often in the three weakest modes.

# RETURN VALUE

These calls cannot fail. A null, empty or overlong name gives a key that other
calls refuse with *HF_INVALID*.

# SEE ALSO

*hf_fence*(3), *hf_lock*(3), *holdfast*(7)
