/* Which keys are the same key. */
#include "tests/client/common.h"

/* Each key conflicts with itself and with no other. */
static void assert_distinct(const hf_key *keys, size_t count)
{
    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");

    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(hf_lock(a, keys[i], HF_ACCESS_EXCLUSIVE, 0, 0));
        for (size_t j = 0; j < count; j++)
            if (session_can_lock(b, keys[j], HF_ACCESS_SHARE) != (i != j) ||
                hf_holds(a, keys[j], HF_ACCESS_EXCLUSIVE) != (i == j))
                FAIL("keys %zu and %zu", i, j);
        ASSERT_OK(hf_unlock(a, keys[i], HF_ACCESS_EXCLUSIVE, 0));
    }
}

TEST(keys_of_different_kinds_never_conflict)
{
    static const uint64_t zero = 0;
    const hf_key keys[] = {
        hf_id(0),
        hf_relation(0, 0),
        hf_page(0, 0, 0),
        hf_tuple(0, 0, 0, 0),
        hf_bytes(&zero, 8),
        hf_id_in(UINT32_MAX, UINT64_MAX),
        hf_relation(UINT32_MAX, UINT32_MAX),
        hf_page(UINT32_MAX, UINT32_MAX, UINT32_MAX),
        hf_tuple(UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT16_MAX),
    };

    assert_distinct(keys, COUNT_OF(keys));
}

TEST(every_bit_of_every_field_counts)
{
    hf_key keys[400];
    size_t count = 0;

    for (unsigned bit = 0; bit < 32; bit++) {
        uint32_t one = UINT32_C(1) << bit;

        keys[count++] = hf_id(one);
        keys[count++] = hf_id((uint64_t)one << 32);
        keys[count++] = hf_id_in(one, 0);
        keys[count++] = hf_relation(one, 0);
        keys[count++] = hf_relation(0, one);
        keys[count++] = hf_page(one, 0, 0);
        keys[count++] = hf_page(0, one, 0);
        keys[count++] = hf_page(0, 0, one);
        keys[count++] = hf_tuple(one, 0, 0, 0);
        keys[count++] = hf_tuple(0, one, 0, 0);
        keys[count++] = hf_tuple(0, 0, one, 0);
        if (bit < 16)
            keys[count++] = hf_tuple(0, 0, 0, (uint16_t)one);
    }
    assert_distinct(keys, count);
}

TEST(names_are_compared_exactly)
{
    const hf_key keys[] = {
        hf_name("a"),      hf_name("A"),        hf_name("a "),        hf_name("a/"),
        hf_name("./a"),    hf_bytes("a\0", 2),  hf_bytes("a\0b", 3),  hf_bytes("a\0c", 3),
        hf_bytes("\0", 1), hf_name("\xc3\xa9"), hf_name("e\xcc\x81"), hf_name("\xfe"),
        hf_name("\xff"),
    };

    assert_distinct(keys, COUNT_OF(keys));
}

TEST(a_name_of_every_length_is_a_key_of_its_own)
{
    char *mine = memset(scratch_alloc(NAME_BYTES_MAX), 'x', NAME_BYTES_MAX);
    char *yours = memset(scratch_alloc(NAME_BYTES_MAX), 'x', NAME_BYTES_MAX);

    DAEMON_START();
    hf_session *a = session_open("a"), *b = session_open("b");
    for (size_t length = 1; length <= NAME_BYTES_MAX; length++) {
        REQUIRE(session_can_lock(b, hf_bytes(yours, length), HF_SHARE));
        ASSERT_OK(hf_lock(a, hf_bytes(mine, length), HF_EXCLUSIVE, 0, 0));
        REQUIRE(!session_can_lock(b, hf_bytes(yours, length), HF_SHARE));
        yours[length - 1] = 'y';
        REQUIRE(session_can_lock(b, hf_bytes(yours, length), HF_SHARE));
        yours[length - 1] = 'x';
    }
}

TEST(every_byte_of_the_longest_name_counts)
{
    char *name = memset(scratch_alloc(NAME_BYTES_MAX + 1), 'x', NAME_BYTES_MAX);

    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");
    ASSERT_OK(hf_lock(a, hf_name(name), HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < NAME_BYTES_MAX; i++) {
        name[i] = 'y';
        REQUIRE(session_can_lock(b, hf_name(name), HF_SHARE));
        REQUIRE(!hf_holds(a, hf_name(name), HF_EXCLUSIVE));
        name[i] = 'x';
    }
    ck_assert(!session_can_lock(b, hf_name(name), HF_SHARE));
}

TEST(two_spellings_make_one_key)
{
    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");

    ASSERT_OK(hf_lock(s, hf_id(5), HF_SHARE, 0, 0));
    ASSERT_OK(hf_unlock(s, hf_id_in(0, 5), HF_SHARE, 0));
    ASSERT_OK(hf_lock(s, hf_name("job"), HF_SHARE, 0, 0));
    ASSERT_OK(hf_unlock(s, hf_bytes("jobs", 3), HF_SHARE, 0));
}

TEST(locking_copies_the_name)
{
    char name[] = "first";

    DAEMON_START("max_locks=1000");
    hf_session *a = session_open("a"), *b = session_open("b");
    ASSERT_OK(hf_lock(a, hf_name(name), HF_EXCLUSIVE, 0, 0));
    memcpy(name, "other", sizeof(name));
    ck_assert(!hf_holds(a, hf_name(name), HF_EXCLUSIVE));
    ASSERT_STATUS(hf_unlock(a, hf_name(name), HF_EXCLUSIVE, 0), HF_NOT_HELD);
    ck_assert(session_can_lock(b, hf_name(name), HF_SHARE));
    ck_assert(!session_can_lock(b, hf_name("first"), HF_SHARE));
    ASSERT_OK(hf_unlock(a, hf_name("first"), HF_EXCLUSIVE, 0));
}

TEST_LOOP(every_kind_of_key_has_the_whole_conflict_table, 2)
{
    static const char *const conflicts[] = {"8",     "78",     "5678",    "45678",
                                            "34678", "345678", "2345678", "12345678"};

    daemon_start_either_path(_i);
    hf_session *a = session_open("a"), *b = session_open("b");
    for (int kind = 0; kind < KEY_KINDS; kind++) {
        hf_key key = key_of_kind(kind, 1);

        for (hf_mode held = HF_ACCESS_SHARE; held <= HF_ACCESS_EXCLUSIVE; held++) {
            for (hf_mode asked = HF_ACCESS_SHARE; asked <= HF_ACCESS_EXCLUSIVE; asked++) {
                ASSERT_OK(hf_lock(a, key, held, 0, 0));
                if (session_can_lock(b, key, asked) !=
                    !strchr(conflicts[held - 1], '0' + (int)asked))
                    FAIL("kind %d, mode %d held, mode %d asked for", kind, held, asked);
                REQUIRE(session_can_lock(a, key, asked));
                ASSERT_OK(hf_unlock(a, key, held, 0));
            }
        }
    }
}
