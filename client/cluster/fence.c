/* hf_fence: the token of a cluster key that is held, and how long the hold is sure to last. */
#include "client/core/key.h"

hf_status hf_fence(hf_session *s, hf_key key, uint64_t *token, int64_t *valid_ms)
{
    hf_status status = session_admit(s, 0);

    (void)key, (void)token, (void)valid_ms;
    return status != HF_OK ? status : fail(s, HF_NOT_HELD, "this session holds no cluster key");
}
