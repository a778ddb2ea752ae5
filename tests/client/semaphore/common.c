#include "tests/client/semaphore/common.h"

uint32_t take(hf_session *s, uint32_t limit)
{
    uint32_t permit;

    ASSERT_OK(hf_sem_acquire(s, GPU, limit, 1, &permit, 0, 0));
    return permit;
}

hf_status try_for(hf_session *s, uint32_t limit, uint32_t count)
{
    return hf_sem_acquire(s, GPU, limit, count, NULL, 0, 0);
}

void queue_for(hf_session *s, uint32_t limit, uint32_t count, uint32_t *permits)
{
    ASSERT_STATUS(hf_sem_acquire(s, GPU, limit, count, permits, HF_ASYNC, HF_FOREVER), HF_PENDING);
}

static hf_status acquire(hf_session *s, struct call *call)
{
    static uint32_t permits[PERMIT_LIMIT];
    hf_status status = hf_sem_acquire(s, GPU, (uint32_t)(call->value >> 32), (uint32_t)call->value,
                                      permits, 0, HF_FOREVER);

    call->value = permits[0];
    return status;
}

void actor_acquire(struct actor *actor, uint32_t limit, uint32_t count)
{
    actor_send(actor, acquire, (struct call){.value = (uint64_t)limit << 32 | count});
}

uint32_t gpu_bucket(const hf_session *s)
{
    return semaphore_bucket_of(&s->table, key_from_name(s, GPU).key);
}
