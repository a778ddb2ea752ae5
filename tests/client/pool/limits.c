/* A full table, a session's quota, and memory after a spike. */
#include "tests/client/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    OWN_LOCKS = 64, /* each session has this many beyond max_locks */
};

/* Locks new keys until that fails, which must be with HF_FULL. Returns how many it got. */
static uint32_t fill(hf_session *s, int kind, uint32_t first, hf_mode mode)
{
    uint32_t count = 0;
    hf_status status;

    while ((status = hf_lock(s, key_of_kind(kind, first + count), mode, 0, 0)) == HF_OK)
        REQUIRE(++count < 100000);
    ASSERT_STATUS(status, HF_FULL);
    return count;
}

TEST_LOOP(a_session_gets_exactly_its_quota_and_others_go_on, KEY_KINDS)
{
    const uint32_t quota = 150;

    DAEMON_START("max_locks=10000", "max_locks_per_session=150");
    hf_session *greedy = session_open("greedy"), *other = session_open("other");
    hf_key first = key_of_kind(_i, 0), next = key_of_kind(_i, quota);

    ck_assert_uint_eq(fill(greedy, _i, 0, HF_ROW_SHARE), quota);
    ASSERT_CONTAINS(hf_errmsg(greedy), "max_locks_per_session");
    for (uint32_t i = 0; i <= quota; i++)
        REQUIRE(session_can_lock(other, key_of_kind(_i, i), HF_EXCLUSIVE) == (i == quota));
    /* A repeat takes no room. */
    ck_assert(session_can_lock(greedy, first, HF_ROW_SHARE));
    ASSERT_OK(hf_unlock(greedy, first, HF_ROW_SHARE, 0));

    ASSERT_STATUS(hf_lock_many(greedy, (hf_key[]){first, next}, 2, HF_ROW_SHARE, 0, 0), HF_FULL);
    ck_assert(!hf_holds(greedy, first, HF_ROW_SHARE) && !hf_holds(greedy, next, HF_ROW_SHARE));
    ASSERT_OK(hf_lock(greedy, next, HF_ROW_SHARE, 0, 0));
    /* Nor does retaking a lock get round the quota. */
    ASSERT_STATUS(hf_lock(greedy, first, HF_ROW_SHARE, 0, 0), HF_FULL);
    ASSERT_OK(hf_unlock_all(greedy));
    ck_assert_uint_eq(fill(greedy, _i, 1000, HF_ROW_SHARE), quota);
}

TEST(the_quota_is_half_the_table_by_default)
{
    DAEMON_START("max_locks=1000");
    ck_assert_uint_eq(fill(session_open("greedy"), 0, 0, HF_EXCLUSIVE), 500);
    ck_assert_uint_eq(fill(session_open("as greedy"), 0, 1000, HF_EXCLUSIVE), 500);
}

TEST_LOOP(a_full_table_refuses_names_its_setting_and_recovers, 3)
{
    int kind = _i;

    DAEMON_START("max_locks=2048", "max_locks_per_session=2000");
    hf_session *first = session_open("first"), *second = session_open("second");
    uint32_t first_count = fill(first, kind, 0, HF_ROW_SHARE);
    uint32_t second_count = fill(second, kind, 10000, HF_ROW_SHARE);
    ASSERT_CONTAINS(hf_errmsg(second), "max_locks");
    ck_assert_ptr_null(strstr(hf_errmsg(second), "max_locks_per_session"));
    ck_assert_uint_ge(first_count + second_count, 2048);
    ck_assert_uint_le(first_count + second_count, 2048 + 2 * OWN_LOCKS);

    hf_session *late = session_open("late");
    for (uint32_t i = 0; i < first_count; i++)
        REQUIRE(!session_can_lock(late, key_of_kind(kind, i), HF_EXCLUSIVE));
    /* Room that is no longer in use goes to others, though its session stays. */
    ASSERT_OK(hf_unlock_all(first));
    ck_assert_uint_ge(second_count + fill(second, kind, 20000, HF_ROW_SHARE), 1024);
    session_close(first);
    session_close(second);
    session_open("admitted only after the cleanup");
    ck_assert_uint_eq(fill(late, kind, 0, HF_ROW_SHARE), 2000);
}

static hf_status lock_a_long_name(hf_session *s, uint32_t number)
{
    static char name[NAME_BYTES_MAX];

    memcpy(name, &number, sizeof(number));
    return hf_lock(s, hf_bytes(name, sizeof(name)), HF_EXCLUSIVE, 0, 0);
}

TEST(long_names_fill_the_table_cleanly)
{
    uint32_t counts[2] = {0};
    hf_status status;

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("verbose");
    for (size_t round = 0; round < 2; round++) {
        while ((status = lock_a_long_name(s, counts[round])) == HF_OK)
            counts[round]++;
        ASSERT_STATUS(status, HF_FULL);
        ASSERT_CONTAINS(hf_errmsg(s), "max_locks");
        ASSERT_OK(hf_unlock_all(s));
    }
    ck_assert_uint_gt(counts[0], 0);
    ck_assert_uint_eq(counts[1], counts[0]);
}

