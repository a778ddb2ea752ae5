#include "client/core/key.h"

#include <string.h>

static hf_key public_key(struct key key)
{
    return (hf_key){{key.lo, key.hi}};
}

static hf_key make(enum key_kind kind, uint64_t lo, uint64_t rest)
{
    return public_key(key_make(kind, lo, rest));
}

hf_key hf_name(const char *name)
{
    return make(KEY_NAME, (uintptr_t)name, name != NULL ? strnlen(name, NAME_MAX_BYTES + 1) : 0);
}

hf_key hf_bytes(const void *name, size_t length)
{
    return make(KEY_NAME, (uintptr_t)name, length <= NAME_MAX_BYTES ? length : NAME_MAX_BYTES + 1);
}

hf_key hf_cluster_name(const char *name)
{
    return hf_cluster_bytes(name, name != NULL ? strnlen(name, CLUSTER_NAME_MAX + 1) : 0);
}

hf_key hf_cluster_bytes(const void *name, size_t length)
{
    return make(KEY_NAME, (uintptr_t)name,
                KEY_CLUSTER_FLAG | (length <= CLUSTER_NAME_MAX ? length : CLUSTER_NAME_MAX + 1));
}

hf_key hf_id(uint64_t id)
{
    return make(KEY_ID, id, 0);
}

hf_key hf_id_in(uint32_t space, uint64_t id)
{
    return make(KEY_ID, id, space);
}

hf_key hf_relation(uint32_t db, uint32_t rel)
{
    return make(KEY_RELATION, (uint64_t)db << 32 | rel, 0);
}

hf_key hf_page(uint32_t db, uint32_t rel, uint32_t block)
{
    return public_key(key_in_block(KEY_PAGE, db, rel, block, 0));
}

hf_key hf_tuple(uint32_t db, uint32_t rel, uint32_t block, uint16_t item)
{
    return public_key(key_in_block(KEY_TUPLE, db, rel, block, item));
}

hf_status fail_key(hf_session *s, hf_key key)
{
    bool is_cluster = key_is_cluster((struct key){key.opaque[0], key.opaque[1]});

    if (key_is_valid_cluster(key))
        return fail(s, HF_INVALID,
                    "semaphores, extension locks, HF_ROBUST and its marks work on one host only, "
                    "and take no cluster key: use hf_name");
    if (key.opaque[1] >> KEY_KIND_SHIFT != KEY_NAME)
        return fail(s, HF_INVALID,
                    "this is not a key: make one with hf_name, hf_bytes, hf_id, hf_id_in, "
                    "hf_relation, hf_page, hf_tuple or hf_cluster_name");
    return fail(s, HF_INVALID, "the key's name is %s: a %sname has 1 to %d bytes",
                key.opaque[0] == 0             ? "NULL"
                : (uint32_t)key.opaque[1] == 0 ? "empty"
                                               : "too long",
                is_cluster ? "cluster key's " : "", is_cluster ? CLUSTER_NAME_MAX : NAME_MAX_BYTES);
}

hf_status fail_mode(hf_session *s, hf_mode mode)
{
    return fail(s, HF_INVALID,
                "%d is not a lock mode: use HF_ACCESS_SHARE (1) to HF_ACCESS_EXCLUSIVE (8)",
                (int)mode);
}
