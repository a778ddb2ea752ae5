/* Resources of the user's own kinds: remembering, forgetting and the order of release. */
#include "tests/client/common.h"

#include <limits.h>
#include <stdlib.h>

static hf_session *s, *other;
static hf_owner *owner;
static struct journal journal;

static void begin_a_transaction(void)
{
    DAEMON_START("max_locks=1000");
    s = session_open("s");
    other = session_open("other");
    ASSERT_OK(hf_begin(s));
    owner = hf_owner_current(s);
}

static void remember(hf_owner *by, hf_phase phase, int priority, uint64_t value)
{
    ASSERT_OK(hf_remember(by, journal_kind(&journal, phase, priority), value));
}

TEST_LOOP(what_is_left_is_released_once_and_told_the_outcome, 2)
{
    const hf_resource_kind *kind = journal_kind(&journal, HF_BEFORE_LOCKS, 0);

    begin_a_transaction();
    for (int i = 0; i < 3; i++)
        ASSERT_OK(hf_remember(owner, kind, 0));
    ASSERT_OK(hf_remember(owner, kind, UINT64_MAX));
    ASSERT_OK(hf_forget(owner, kind, 0));
    ASSERT_OK(hf_forget(owner, kind, UINT64_MAX));
    ASSERT_STATUS(hf_forget(owner, kind, UINT64_MAX), HF_NOT_HELD);
    ASSERT_CONTAINS(hf_errmsg(s), kind->name);
    ck_assert_str_eq(journal_take(&journal), "");
    ASSERT_OK(_i ? hf_commit(s) : hf_abort(s));
    ck_assert_str_eq(journal_take(&journal), "0 0");
    ck_assert(journal.commits[0] == _i && journal.commits[1] == _i);

    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_forget(hf_owner_current(s), kind, 0), HF_NOT_HELD);
    session_close(s);
    ck_assert_str_eq(journal_take(&journal), "");
}

TEST(a_resource_is_known_by_its_owner_and_the_address_of_its_kind)
{
    const hf_resource_kind *kind = journal_kind(&journal, HF_AFTER_LOCKS, 0);
    const hf_resource_kind twin = *kind;

    begin_a_transaction();
    ASSERT_OK(hf_reserve(owner));
    ASSERT_OK(hf_remember(owner, kind, 1));
    ASSERT_STATUS(hf_forget(owner, &twin, 1), HF_NOT_HELD);
    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_forget(hf_owner_current(s), kind, 1), HF_NOT_HELD);
    ASSERT_OK(hf_forget(owner, kind, 1));
}

TEST(an_inner_commit_releases_resources_although_it_keeps_locks)
{
    begin_a_transaction();
    remember(owner, HF_AFTER_LOCKS, 0, 1);
    ASSERT_OK(hf_begin(s));
    remember(hf_owner_current(s), HF_AFTER_LOCKS, 0, 2);
    ASSERT_OK(hf_commit(s));
    ck_assert_str_eq(journal_take(&journal), "2");
}

TEST(each_phase_covers_the_subtree_children_first_then_by_priority)
{
    hf_owner *child, *grandchild;

    begin_a_transaction();
    ASSERT_OK(hf_owner_create(owner, "child", &child));
    ASSERT_OK(hf_owner_create(child, "grandchild", &grandchild));
    remember(owner, HF_AFTER_LOCKS, INT_MIN, 9);
    remember(owner, HF_BEFORE_LOCKS, 0, 5);
    remember(owner, HF_BEFORE_LOCKS, INT_MAX, 6);
    remember(owner, HF_BEFORE_LOCKS, INT_MIN, 4);
    remember(child, HF_BEFORE_LOCKS, -1, 2);
    remember(child, HF_AFTER_LOCKS, 0, 8);
    remember(child, HF_BEFORE_LOCKS, 1, 3);
    remember(grandchild, HF_AFTER_LOCKS, 100, 7);
    remember(grandchild, HF_BEFORE_LOCKS, 100, 1);
    ASSERT_OK(hf_abort(s));
    ck_assert_str_eq(journal_take(&journal), "1 2 3 4 5 6 7 8 9");
}

