/* Counting holds, their scopes, and who blocks whom. */
#include "tests/client/common.h"

TEST_LOOP(holds_are_counted, 2)
{
    const int count = 70000; /* past 16 bits */

    daemon_start_either_path(_i);
    hf_session *a = session_open("a"), *b = session_open("b");
    for (int kind = 0; kind < KEY_KINDS; kind++) {
        hf_key key = key_of_kind(kind, 1);

        for (int i = 0; i < count; i++)
            ASSERT_OK(hf_lock(a, key, HF_ROW_SHARE, 0, 0));
        for (int i = 1; i < count; i++)
            ASSERT_OK(hf_unlock(a, key, HF_ROW_SHARE, 0));
        ck_assert(!session_can_lock(b, key, HF_EXCLUSIVE));
        ASSERT_OK(hf_unlock(a, key, HF_ROW_SHARE, 0));
        ck_assert(!hf_holds(a, key, HF_ROW_SHARE));
        ASSERT_STATUS(hf_unlock(a, key, HF_ROW_SHARE, 0), HF_NOT_HELD);
        ck_assert(session_can_lock(b, key, HF_EXCLUSIVE));
    }
}

TEST(a_mode_is_held_and_unlocked_only_as_itself)
{
    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");

    ASSERT_OK(hf_lock(a, hf_name("report"), HF_EXCLUSIVE, 0, 0));
    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        ck_assert(hf_holds(a, hf_name("report"), mode) == (mode == HF_EXCLUSIVE));
        ck_assert(!hf_holds(b, hf_name("report"), mode));
        ASSERT_STATUS(hf_unlock(b, hf_name("report"), mode, 0), HF_NOT_HELD);
        ASSERT_CONTAINS(hf_errmsg(b), "report");
        if (mode != HF_EXCLUSIVE)
            ASSERT_STATUS(hf_unlock(a, hf_name("report"), mode, 0), HF_NOT_HELD);
    }
    ck_assert(!session_can_lock(b, hf_name("report"), HF_SHARE));
}

