/* From a caller's hf_key to the table's key. They are the same but for a name, which is a pointer.
 */
#ifndef CLIENT_CORE_KEY_H
#define CLIENT_CORE_KEY_H

#include "client/core/session.h"

/* A key with its name's bytes, which are NULL for other kinds. */
struct named_key {
    struct key key;
    const void *name;
};

/* Whether it is an id, a relation, a page or a tuple, with nothing in the byte for the mode. */
static inline bool key_is_numeric(hf_key key)
{
    return (((key.opaque[1] >> TAG_MODE_SHIFT) - (KEY_ID << 8)) & ~UINT64_C(0x300)) == 0;
}

static inline bool key_is_valid_name(hf_key key)
{
    return key.opaque[1] - key_make(KEY_NAME, 0, 1).hi < NAME_MAX_BYTES && key.opaque[0] != 0;
}

static inline bool key_is_valid_cluster(hf_key key)
{
    return key.opaque[1] - key_make(KEY_NAME, 0, KEY_CLUSTER_FLAG | 1).hi < CLUSTER_NAME_MAX &&
           key.opaque[0] != 0;
}

static inline struct named_key key_from_numbers(hf_key key)
{
    return (struct named_key){{key.opaque[0], key.opaque[1]}, NULL};
}

static inline struct named_key key_from_name(const hf_session *s, hf_key key)
{
    const void *name = (const void *)(uintptr_t)key.opaque[0];

    return (struct named_key){
        {key_of_name(&s->table, name, (uint32_t)key.opaque[1]).lo, key.opaque[1]}, name};
}

/* False for a bad key, and for a cluster key. */
static inline bool key_convert(const hf_session *s, hf_key key, struct named_key *out)
{
    if (key_is_numeric(key))
        *out = key_from_numbers(key);
    else if (key_is_valid_name(key))
        *out = key_from_name(s, key);
    else
        return false;
    return true;
}

/* The same for the calls that take cluster keys too. */
static inline bool key_convert_any(const hf_session *s, hf_key key, struct named_key *out)
{
    if (!key_is_valid_cluster(key))
        return key_convert(s, key, out);
    *out = key_from_name(s, key);
    return true;
}

static inline bool mode_is_valid(hf_mode mode)
{
    return (unsigned)mode - 1 < MODE_LAST;
}

/* HF_INVALID, with what is wrong. */
__attribute__((cold)) hf_status fail_key(hf_session *s, hf_key key);
__attribute__((cold)) hf_status fail_mode(hf_session *s, hf_mode mode);

#endif