static void assert_ascending(uint64_t value, bool commit, void *arg)
{
    uint64_t *next = arg;

    (void)commit;
    REQUIRE(value == *next / 2);
    ++*next;
}

TEST(priorities_order_any_number_of_kinds)
{
    const uint64_t count = 50000;
    hf_resource_kind *kinds = scratch_alloc(count * sizeof(*kinds));
    uint64_t next = 0;

    begin_a_transaction();
    for (uint64_t i = 0; i < 2 * count; i++) {
        uint64_t rank = i * 7919 % count;

        kinds[i % count] =
            (hf_resource_kind){"ranked", assert_ascending, &next, HF_AFTER_LOCKS, (int)rank, 0};
        ASSERT_OK(hf_remember(owner, &kinds[i % count], rank));
    }
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_eq(next, 2 * count);
}

/* Journals how many of the ids 1 and 2 another session can lock. */
static void count_free_locks(uint64_t value, bool commit, void *arg)
{
    value =
        session_can_lock(other, hf_id(1), HF_SHARE) + session_can_lock(other, hf_id(2), HF_SHARE);
    journal_release(value, commit, arg);
}

TEST(the_subtrees_locks_go_between_the_phases)
{
    const hf_resource_kind before = {"before", count_free_locks, &journal, HF_BEFORE_LOCKS, 0, 0};
    const hf_resource_kind after = {"after", count_free_locks, &journal, HF_AFTER_LOCKS, 0, 0};
    hf_owner *owners[2];

    begin_a_transaction();
    owners[0] = owner;
    ASSERT_OK(hf_owner_create(owner, "child", &owners[1]));
    for (uint64_t i = 0; i < 2; i++) {
        ASSERT_OK(hf_owner_switch(s, owners[i]));
        ASSERT_OK(hf_lock(s, hf_id(1 + i), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_remember(owners[i], &after, 0));
        ASSERT_OK(hf_remember(owners[i], &before, 0));
    }
    ASSERT_OK(hf_commit(s));
    ck_assert_str_eq(journal_take(&journal), "0 0 2 2");
}

static void call_back_in(uint64_t value, bool commit, void *arg)
{
    const hf_resource_kind *kind = journal_kind(&journal, HF_AFTER_LOCKS, 0);
    hf_owner *outsider = (hf_owner *)(uintptr_t)value, *child;
    hf_key key = hf_id(1);

    ASSERT_STATUS(hf_lock(s, key, HF_SHARE, HF_SESSION, 0), HF_STATE);
    ASSERT_CONTAINS(hf_errmsg(s), "callback");
    ASSERT_STATUS(hf_unlock(s, key, HF_SHARE, HF_SESSION), HF_STATE);
    ASSERT_STATUS(hf_lock_many(s, &key, 1, HF_SHARE, 0, 0), HF_STATE);
    ASSERT_STATUS(hf_unlock_all(s), HF_STATE);
    ASSERT_STATUS(hf_mark_abandoned(s, key), HF_STATE);
    ASSERT_STATUS(hf_extend_lock(s, key, 0, 0), HF_STATE);
    ASSERT_STATUS(hf_extend_unlock(s, key), HF_STATE);
    ASSERT_STATUS(hf_begin(s), HF_STATE);
    ASSERT_STATUS(hf_commit(s), HF_STATE);
    ASSERT_STATUS(hf_abort(s), HF_STATE);
    ASSERT_STATUS(hf_owner_create(outsider, "child", &child), HF_STATE);
    ASSERT_STATUS(hf_owner_switch(s, outsider), HF_STATE);
    ASSERT_STATUS(hf_owner_end(outsider, true), HF_STATE);
    ASSERT_STATUS(hf_reserve(outsider), HF_STATE);
    ASSERT_STATUS(hf_remember(outsider, kind, 1), HF_STATE);
    ASSERT_STATUS(hf_forget(outsider, kind, 1), HF_STATE);
    journal_release(1, commit, arg);
}

TEST_LOOP(a_callback_cannot_use_its_own_session, 4)
{
    const hf_resource_kind kind = {
        "meddler", call_back_in, &journal, _i & 1 ? HF_AFTER_LOCKS : HF_BEFORE_LOCKS, 0, 0};
    hf_owner *outsider;

    begin_a_transaction();
    ASSERT_OK(hf_lock(s, hf_id(1), HF_SHARE, HF_SESSION, 0));
    ASSERT_OK(hf_owner_create(owner, "outsider", &outsider));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_remember(hf_owner_current(s), &kind, (uintptr_t)outsider));
    if (_i & 2) {
        session_close(s);
    } else {
        ASSERT_OK(hf_commit(s));
        ASSERT_OK(hf_unlock(s, hf_id(1), HF_SHARE, HF_SESSION));
    }
    ck_assert_str_eq(journal_take(&journal), "1");
}

