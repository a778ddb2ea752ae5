#include "tests/client/lock/family.h"

#include "tests/support/harness.h"

hf_status open_below(const char *handle, uint64_t flags, hf_session **out)
{
    hf_options options = {
        .size = sizeof options, .label = "child", .parent = handle, .flags = flags};

    return hf_open(&options, out);
}

hf_session *child_of(hf_session *parent, uint64_t flags)
{
    hf_session *child;

    ASSERT_OK(open_below(hf_session_handle(parent), flags, &child));
    return child;
}

void must_wait(hf_session *s, hf_key key, hf_mode mode)
{
    ASSERT_STATUS(hf_lock(s, key, mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
}
