/* Keys that share a hash or a bucket, and an order of waiters that only the detector makes. */
#include "client/core/key.h"
#include "shm/lock/wait.h"
#include "tests/shm/inside.h"

enum {
    NAME_SIZE = 32,
    CROWD = 300,
};

/*
 * XXH3 multiplies a name's first two words, each mixed with a secret. A first word that cancels its
 * secret, which takes the table's id, makes the second count for nothing.
 */
static hf_key colliding_name(const hf_session *s, uint8_t variant)
{
    uint64_t first = UINT64_C(0xbe4ba423396cfeb8) + s->table.id;
    uint8_t *name = scratch_alloc(NAME_SIZE);

    for (size_t i = 0; i < sizeof first; i++)
        name[i] = (uint8_t)(first >> 8 * i);
    name[sizeof first] = variant;
    return hf_bytes(name, NAME_SIZE);
}

TEST(names_with_an_equal_hash_are_different_keys)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *a = session_open("a"), *b = session_open("b"), *c = session_open("c");
    hf_key one = colliding_name(a, 1), two = colliding_name(a, 2), three = colliding_name(a, 3);

    ck_assert_uint_eq(key_from_name(a, one).key.lo, key_from_name(a, two).key.lo);
    ASSERT_OK(hf_lock(a, one, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(b, two, HF_EXCLUSIVE, 0, 0));
    ck_assert(!hf_holds(a, two, HF_EXCLUSIVE));
    ASSERT_STATUS(hf_unlock(a, two, HF_EXCLUSIVE, 0), HF_NOT_HELD);
    ASSERT_STATUS(hf_lock(a, two, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_OK(hf_lock(a, three, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_mark_abandoned(a, three));
    request_queue(c, two, HF_EXCLUSIVE);
    assert_sound(a);

    ASSERT_OK(hf_unlock(a, one, HF_EXCLUSIVE, 0));
    ASSERT_STATUS(hf_finish(c), HF_PENDING);
    ck_assert(hf_holds(a, three, HF_EXCLUSIVE));
    ASSERT_OK(hf_unlock(b, two, HF_EXCLUSIVE, 0));
    ASSERT_OK(request_result(c));

    session_close(a);
    ASSERT_OK(hf_lock(b, one, HF_EXCLUSIVE, HF_ROBUST, 0));
    ASSERT_STATUS(hf_lock(b, three, HF_EXCLUSIVE, HF_ROBUST, 0), HF_ABANDONED);
}

TEST(many_keys_in_one_bucket_keep_apart)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *a = session_open("a"), *b = session_open("b"), *c = session_open("c");
    hf_key keys[CROWD];
    uint64_t id = 0;

    for (size_t i = 0; i < CROWD; i++) {
        id = id_in_bucket(a, 7, id);
        keys[i] = hf_id(id);
        ASSERT_OK(hf_lock(i % 2 ? a : b, keys[i], HF_EXCLUSIVE, 0, 0));
    }
    request_queue(c, keys[1], HF_SHARE);
    ck_assert_uint_eq(verify_as(a)->records, CROWD + 1);

    /* 7 and CROWD have no common factor, so this takes lists from all over the chain. */
    for (size_t n = 0, i = 0; n < CROWD; n++, i = (i + 7) % CROWD) {
        hf_session *holder = i % 2 ? a : b, *other = i % 2 ? b : a;

        REQUIRE(!session_can_lock(other, keys[i], HF_SHARE));
        if (i == 1)
            ASSERT_STATUS(hf_finish(c), HF_PENDING);
        ASSERT_OK(hf_unlock(holder, keys[i], HF_EXCLUSIVE, 0));
        REQUIRE(session_can_lock(other, keys[i], HF_SHARE));
        if (n % 50 == 0)
            assert_sound(a);
    }
    ASSERT_OK(request_result(c));
}

TEST(a_waiter_is_granted_from_behind_one_that_it_blocks)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *blocker = session_open("blocker"), *blocked = session_open("blocked");
    hf_session *third = session_open("third");
    hf_key key = hf_id(1);
    struct wait ahead, behind;

    ASSERT_OK(hf_lock(blocker, key, HF_ROW_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(third, key, HF_ROW_EXCLUSIVE, 0, 0));
    request_queue(blocker, key, HF_SHARE);
    request_queue(blocked, key, HF_SHARE);
    ck_assert(wait_read(&third->table, blocker->agent.index, &ahead));
    ck_assert(wait_read(&third->table, blocked->agent.index, &behind));
    WAIT_UNTIL(wait_move(&third->agent, &behind, &ahead) == WAIT_CHANGED);

    ASSERT_OK(hf_unlock(third, key, HF_ROW_EXCLUSIVE, 0));
    assert_sound(third);
    ASSERT_OK(hf_finish(blocker));
    ASSERT_STATUS(hf_finish(blocked), HF_PENDING);
    ASSERT_OK(hf_unlock(blocker, key, HF_ROW_EXCLUSIVE, 0));
    ASSERT_OK(request_result(blocked));
}