struct totals {
    uint64_t count, sum;
};

static void add_up(uint64_t value, bool commit, void *arg)
{
    struct totals *totals = arg;

    (void)commit;
    totals->count++;
    totals->sum += value;
}

/* Values that are all equal, page-aligned, or differ only in their top bits. */
TEST_LOOP(a_million_resources_are_forgotten_in_any_order, 3)
{
    static const uint64_t strides[] = {0, 4096, UINT64_C(1) << 44};
    struct totals released = {0}, left = {0};
    const hf_resource_kind kind = {"pin", add_up, &released, HF_BEFORE_LOCKS, 0, 0};

    begin_a_transaction();
    for (uint64_t i = 0; i < MILLION; i++)
        ASSERT_OK(hf_remember(owner, &kind, i * strides[_i]));
    /* A linear search for each would not end in time. */
    for (uint64_t i = 0; i < MILLION; i++) {
        uint64_t value = i * 7919 % MILLION * strides[_i];

        if (i % 2)
            ASSERT_OK(hf_forget(owner, &kind, value));
        else
            add_up(value, true, &left);
    }
    ASSERT_STATUS(hf_forget(owner, &kind, 1), HF_NOT_HELD);
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_eq(released.count, left.count);
    ck_assert_uint_eq(released.sum, left.sum);
}

static void count_down(uint64_t value, bool commit, void *arg)
{
    (void)commit;
    ((int *)arg)[value]--;
}

TEST(random_remembering_and_forgetting_agrees_with_plain_counts)
{
    enum {
        VALUES = 300
    };
    static int counts[2][VALUES];
    static const hf_resource_kind kinds[] = {
        {"early", count_down, counts[0], HF_BEFORE_LOCKS, 0, 0},
        {"late", count_down, counts[1], HF_AFTER_LOCKS, 0, 0},
    };
    unsigned short random[3] = {1, 2, 3};

    begin_a_transaction();
    for (long round = 1; round <= VALUES; round++) {
        ASSERT_OK(hf_begin(s));
        owner = hf_owner_current(s);
        /* The set grows, shrinks and grows again. */
        for (long step = 0; step < 9 * round; step++) {
            long kind = nrand48(random) % 2, value = nrand48(random) % round;
            int *count = &counts[kind][value];

            if (nrand48(random) % 8 < (step / (3 * round) == 1 ? 1 : 5)) {
                ASSERT_OK(hf_remember(owner, &kinds[kind], (uint64_t)value));
                ++*count;
            } else {
                ASSERT_STATUS(hf_forget(owner, &kinds[kind], (uint64_t)value),
                              *count ? HF_OK : HF_NOT_HELD);
                *count -= *count > 0;
            }
        }
        ASSERT_OK(hf_abort(s));
        for (long value = 0; value < VALUES; value++)
            REQUIRE(counts[0][value] == 0 && counts[1][value] == 0);
    }
}
