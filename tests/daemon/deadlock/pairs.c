#include "tests/daemon/deadlock/pairs.h"

#include "tests/support/harness.h"

#include <fcntl.h>
#include <unistd.h>

void attach_table(struct table *table, const struct daemon *daemon)
{
    int fd = open(scratch_printf("%s/table", daemon->dir), O_RDWR | O_CLOEXEC);

    REQUIRE(fd >= 0 && table_attach(table, fd) == 0);
    close(fd);
}

struct ring_of_two open_cycle(uint64_t id)
{
    struct ring_of_two ring = {session_open("first"), session_open("closer"), id};

    ASSERT_OK(hf_lock(ring.first, hf_id(id), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(ring.closer, hf_id(id + 1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(ring.first, hf_id(id + 1), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    return ring;
}

hf_session *close_cycle(struct ring_of_two ring)
{
    ASSERT_STATUS(hf_lock(ring.closer, hf_id(ring.id), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    return ring.closer;
}

hf_status await_result(hf_session *s)
{
    hf_status status = HF_PENDING;

    WAIT_UNTIL((status = hf_finish(s)) != HF_PENDING);
    return status;
}

void await_a_scan(void)
{
    static uint64_t id = 1000000;
    struct ring_of_two ring = open_cycle(id += 2);

    ASSERT_STATUS(await_result(close_cycle(ring)), HF_DEADLOCK);
}
