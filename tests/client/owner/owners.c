/* Transactions and the tree of owners, as they bear on locks. */
#include "tests/client/common.h"

enum {
    DEPTH = 100000,
    SMALL_STACK_BYTES = 256 * 1024,
};

static hf_session *s, *other;
static hf_owner *root;

static void open_sessions(void)
{
    DAEMON_START("max_locks=400000");
    s = session_open("s");
    other = session_open("other");
    root = hf_owner_current(s);
}

static bool is_free(uint64_t id)
{
    return session_can_lock(other, hf_id(id), HF_EXCLUSIVE);
}

static void take(uint64_t id)
{
    ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
}

static hf_owner *enter_child_of(hf_owner *parent)
{
    hf_owner *child;

    ASSERT_OK(hf_owner_create(parent, "child", &child));
    ASSERT_OK(hf_owner_switch(s, child));
    return child;
}

static hf_owner *begin(void)
{
    ASSERT_OK(hf_begin(s));
    return hf_owner_current(s);
}

TEST(there_is_nothing_to_end_outside_a_transaction)
{
    open_sessions();
    take(1);
    enter_child_of(root);
    ASSERT_STATUS(hf_commit(s), HF_STATE);
    ASSERT_CONTAINS(hf_errmsg(s), "transaction");
    ASSERT_STATUS(hf_abort(s), HF_STATE);
    ck_assert(!is_free(1));
}

TEST(an_inner_commit_adds_its_counts_to_the_parents)
{
    open_sessions();
    begin();
    take(1);
    begin();
    take(1);
    take(1);
    take(2);
    ASSERT_OK(hf_commit(s));
    for (int i = 0; i < 3; i++) {
        ck_assert(!is_free(1));
        ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    }
    ck_assert(is_free(1) && !is_free(2));
    ASSERT_OK(hf_commit(s));
    ck_assert(is_free(2));
    ck_assert_ptr_eq(hf_owner_current(s), root);
}

TEST(an_inner_abort_releases_only_what_it_took)
{
    open_sessions();
    hf_owner *outer = begin();
    take(1);
    begin();
    take(1);
    take(2);
    ASSERT_OK(hf_abort(s));
    ck_assert(!is_free(1) && is_free(2));
    ck_assert_ptr_eq(hf_owner_current(s), outer);
    ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    ck_assert(is_free(1));
}

TEST(creating_an_owner_does_not_switch_to_it)
{
    hf_owner *named, *nameless;

    open_sessions();
    ASSERT_OK(hf_owner_create(root, "cursor", &named));
    ASSERT_OK(hf_owner_create(named, NULL, &nameless));
    ck_assert_ptr_eq(hf_owner_current(s), root);
    take(1);
    ASSERT_OK(hf_owner_end(named, false));
    ck_assert(!is_free(1));
}

TEST_LOOP(an_owner_passes_locks_up_only_on_commit_and_not_to_the_session, 4)
{
    bool commit = _i & 1, under_session = _i & 2;

    open_sessions();
    hf_owner *parent = under_session ? root : enter_child_of(root);
    hf_owner *owner = enter_child_of(parent);
    take(1);
    enter_child_of(enter_child_of(owner));
    take(2);
    ASSERT_OK(hf_owner_end(owner, commit));
    ck_assert_ptr_eq(hf_owner_current(s), parent);
    for (uint64_t id = 1; id <= 2; id++) {
        bool passed = commit && !under_session;

        ck_assert(is_free(id) == !passed);
        ASSERT_STATUS(hf_unlock(s, hf_id(id), HF_EXCLUSIVE, 0), passed ? HF_OK : HF_NOT_HELD);
        ck_assert(is_free(id));
    }
}

TEST(siblings_count_one_lock_apart)
{
    hf_owner *siblings[50];

    open_sessions();
    for (size_t i = 0; i < COUNT_OF(siblings); i++) {
        siblings[i] = enter_child_of(root);
        ASSERT_STATUS(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0), HF_NOT_HELD);
        take(1);
    }
    for (size_t i = 0; i < COUNT_OF(siblings); i++) {
        hf_owner *owner = siblings[i * 7 % COUNT_OF(siblings)];

        ck_assert(!is_free(1) && hf_holds(s, hf_id(1), HF_EXCLUSIVE));
        ASSERT_OK(hf_owner_switch(s, owner));
        ASSERT_OK(i % 2 ? hf_owner_end(owner, true) : hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
    }
    ck_assert(is_free(1));
}

