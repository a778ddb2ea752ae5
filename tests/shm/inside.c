#include "tests/shm/inside.h"

#include "client/core/key.h"
#include "shm/lock/peek.h"
#include "shm/recovery/trim.h"

static struct key table_key(const hf_session *s, hf_key key)
{
    struct named_key named = {0};

    REQUIRE(key_convert(s, key, &named));
    return named.key;
}

uint32_t bucket_of(const hf_session *s, hf_key key)
{
    return key_bucket(&s->table, table_key(s, key));
}

uint64_t id_in_bucket(const hf_session *s, uint32_t bucket, uint64_t after)
{
    while (key_bucket(&s->table, key_make(KEY_ID, ++after, 0)) != bucket)
        continue;
    return after;
}

void pose_as_old_library(const hf_session *s)
{
    SET(s->agent.slot->new_library, 0);
    trim_disable_warm(&s->table);
}

uint32_t record_index(const hf_session *s, hf_key key, hf_mode mode)
{
    static struct bucket_copy copy;
    struct key sought = table_key(s, key);

    WAIT_UNTIL(bucket_peek(&s->agent, bucket_of(s, key), &copy) == PEEK_EXACT);
    for (size_t i = 0; i < copy.count; i++) {
        const struct record_copy *record = &copy.records[i];

        if (record->slot == s->agent.index && record->mode == mode && record->key.lo == sought.lo &&
            record->key.hi == sought.hi)
            return record->index;
    }
    return 0;
}

const struct verification *verify_as(const hf_session *s)
{
    static struct verification found;

    REQUIRE(table_verify(&s->agent, 0, &found));
    return &found;
}

void assert_sound(const hf_session *s)
{
    const struct verification *found = verify_as(s);

    if (found->violations.count > 0)
        FAIL("an invariant is broken: %s", found->violations.texts[0]);
}

void request_queue(hf_session *s, hf_key key, hf_mode mode)
{
    ASSERT_STATUS(hf_lock(s, key, mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
}

hf_status request_result(hf_session *s)
{
    hf_status status;

    WAIT_UNTIL((status = hf_finish(s)) != HF_PENDING);
    return status;
}
