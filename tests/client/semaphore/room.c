/* The room that permits take in the table. */
#include "tests/client/semaphore/common.h"

TEST(the_annex_takes_no_memory_until_a_semaphore_is_used)
{
    struct daemon *daemon = DAEMON_START("max_sessions=16");
    hf_session *s = session_open("user");
    size_t annex = s->table.annexes[ANNEX_SEMAPHORES].size;
    size_t before;

    ASSERT_OK(hf_lock(s, GPU, HF_EXCLUSIVE, 0, 0));
    ck_assert_int_eq(TOOL("verify")->status, 0);
    ck_assert_int_eq(TOOL("locks")->status, 0);
    before = table_bytes(daemon);
    take(s, 1);
    ck_assert_uint_eq(table_bytes(daemon) - before, annex);
}

TEST(a_request_beyond_the_quota_takes_nothing)
{
    DAEMON_START(SMALL_TABLE, "max_locks_per_session=100");
    hf_session *s = session_open("greedy");
    ASSERT_STATUS(try_for(s, 200, 101), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(s), "max_locks_per_session");
    ck_assert_uint_eq(take(s, 200), 0);
    ASSERT_OK(try_for(s, 200, 99));
    ASSERT_STATUS(try_for(s, 200, 1), HF_FULL);
}

/* The survivors are scattered over all the chunks, so their records and names must be moved. */
TEST(a_few_permits_out_of_the_most_keep_little_room)
{
    enum {
        STRIDE = 1000
    };
    static uint32_t permits[PERMIT_LIMIT];

    DAEMON_START("max_sessions=16", "max_locks=400000", "max_locks_per_session=400000");
    hf_session *s = session_open("many"), *other = session_open("other");
    ASSERT_OK(hf_sem_acquire(s, GPU, PERMIT_LIMIT, PERMIT_LIMIT, permits, 0, 0));
    ASSERT_STATUS(try_for(other, PERMIT_LIMIT, 1), HF_BUSY);
    uint32_t groups = s->pool.active, name_chunks = s->names.chunk_count;
    for (uint32_t i = 0; i < PERMIT_LIMIT; i++) {
        uint32_t permit = i * 40503 % PERMIT_LIMIT;

        REQUIRE(permits[i] == i);
        if (permit % STRIDE != 1)
            ASSERT_OK(hf_sem_release(s, GPU, permit, 0));
        if (i % 16384 == 0)
            assert_sound(s);
    }
    ck_assert_uint_lt(s->pool.active, groups / 2);
    ck_assert_uint_lt(s->names.chunk_count, name_chunks / 2);
    assert_sound(s);
    ASSERT_OK(hf_sem_acquire(other, GPU, PERMIT_LIMIT, 2 * STRIDE, permits, 0, 0));
    ck_assert(permits[0] == 0 && permits[1] == 2 && permits[STRIDE] == STRIDE + 2);
    for (uint32_t permit = 1; permit < PERMIT_LIMIT; permit += STRIDE)
        ASSERT_OK(hf_sem_release(s, GPU, permit, 0));
}
