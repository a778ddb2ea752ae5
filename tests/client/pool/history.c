/* What other sessions once held costs a newcomer neither room nor system calls. */
#include "tests/client/common.h"
#include "tests/client/pool/watch.h"

#include <stdio.h>

enum {
    MAX_LOCKS = 32000,
    CELL_BYTES = 28,
    NAME_CELLS = 2 * MAX_LOCKS,
    IDLE_SESSIONS = 200,
};

#define SETTINGS "max_locks=32000", "max_locks_per_session=32000"

static hf_key long_name(uint32_t space, uint32_t number, size_t length)
{
    static char name[NAME_BYTES_MAX];

    (void)snprintf(name, sizeof name, "%08u/%08u", space, number);
    return hf_bytes(name, length);
}

static void release_a_burst(hf_session *s, uint32_t space)
{
    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < 2000; i++)
        ASSERT_OK(hf_lock(s, hf_id_in(space, i), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_commit(s));
}

static void keep_a_few_of_a_burst(hf_session *s, uint32_t space)
{
    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < 3000; i++)
        ASSERT_OK(hf_lock(s, hf_id_in(space, i), HF_EXCLUSIVE, i % 500 ? 0 : HF_SESSION, 0));
    ASSERT_OK(hf_commit(s));
}

static void keep_a_few_names_of_a_burst(hf_session *s, uint32_t space)
{
    for (uint32_t i = 0; i < 1000; i++)
        ASSERT_OK(hf_lock(s, long_name(space, i, 100), HF_EXCLUSIVE, 0, 0));
    for (uint32_t i = 0; i < 1000; i++)
        if (i % 200 != 199)
            ASSERT_OK(hf_unlock(s, long_name(space, i, 100), HF_EXCLUSIVE, 0));
}

/* The count of locks hardly falls, but most of the cells become free. */
static void release_only_the_long_names(hf_session *s, uint32_t space)
{
    for (uint32_t i = 0; i < 20; i++)
        ASSERT_OK(hf_lock(s, hf_id_in(space, i), HF_EXCLUSIVE, 0, 0));
    for (uint32_t i = 0; i < 3; i++)
        ASSERT_OK(hf_lock(s, long_name(space, i, NAME_BYTES_MAX), HF_EXCLUSIVE, 0, 0));
    for (uint32_t i = 0; i < 3; i++)
        ASSERT_OK(hf_unlock(s, long_name(space, i, NAME_BYTES_MAX), HF_EXCLUSIVE, 0));
}

static void cache_relations(hf_session *s, uint32_t space)
{
    for (uint32_t i = 0; i < 1500; i++)
        REQUIRE(session_can_lock(s, hf_relation(space, i), HF_ROW_EXCLUSIVE));
}

/* Each session meets the earlier ones' cached records, and so caches its own. */
static void cache_long_names(hf_session *s, uint32_t space)
{
    for (uint32_t i = 0; i < 100; i++) {
        ASSERT_OK(hf_lock(s, long_name(0, i, 250), HF_SHARE, 0, 0));
        if (space > 1)
            ASSERT_OK(hf_unlock(s, long_name(0, i, 250), HF_SHARE, 0));
    }
}

static void fail_to_lock_a_long_name(hf_session *s, uint32_t space)
{
    ASSERT_STATUS(hf_lock(s, long_name(0, 0, NAME_BYTES_MAX), HF_EXCLUSIVE, 0, 0),
                  space > 1 ? HF_BUSY : HF_OK);
}

static void (*const histories[])(hf_session *s, uint32_t space) = {
    release_a_burst,
    keep_a_few_of_a_burst,
    keep_a_few_names_of_a_burst,
    release_only_the_long_names,
    cache_relations,
    cache_long_names,
    fail_to_lock_a_long_name,
};

static void leave_idle_sessions(void (*history)(hf_session *s, uint32_t space))
{
    for (uint32_t space = 1; space <= IDLE_SESSIONS; space++)
        history(session_open("idle"), space);
}

TEST_LOOP(half_of_the_table_can_be_held_after_any_history, COUNT_OF(histories))
{
    DAEMON_START(SETTINGS);
    leave_idle_sessions(histories[_i]);

    hf_session *s = session_open("newcomer");
    for (uint32_t i = 0; i < MAX_LOCKS / 2; i++)
        ASSERT_OK(hf_lock(s, long_name(0, MAX_LOCKS + i, 2 * CELL_BYTES), HF_EXCLUSIVE, 0, 0));
    /* There is more to spare than that, so this notices a chunk too many in each session. */
    for (uint32_t i = 0; i < NAME_CELLS / 8 / 10; i++)
        ASSERT_OK(hf_lock(s, long_name(0, 2 * MAX_LOCKS + i, 10 * CELL_BYTES), HF_EXCLUSIVE, 0, 0));
}

static void run_transaction(hf_session *s)
{
    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < 200; i++) {
        ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_lock(s, hf_relation(0, i), HF_ROW_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_lock(s, long_name(0, MAX_LOCKS + i, 40), HF_EXCLUSIVE, 0, 0));
    }
    ASSERT_OK(hf_commit(s));
}

TEST_LOOP(a_steady_transaction_makes_no_system_call_after_any_history, COUNT_OF(histories))
{
    const struct daemon *daemon = DAEMON_START(SETTINGS);

    leave_idle_sessions(histories[_i]);
    ck_assert_int_eq(watch_steady_work(run_transaction, 300, daemon), 0);
}

static void run_large_transaction(hf_session *s)
{
    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < 30000; i++)
        ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_commit(s));
}

TEST(a_steady_transaction_that_nearly_fills_the_table_makes_no_system_call)
{
    ck_assert_int_eq(watch_steady_work(run_large_transaction, 10, DAEMON_START(SETTINGS)), 0);
}
