#include "tests/client/cluster/common.h"

#include "shm/lock/wait.h"

#include <poll.h>

struct fake_keeper *host_start(void)
{
    DAEMON_START(SMALL_TABLE);
    return fake_keeper_join(HOUR_MS);
}

uint64_t token_of(hf_session *s, hf_key key)
{
    uint64_t token = 0;

    ASSERT_OK(hf_fence(s, key, &token, NULL));
    return token;
}

bool has_petition(const hf_session *s)
{
    struct petition_copy petition;

    return petition_read(&s->table, s->agent.index, &petition);
}

struct key_use use_of(const struct fake_keeper *keeper, uint32_t tenure)
{
    struct key_use use;

    WAIT_UNTIL(tenure_use(keeper->agent, tenure, &use));
    return use;
}

static void ignore_slot(uint32_t slot, void *argument)
{
    (void)slot;
    (void)argument;
}

static void clear_if_equal(uint32_t tenure, void *wanted)
{
    if (tenure == *(uint32_t *)wanted)
        *(uint32_t *)wanted = 0;
}

bool has_news(const struct fake_keeper *keeper, uint32_t tenure)
{
    cluster_take_news(keeper->table, &(struct cluster_news){ignore_slot, clear_if_equal, &tenure});
    return tenure == 0;
}

bool is_ready(hf_session *s)
{
    return poll(&(struct pollfd){.fd = hf_fd(s), .events = POLLIN}, 1, 0) == 1;
}

static hf_status call_lock(hf_session *s, struct call *call)
{
    return hf_lock(s, call->key, call->mode, 0, call->timeout_ms);
}

struct asking ask(int way, hf_session *s, hf_key key, hf_mode mode, int64_t timeout_ms)
{
    struct call call = {.key = key, .mode = mode, .timeout_ms = timeout_ms};

    if (way == 0)
        return (struct asking){s, background_start(s, call_lock, call)};
    ASSERT_STATUS(hf_lock(s, key, mode, HF_ASYNC, timeout_ms), HF_PENDING);
    return (struct asking){s, NULL};
}

hf_status answer_to(struct asking asking)
{
    if (asking.background != NULL)
        return background_result(asking.background);
    WAIT_UNTIL(is_ready(asking.session));
    return hf_finish(asking.session);
}

void await_queued(const hf_session *s)
{
    struct wait wait;

    WAIT_UNTIL(wait_read(&s->table, s->agent.index, &wait) && wait.record != 0 && !has_petition(s));
}
