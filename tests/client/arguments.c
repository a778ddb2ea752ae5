/* Statuses, messages and bad arguments. A refused call says why and changes nothing. */
#include "tests/client/common.h"

#include <errno.h>
#include <unistd.h>

static hf_session *holder, *other;

static void hold_one_lock(void)
{
    DAEMON_START("max_locks=1000");
    holder = session_open("holder");
    other = session_open("other");
    ASSERT_OK(hf_begin(holder));
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
}

static void assert_nothing_changed(void)
{
    ck_assert(!session_can_lock(other, hf_id(1), HF_SHARE));
    ck_assert(session_can_lock(other, hf_id(2), HF_ACCESS_EXCLUSIVE));
    ASSERT_OK(hf_unlock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    ck_assert(session_can_lock(other, hf_id(1), HF_ACCESS_EXCLUSIVE));
    ASSERT_OK(hf_commit(holder));
    ASSERT_STATUS(hf_commit(holder), HF_STATE);
}

/* An unrelated failure comes first, so that a stale message cannot pass. */
#define ASSERT_INVALID(call, word)                                             \
    do {                                                                       \
        ASSERT_STATUS(hf_unlock(holder, hf_id(99), HF_SHARE, 0), HF_NOT_HELD); \
        ASSERT_STATUS(call, HF_INVALID);                                       \
        ASSERT_CONTAINS(hf_errmsg(holder), word);                              \
    } while (0)

TEST(every_status_has_its_own_description)
{
    for (int a = HF_OK; a <= HF_LAPSED + 1; a++) {
        ck_assert_str_ne(hf_strerror((hf_status)a), "");
        for (int b = HF_OK; b < a; b++)
            ck_assert_str_ne(hf_strerror((hf_status)a), hf_strerror((hf_status)b));
    }
    ck_assert_ptr_nonnull(hf_strerror((hf_status)-1));
}

TEST(there_is_a_message_before_any_failure)
{
    ck_assert_ptr_nonnull(hf_errmsg(NULL));
    DAEMON_START("max_locks=1000");
    ck_assert_ptr_nonnull(hf_errmsg(session_open("new")));
}

TEST(a_null_session_is_refused)
{
    hf_key key = hf_id(1);
    size_t count;
    int fd;

    ASSERT_STATUS(hf_lock(NULL, key, HF_SHARE, 0, 0), HF_INVALID);
    ASSERT_CONTAINS(hf_errmsg(NULL), "NULL");
    ASSERT_STATUS(hf_unlock(NULL, key, HF_SHARE, 0), HF_INVALID);
    ASSERT_STATUS(hf_lock_many(NULL, &key, 1, HF_SHARE, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_unlock_all(NULL), HF_INVALID);
    ASSERT_STATUS(hf_check(NULL), HF_INVALID);
    ASSERT_STATUS(hf_keep_fd(NULL, &fd), HF_INVALID);
    ASSERT_STATUS(hf_blockers(NULL, 1, NULL, 0, &count), HF_INVALID);
    ASSERT_STATUS(hf_finish(NULL), HF_INVALID);
    ASSERT_STATUS(hf_mark_consistent(NULL, key), HF_INVALID);
    ASSERT_STATUS(hf_mark_abandoned(NULL, key), HF_INVALID);
    ASSERT_STATUS(hf_begin(NULL), HF_INVALID);
    ASSERT_STATUS(hf_commit(NULL), HF_INVALID);
    ASSERT_STATUS(hf_abort(NULL), HF_INVALID);
    ASSERT_STATUS(hf_owner_switch(NULL, NULL), HF_INVALID);
    ASSERT_STATUS(hf_extend_lock(NULL, key, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_extend_unlock(NULL, key), HF_INVALID);
    ck_assert_uint_eq(hf_extend_waiters(NULL, key), 0);
    ck_assert_uint_eq(hf_session_id(NULL), 0);
    ck_assert_int_eq(hf_fd(NULL), -1);
    ck_assert_ptr_null(hf_owner_current(NULL));
    ck_assert(!hf_holds(NULL, key, HF_SHARE));
    hf_cancel(NULL);
    hf_cancel_clear(NULL);
    hf_disconnect(NULL);
}

TEST(a_null_owner_is_refused)
{
    const hf_resource_kind *kind = journal_kind(NULL, HF_AFTER_LOCKS, 0);
    hf_owner *owner = NULL;

    ASSERT_STATUS(hf_owner_create(NULL, "child", &owner), HF_INVALID);
    ck_assert_ptr_null(owner);
    ASSERT_STATUS(hf_owner_end(NULL, true), HF_INVALID);
    ASSERT_STATUS(hf_reserve(NULL), HF_INVALID);
    ASSERT_STATUS(hf_remember(NULL, kind, 1), HF_INVALID);
    ASSERT_STATUS(hf_forget(NULL, kind, 1), HF_INVALID);
}

TEST(other_null_pointers_are_refused)
{
    size_t count;

    hold_one_lock();
    hf_owner *owner = hf_owner_current(holder);
    ASSERT_STATUS(hf_connect(NULL, "label", NULL), HF_INVALID);
    ASSERT_CONTAINS(hf_errmsg(NULL), "NULL");
    ASSERT_INVALID(hf_keep_fd(holder, NULL), "NULL");
    ASSERT_INVALID(hf_lock_many(holder, NULL, 1, HF_SHARE, 0, 0), "NULL");
    ASSERT_INVALID(hf_blockers(holder, hf_session_id(other), NULL, 1, &count), "NULL");
    ASSERT_INVALID(hf_blockers(holder, hf_session_id(other), NULL, 0, NULL), "NULL");
    ASSERT_INVALID(hf_owner_create(owner, "child", NULL), "NULL");
    ASSERT_INVALID(hf_owner_switch(holder, NULL), "owner");
    ASSERT_INVALID(hf_remember(owner, NULL, 1), "kind");
    ASSERT_INVALID(hf_forget(owner, NULL, 1), "kind");
    assert_nothing_changed();
}

TEST(bad_modes_are_refused)
{
    static const int modes[] = {0, 9, -1, 32 + HF_EXCLUSIVE, 256 + HF_EXCLUSIVE, INT32_MIN};

    hold_one_lock();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        for (uint64_t id = 1; id <= 2; id++) {
            hf_mode mode = (hf_mode)modes[i];
            hf_key key = hf_id(id);

            ASSERT_INVALID(hf_lock(holder, key, mode, 0, 0), "mode");
            ASSERT_INVALID(hf_unlock(holder, key, mode, 0), "mode");
            ASSERT_INVALID(hf_lock_many(holder, &key, 1, mode, 0, 0), "mode");
            ck_assert(!hf_holds(holder, key, mode));
        }
    }
    assert_nothing_changed();
}

TEST(flags_that_a_call_does_not_know_are_refused)
{
    hold_one_lock();
    for (unsigned flag = 1; flag != 0; flag <<= 1) {
        for (uint64_t id = 1; id <= 2; id++) {
            hf_key key = hf_id(id);

            if (flag > HF_ROBUST)
                ASSERT_INVALID(hf_lock(holder, key, HF_EXCLUSIVE, flag, 0), "flag");
            if (flag != HF_SESSION)
                ASSERT_INVALID(hf_unlock(holder, key, HF_EXCLUSIVE, flag), "flag");
            if (flag != HF_SESSION && flag != HF_INTERRUPTIBLE)
                ASSERT_INVALID(hf_lock_many(holder, &key, 1, HF_EXCLUSIVE, flag, 0), "flag");
            if (flag != HF_INTERRUPTIBLE)
                ASSERT_INVALID(hf_extend_lock(holder, key, flag, 0), "flag");
        }
    }
    assert_nothing_changed();
}

TEST(negative_timeouts_are_refused)
{
    hold_one_lock();
    for (uint64_t id = 1; id <= 2; id++) {
        hf_key key = hf_id(id);

        ASSERT_INVALID(hf_lock(holder, key, HF_EXCLUSIVE, 0, -1), "timeout");
        ASSERT_INVALID(hf_lock(holder, key, HF_EXCLUSIVE, HF_ASYNC, INT64_MIN), "timeout");
        ASSERT_INVALID(hf_lock_many(holder, &key, 1, HF_EXCLUSIVE, 0, -1), "timeout");
        ASSERT_INVALID(hf_extend_lock(holder, key, 0, -1), "timeout");
    }
    assert_nothing_changed();
}

static void assert_key_is_refused(hf_key key, const char *word)
{
    const hf_key keys[] = {hf_id(2), key};

    ASSERT_INVALID(hf_lock(holder, key, HF_SHARE, 0, 0), word);
    ASSERT_INVALID(hf_unlock(holder, key, HF_SHARE, 0), word);
    ASSERT_INVALID(hf_lock_many(holder, keys, 2, HF_SHARE, 0, 0), word);
    ASSERT_INVALID(hf_mark_consistent(holder, key), word);
    ASSERT_INVALID(hf_mark_abandoned(holder, key), word);
    ASSERT_INVALID(hf_extend_lock(holder, key, 0, 0), word);
    ASSERT_INVALID(hf_extend_unlock(holder, key), word);
    ck_assert(!hf_holds(holder, key, HF_SHARE));
    ck_assert_uint_eq(hf_extend_waiters(holder, key), 0);
}

TEST(bad_names_are_refused_when_used)
{
    char *long_name = memset(scratch_alloc(NAME_BYTES_MAX + 2), 'x', NAME_BYTES_MAX + 1);

    hold_one_lock();
    assert_key_is_refused(hf_name(NULL), "name");
    assert_key_is_refused(hf_name(""), "name");
    assert_key_is_refused(hf_name(long_name), "4096");
    assert_key_is_refused(hf_bytes(NULL, 1), "name");
    assert_key_is_refused(hf_bytes("x", 0), "name");
    assert_key_is_refused(hf_bytes(long_name, NAME_BYTES_MAX + 1), "4096");
    for (unsigned bit = 13; bit < 64; bit++)
        assert_key_is_refused(hf_bytes("x", ((size_t)1 << bit) + 1), "4096");
    assert_nothing_changed();
}

TEST(keys_that_no_call_made_are_refused)
{
    hold_one_lock();
    assert_key_is_refused((hf_key){{0, 0}}, "key");
    assert_key_is_refused((hf_key){{UINT64_MAX, UINT64_MAX}}, "key");
    assert_nothing_changed();
}

TEST(bad_resource_kinds_are_refused)
{
    const hf_resource_kind kinds[] = {
        {"no callback", NULL, NULL, HF_AFTER_LOCKS, 0, 0},
        {"no phase", journal_release, NULL, (hf_phase)0, 0, 0},
        {"unknown phase", journal_release, NULL, (hf_phase)3, 0, 0},
        {"unknown flag", journal_release, NULL, HF_AFTER_LOCKS, 0, 1},
    };

    hold_one_lock();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ASSERT_INVALID(hf_remember(hf_owner_current(holder), &kinds[i], 1), "kind");
    assert_nothing_changed();
}

TEST_LOOP(a_conflict_names_the_key_and_its_holder, 2)
{
    DAEMON_START("max_locks=1000");
    struct actor *backup = actor_start("nightly-backup");
    hf_session *s = session_open("asker");
    char name[] = "accounts/42";

    ASSERT_OK(actor_lock(backup, hf_name("accounts/42"), HF_EXCLUSIVE, 0));
    ASSERT_STATUS(hf_lock(s, hf_name(name), HF_SHARE, 0, _i), _i ? HF_TIMEOUT : HF_BUSY);
    /* The key's bytes were only borrowed for the call. */
    memset(name, 'x', sizeof(name) - 1);
    const char *message = hf_errmsg(s);
    ASSERT_CONTAINS(message, "accounts/42");
    ASSERT_CONTAINS(message, "nightly-backup");
    ASSERT_CONTAINS(message, scratch_printf("pid %d", backup->pid));
    ck_assert_ptr_nonnull(strcasestr(message, "exclusive"));
}

TEST(a_timeout_names_the_first_waiter_and_its_own_place)
{
    DAEMON_START("max_locks=1000");
    struct actor *second = actor_start("queued-second");
    struct actor *first = actor_start("queued-first");
    hf_session *s = session_open("asker");

    ASSERT_OK(hf_lock(session_open("reader"), hf_id(7), HF_SHARE, 0, 0));
    actor_queue(first, hf_id(7), HF_ACCESS_EXCLUSIVE);
    actor_queue(second, hf_id(7), HF_EXCLUSIVE);
    ASSERT_STATUS(hf_lock(s, hf_id(7), HF_SHARE, 0, 1), HF_TIMEOUT);
    ASSERT_CONTAINS(hf_errmsg(s), "queued-first");
    ASSERT_CONTAINS(hf_errmsg(s), "ahead in the queue");
    ASSERT_CONTAINS(hf_errmsg(s), "number 3 in the queue");
}

TEST(a_long_name_does_not_crowd_the_holder_out_of_a_message)
{
    char *name = memset(scratch_alloc(NAME_BYTES_MAX + 1), 'n', NAME_BYTES_MAX);

    hold_one_lock();
    ASSERT_OK(hf_lock(holder, hf_name(name), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(other, hf_name(name), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(other), scratch_printf("%.200s", name));
    ASSERT_CONTAINS(hf_errmsg(other), "holder");
}

TEST(a_message_has_no_control_characters_from_names_or_labels)
{
    char *worst = memset(scratch_alloc(NAME_BYTES_MAX), '\033', NAME_BYTES_MAX);
    const hf_key keys[] = {hf_bytes("a\n\033[2J\0%s%n\xff", 12), hf_bytes(worst, NAME_BYTES_MAX)};

    hold_one_lock();
    hf_session *s = session_open("label\r\033[2J%n");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        ASSERT_OK(hf_lock(s, keys[i], HF_EXCLUSIVE, 0, 0));
        ASSERT_STATUS(hf_lock(other, keys[i], HF_SHARE, 0, 0), HF_BUSY);
        ASSERT_CONTAINS(hf_errmsg(other), "label");
        ck_assert_ptr_null(strpbrk(hf_errmsg(other), "\n\r\033\xff"));
    }
}

TEST(each_session_has_its_own_message)
{
    hold_one_lock();
    ASSERT_STATUS(hf_lock(other, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    const char *message = hf_errmsg(other);
    ASSERT_STATUS(hf_lock(holder, hf_id(1), HF_SHARE, 0, -1), HF_INVALID);
    ASSERT_CONTAINS(hf_errmsg(holder), "timeout");
    ASSERT_CONTAINS(message, scratch_printf("pid %d", getpid()));
}

TEST(asking_for_the_message_keeps_errno)
{
    hold_one_lock();
    ASSERT_STATUS(hf_lock(other, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    errno = EDOM;
    hf_errmsg(other);
    int after = errno;
    ck_assert_int_eq(after, EDOM);
}

TEST(a_later_success_does_not_change_the_message)
{
    hold_one_lock();
    ASSERT_OK(hf_lock(holder, hf_id(2), HF_SHARE, 0, 0));
    ASSERT_STATUS(hf_lock(other, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_OK(hf_lock(other, hf_id(2), HF_SHARE, 0, 0));
    ASSERT_CONTAINS(hf_errmsg(other), "\"holder\"");
}