TEST_LOOP(a_failed_upgrade_keeps_the_read_lock, 2)
{
    daemon_start_either_path(_i);
    hf_session *a = session_open("a"), *b = session_open("b");
    hf_key key = hf_name("page");

    ASSERT_OK(hf_lock(a, key, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(b, key, HF_SHARE, 0, 0));
    ASSERT_STATUS(hf_lock(a, key, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_STATUS(hf_lock(a, key, HF_EXCLUSIVE, 0, 1), HF_TIMEOUT);
    ck_assert(hf_holds(a, key, HF_SHARE) && !hf_holds(a, key, HF_EXCLUSIVE));
    ASSERT_OK(hf_unlock(b, key, HF_SHARE, 0));
    ck_assert(!session_can_lock(b, key, HF_EXCLUSIVE));

    ASSERT_OK(hf_lock(a, key, HF_EXCLUSIVE, 0, 0));
    ck_assert(!session_can_lock(b, key, HF_SHARE));
    ASSERT_OK(hf_unlock(a, key, HF_EXCLUSIVE, 0));
    ck_assert(session_can_lock(b, key, HF_SHARE) && !session_can_lock(b, key, HF_EXCLUSIVE));
}

TEST(a_session_hold_outlasts_transactions)
{
    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");

    ASSERT_OK(hf_lock(a, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_begin(a));
    ASSERT_OK(hf_lock(a, hf_id(2), HF_EXCLUSIVE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(a, hf_id(2), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_abort(a));
    ASSERT_OK(hf_begin(a));
    ASSERT_OK(hf_commit(a));
    for (uint64_t id = 1; id <= 2; id++) {
        ck_assert(!session_can_lock(b, hf_id(id), HF_SHARE));
        ASSERT_OK(hf_unlock(a, hf_id(id), HF_EXCLUSIVE, id == 1 ? HF_SESSION : 0));
        ck_assert(session_can_lock(b, hf_id(id), HF_SHARE));
    }
}

TEST(only_the_owner_can_unlock_and_the_message_says_so)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");

    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_unlock(s, hf_id(1), HF_SHARE, 0), HF_NOT_HELD);
    const char *held_by_none = scratch_printf("%s", hf_errmsg(s));
    ASSERT_OK(hf_lock(s, hf_id(1), HF_SHARE, 0, 0));
    ASSERT_STATUS(hf_unlock(s, hf_id(1), HF_SHARE, HF_SESSION), HF_NOT_HELD);
    ASSERT_CONTAINS(hf_errmsg(s), "owner");
    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_unlock(s, hf_id(1), HF_SHARE, 0), HF_NOT_HELD);
    ASSERT_CONTAINS(hf_errmsg(s), "owner");
    ck_assert_str_ne(hf_errmsg(s), held_by_none);
    ck_assert(hf_holds(s, hf_id(1), HF_SHARE));
    ASSERT_OK(hf_abort(s));
    ASSERT_OK(hf_unlock(s, hf_id(1), HF_SHARE, 0));
}

TEST(unlock_all_releases_only_the_session_scope)
{
    struct journal *journal = scratch_alloc(sizeof(*journal));

    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");
    ASSERT_OK(hf_unlock_all(a));
    ASSERT_OK(hf_remember(hf_owner_current(a), journal_kind(journal, HF_AFTER_LOCKS, 0), 1));
    ASSERT_OK(hf_begin(a));
    for (uint64_t i = 0; i < 6; i++)
        ASSERT_OK(hf_lock(a, hf_id(i % 2), HF_EXCLUSIVE, HF_SESSION, 0));
    ASSERT_OK(hf_lock(a, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_unlock_all(a));
    ck_assert(session_can_lock(b, hf_id(0), HF_SHARE) && !session_can_lock(b, hf_id(1), HF_SHARE));
    ck_assert_str_eq(journal_take(journal), "");
    ASSERT_OK(hf_commit(a));
    ck_assert(session_can_lock(b, hf_id(1), HF_SHARE));
}

TEST_LOOP(blockers_are_listed_once_and_counted_beyond_the_capacity, 2)
{
    enum {
        READERS = 100
    };
    uint64_t readers[READERS], ids[READERS + 1];
    size_t count;

    daemon_start_either_path(_i);
    hf_session *writer = session_open("writer"), *observer = session_open("observer");
    for (size_t i = 0; i < READERS; i++) {
        hf_session *reader = session_open("reader");

        readers[i] = hf_session_id(reader);
        ASSERT_OK(hf_lock(reader, hf_relation(1, 1), HF_ACCESS_SHARE, 0, 0));
        ASSERT_OK(hf_lock(reader, hf_relation(1, 1), HF_ROW_EXCLUSIVE, 0, 0));
    }
    /* Neither the waiter's own hold nor one that was released blocks it. */
    ck_assert(session_can_lock(observer, hf_relation(1, 1), HF_ROW_SHARE));
    ASSERT_OK(hf_lock(writer, hf_relation(1, 1), HF_ROW_SHARE, 0, 0));
    ASSERT_STATUS(hf_lock(writer, hf_relation(1, 1), HF_ACCESS_EXCLUSIVE, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);

    ids[3] = 0;
    ASSERT_OK(hf_blockers(observer, hf_session_id(writer), ids, 3, &count));
    ck_assert_uint_eq(count, READERS);
    ck_assert_uint_eq(ids[3], 0);
    ASSERT_OK(hf_blockers(writer, hf_session_id(writer), ids, COUNT_OF(ids), &count));
    ck_assert_uint_eq(count, READERS);
    for (size_t i = 0; i < READERS; i++)
        REQUIRE(memmem(ids, count * sizeof(ids[0]), &readers[i], sizeof(readers[i])));
}

TEST(an_idle_or_unknown_session_has_no_blockers)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s"), *gone = session_open("gone");
    uint64_t gone_id = hf_session_id(gone);

    session_close(gone);
    ck_assert_uint_eq(session_blocker_count(s, hf_session_id(s)), 0);
    ck_assert_uint_eq(session_blocker_count(s, gone_id), 0);
    ck_assert_uint_eq(session_blocker_count(s, UINT64_MAX), 0);
}

TEST_LOOP(a_strong_request_sees_each_of_very_many_weak_holds, 2)
{
    const uint32_t count = 40000;

    daemon_start_either_path(_i);
    hf_session *weak = session_open("weak"), *strong = session_open("strong");
    /* The second round retakes what the first released. */
    for (int round = 0; round < 3; round++) {
        ASSERT_OK(hf_begin(weak));
        for (uint32_t i = 0; i < count; i++)
            ASSERT_OK(hf_lock(weak, hf_relation(1, i), HF_ROW_EXCLUSIVE, 0, 0));
        for (uint32_t i = 0; round == 1 && i < count; i++)
            REQUIRE(!session_can_lock(strong, hf_relation(1, i), HF_SHARE));
        ASSERT_OK(hf_commit(weak));
    }
    for (uint32_t i = 0; i < count; i++) {
        ASSERT_OK(hf_lock(strong, hf_relation(1, i), HF_ACCESS_EXCLUSIVE, 0, 0));
        REQUIRE(!session_can_lock(weak, hf_relation(1, i), HF_ROW_EXCLUSIVE));
    }
}
