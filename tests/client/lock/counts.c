/* A hold's count at its limit, which is set here rather than reached. */
#include "client/pool/cache.h"
#include "tests/client/common.h"

static struct hold *first_hold(hf_session *s, uint64_t id)
{
    struct named_key key = {.key = key_make(KEY_ID, id, 0)};

    return &cache_find(s, key, MODE_EXCLUSIVE)->hold;
}

TEST(a_count_neither_wraps_when_locking_nor_when_committing)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    first_hold(s, 1)->count = UINT32_MAX - 1;
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(s), "4294967295 times");

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    ck_assert(hf_holds(s, hf_id(1), HF_EXCLUSIVE));
    ASSERT_OK(hf_commit(s));
    ck_assert(session_can_lock(session_open("other"), hf_id(1), HF_EXCLUSIVE));
}
