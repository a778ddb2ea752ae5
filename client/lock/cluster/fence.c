/* hf_fence: the token of a cluster key that is held, and how long the hold is sure to last. */
#include "client/lock/cluster/holding.h"
#include "client/lock/cluster/refusal.h"

static NOINLINE hf_status fail_not_held(hf_session *s, struct named_key key)
{
    char phrase[KEY_PHRASE_SIZE];

    return fail(s, HF_NOT_HELD, "this session does not hold %s: lock it first",
                key_phrase(key.key, key.name, phrase));
}

hf_status hf_fence(hf_session *s, hf_key public_key, uint64_t *token, int64_t *valid_ms)
{
    hf_status status = session_admit(s, GATE_CALLBACK);
    struct holding holding;
    struct named_key key;

    if (status != HF_OK)
        return status;
    if (!key_convert_any(s, public_key, &key))
        return fail_key(s, public_key);
    if (!key_is_cluster(key.key))
        return fail(s, HF_INVALID, "only a cluster key has a token: make one with hf_cluster_name");
    holding = holding_of(s, key);
    if (holding.modes == 0)
        return fail_not_held(s, key);
    if (holding.left_ns == 0)
        return refuse_lapsed(s, key);
    if (token != NULL)
        *token = holding.token;
    if (valid_ms != NULL)
        *valid_ms = holding.left_ns / MILLISECOND_NS;
    return HF_OK;
}