TEST(only_created_owners_can_be_ended_directly)
{
    open_sessions();
    hf_owner *transaction = begin();
    take(1);
    for (int i = 0; i < 2; i++) {
        hf_status status = hf_owner_end(i ? root : transaction, false);

        ck_assert(status == HF_INVALID || status == HF_STATE);
    }
    ck_assert(!is_free(1));
    ASSERT_OK(hf_commit(s));
}

TEST(another_sessions_owner_cannot_be_switched_to)
{
    open_sessions();
    ASSERT_STATUS(hf_owner_switch(s, hf_owner_current(other)), HF_INVALID);
    ck_assert_ptr_eq(hf_owner_current(s), root);
}

TEST(a_transaction_is_no_child_of_the_owner_that_was_current)
{
    open_sessions();
    hf_owner *cursor = enter_child_of(root);
    begin();
    take(1);
    ASSERT_OK(hf_commit(s));
    ck_assert(is_free(1));
    ck_assert_ptr_eq(hf_owner_current(s), cursor);

    hf_owner *outer = begin();
    ASSERT_OK(hf_owner_switch(s, cursor));
    begin();
    take(2);
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(hf_owner_end(cursor, false));
    ASSERT_OK(hf_owner_switch(s, outer));
    ASSERT_OK(hf_unlock(s, hf_id(2), HF_EXCLUSIVE, 0));
}

TEST_LOOP(a_transaction_ends_with_its_children_whichever_owner_is_current, 2)
{
    open_sessions();
    hf_owner *outsider = enter_child_of(root);
    ASSERT_OK(hf_owner_switch(s, root));
    enter_child_of(begin());
    take(1);
    ASSERT_OK(hf_owner_switch(s, outsider));
    take(2);
    ASSERT_OK(_i ? hf_commit(s) : hf_abort(s));
    ck_assert(is_free(1) && !is_free(2));
    ck_assert_ptr_eq(hf_owner_current(s), root);
}

TEST(transactions_go_back_to_the_nearest_ancestor_of_an_ended_owner)
{
    open_sessions();
    hf_owner *survivor = enter_child_of(root);
    hf_owner *ended = enter_child_of(survivor);
    hf_owner *grandchild = enter_child_of(ended);
    begin();
    ASSERT_OK(hf_owner_switch(s, grandchild));
    hf_owner *inner = begin();
    ASSERT_OK(hf_owner_end(ended, true));
    ck_assert_ptr_eq(hf_owner_current(s), inner);
    /* This may reuse the memory of those that ended. */
    enter_child_of(enter_child_of(root));
    ASSERT_OK(hf_commit(s));
    ck_assert_ptr_eq(hf_owner_current(s), survivor);
    ASSERT_OK(hf_owner_switch(s, root));
    ASSERT_OK(hf_abort(s));
    ck_assert_ptr_eq(hf_owner_current(s), survivor);
}

static void *nest_deeply(void *argument)
{
    int ending = *(const int *)argument;
    hf_owner *top = ending < 3 ? begin() : enter_child_of(root);

    for (uint64_t depth = 1; depth <= DEPTH; depth++) {
        if (ending < 3)
            begin();
        else
            enter_child_of(hf_owner_current(s));
        take(0);
        take(depth);
    }
    for (uint64_t depth = DEPTH; ending < 2 && depth > 0; depth--) {
        REQUIRE(!is_free(depth));
        ASSERT_OK(ending == 0 ? hf_abort(s) : hf_commit(s));
        REQUIRE(is_free(depth) == (ending == 0));
    }
    if (ending == 2)
        session_close(s);
    else
        ASSERT_OK(ending < 2 ? hf_commit(s) : hf_owner_end(top, ending == 3));
    return NULL;
}

/*
 * Transactions that are aborted, committed or cut off by a disconnect, and owners that are
 * committed or aborted. The stack is too small for recursion, and quadratic work would time out.
 */
TEST_LOOP(nesting_goes_a_hundred_thousand_deep, 5)
{
    pthread_attr_t attributes;
    pthread_t thread;

    open_sessions();
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES) == 0);
    REQUIRE(pthread_create(&thread, &attributes, nest_deeply, &_i) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
    for (uint64_t id = 0; id <= DEPTH; id++)
        REQUIRE(is_free(id));
}

TEST(nesting_stops_at_a_million)
{
    hf_owner *owner;

    open_sessions();
    for (int depth = 1; depth <= MILLION; depth++)
        begin();
    take(1);
    ASSERT_STATUS(hf_begin(s), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(s), "1000000");
    ASSERT_STATUS(hf_owner_create(hf_owner_current(s), "too deep", &owner), HF_FULL);
    ck_assert(!is_free(1));
    ASSERT_OK(hf_abort(s));
    ck_assert(is_free(1));
}