static hf_status abandon_a_key(hf_session *s, uint32_t number)
{
    hf_status status = hf_lock(s, hf_id_in(1, number), HF_EXCLUSIVE, 0, 0);

    if (status == HF_OK)
        status = hf_mark_abandoned(s, hf_id_in(1, number));
    ASSERT_OK(hf_unlock_all(s));
    return status;
}

TEST_LOOP(neither_long_names_nor_marks_let_one_session_fill_the_table, 2)
{
    uint32_t count = 0;
    hf_status status;

    DAEMON_START("max_locks=10000");
    hf_session *greedy = session_open("greedy"), *other = session_open("other");
    while ((status = _i ? abandon_a_key(greedy, count) : lock_a_long_name(greedy, count)) == HF_OK)
        REQUIRE(++count <= 10000 + 2 * OWN_LOCKS);
    ASSERT_STATUS(status, HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(greedy), "max_locks");
    for (uint32_t i = 0; i < 1000; i++)
        ASSERT_OK(hf_lock(other, key_of_kind(1, i), HF_EXCLUSIVE, 0, 0));
}

TEST(failed_requests_use_up_no_room)
{
    DAEMON_START("max_locks=200");
    hf_session *holder = session_open("holder"), *s = session_open("unlucky");
    hf_key key = key_of_kind(1, 1000);

    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    for (int i = 0; i < 2000; i++) {
        ASSERT_STATUS(hf_lock(s, key, HF_SHARE, 0, 0), HF_BUSY);
        hf_cancel(s);
        ASSERT_STATUS(hf_lock(s, key, HF_SHARE, 0, WAIT_LIMIT_MS), HF_CANCELED);
    }
    ck_assert_uint_eq(fill(s, 0, 0, HF_SHARE), 100);
}

/* Private memory. The table's pages are counted through its file. */
static size_t anonymous_bytes(void)
{
    const char *line = strstr(file_read("/proc/self/status"), "RssAnon:");

    REQUIRE(line);
    return strtoul(line + strlen("RssAnon:"), NULL, 10) * 1024;
}

static hf_key spike_key(int kind, uint32_t number, char name[static 32])
{
    if (kind != 1)
        return key_of_kind(kind, number);
    (void)snprintf(name, 32, "jobs/%u", number);
    return hf_name(name);
}

/* The room that a session may keep for its next transactions. */
static void assert_memory_is_back(const struct daemon *daemon, size_t shared, size_t private)
{
    WAIT_UNTIL(table_bytes(daemon) <= shared + 4 * MIB);
    if (!SANITIZED)
        ck_assert_uint_le(anonymous_bytes(), private + 4 * MIB);
}

/* Ids, names, and relations on the fast path. */
TEST_LOOP(memory_goes_back_after_a_spike, 3)
{
    const uint32_t count = _i == 0 ? MILLION : MILLION / 4;
    const struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("spiky");
    size_t shared = table_bytes(daemon), private = anonymous_bytes();
    char name[32];

    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < count; i++)
        ASSERT_OK(hf_lock(s, spike_key(_i, i, name), HF_ROW_EXCLUSIVE, 0, 0));
    size_t spike = table_bytes(daemon) - shared + anonymous_bytes() - private;
    ck_assert_uint_gt(table_bytes(daemon), shared + 8 * MIB);
    if (!SANITIZED && _i == 0)
        ck_assert_uint_le(spike / count, 200);
    ASSERT_OK(hf_commit(s));
    assert_memory_is_back(daemon, shared, private);
}

TEST_LOOP(a_million_names_leave_nothing_behind, 2)
{
    const struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *s = session_open("busy");
    size_t shared = table_bytes(daemon), private = anonymous_bytes();
    char name[32];

    for (uint32_t i = 0; i < MILLION; i++)
        REQUIRE(session_can_lock(s, spike_key(1, i, name), _i ? HF_SHARE : HF_EXCLUSIVE));
    assert_memory_is_back(daemon, shared, private);
    ck_assert_uint_eq(fill(s, 0, 0, HF_SHARE), 500);
}

TEST(a_dead_sessions_memory_goes_back)
{
    const struct daemon *daemon = DAEMON_START();
    size_t shared = table_bytes(daemon);
    pid_t child = child_fork();

    if (child == 0) {
        hf_session *s = session_open("doomed");

        for (uint32_t i = 0; i < MILLION / 8; i++)
            ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, 0, 0));
        _exit(table_bytes(daemon) > shared + 4 * MIB ? 0 : 1);
    }
    ck_assert_int_eq(child_wait(child), 0);
    WAIT_UNTIL(table_bytes(daemon) <= shared + MIB);
}
