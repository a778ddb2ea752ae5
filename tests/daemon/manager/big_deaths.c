/* Others are served while the daemon reaps sessions with very many locks. */
#include "shm/core/slot.h"
#include "shm/lock/bucket.h"
#include "tests/shm/inside.h"

#undef SMALL_TABLE /* each of the two headers has its own */
#include "tests/daemon/fixture.h"

enum {
    BIG = 150000,
    BIG_COUNT = 3,
    SMALL = 1000, /* the most that the manual calls small */
    SMALL_SPACE = 9,
};

/* value is the space of the keys, and timeout_ms their number. */
static hf_status lock_many(hf_session *s, struct call *call)
{
    for (int64_t id = 0; id < call->timeout_ms; id++)
        ASSERT_OK(
            hf_lock(s, hf_id_in((uint32_t)call->value, (uint64_t)id), HF_EXCLUSIVE, HF_ROBUST, 0));
    return HF_OK;
}

static struct actor *start_robust_holder(uint32_t space, int64_t count)
{
    struct actor *actor = actor_start("holder");

    actor_send(actor, lock_many, (struct call){.value = space, .timeout_ms = count});
    ASSERT_OK(actor_result(actor));
    return actor;
}

/* The mark store's records are used lowest first, so they tell in which order keys were released.
 */
static uint32_t marks_before_last_of(const struct table *table, uint32_t space)
{
    uint32_t first = table->record_pool.first_kept * CHUNK_RECORDS;
    uint32_t found = 0;

    for (uint32_t n = 0; table_record(table, first + n) != NULL; n++)
        if (table->records[first + n].key_hi == key_make(KEY_ID, 0, space).hi)
            found = n;
    return found;
}

/* The small one dies first or last, and with a stuck bucket or without. */
TEST_LOOP(big_deaths_hold_up_neither_a_small_one_nor_a_connect, 4)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000000");
    hf_session *s = session_open("observer");
    struct actor *dying[BIG_COUNT + 1];
    bool is_stuck = _i & 2;
    uint32_t small_slot;
    struct latch latch;
    int socket;

    for (uint32_t i = 0; i < BIG_COUNT; i++)
        dying[i] = start_robust_holder(i + 1, BIG);
    dying[BIG_COUNT] = start_robust_holder(SMALL_SPACE, is_stuck ? 1 : SMALL);
    small_slot = slot_find(&s->table, dying[BIG_COUNT]->id);
    if (is_stuck) {
        uint64_t id = 0;

        while (bucket_of(s, hf_id_in(1, id)) == bucket_of(s, hf_id_in(SMALL_SPACE, 0)))
            id++;
        REQUIRE(bucket_enter_by(&latch, &s->agent, bucket_of(s, hf_id_in(1, id)), NO_DEADLINE));
    }
    child_stop(daemon->pid);
    for (size_t i = 0; i <= BIG_COUNT; i++)
        child_kill(dying[_i & 1 ? i : BIG_COUNT - i]->pid);
    socket = raw_connect(daemon);
    raw_send(socket, raw_hello(), "newcomer");
    child_continue(daemon->pid);

    /* A newcomer gets the lowest free slot, and those of the big ones are lower. */
    ck_assert_uint_eq(raw_result(socket)->head.value, small_slot);
    if (is_stuck) {
        WAIT_UNTIL(s->table.header->marks > BIG * 2);
        bucket_leave(&latch);
    }
    for (size_t i = 0; i < BIG_COUNT; i++)
        WAIT_UNTIL(slot_find(&s->table, dying[i]->id) == 0);
    ck_assert_uint_eq(s->table.header->marks, BIG_COUNT * BIG + (is_stuck ? 1 : SMALL));
    ck_assert_uint_lt(marks_before_last_of(&s->table, SMALL_SPACE), BIG / 10);
}

TEST(a_connect_to_a_table_full_of_dying_sessions_waits_for_a_slot)
{
    struct daemon *daemon = DAEMON_START("max_sessions=2", "max_locks=1000000");
    struct actor *dying[] = {start_robust_holder(1, BIG), start_robust_holder(2, BIG)};
    int sockets[COUNT_OF(dying)];

    child_stop(daemon->pid);
    for (size_t i = 0; i < COUNT_OF(dying); i++) {
        child_kill(dying[i]->pid);
        sockets[i] = raw_connect(daemon);
        raw_send(sockets[i], raw_hello(), "newcomer");
    }
    child_continue(daemon->pid);
    for (size_t i = 0; i < COUNT_OF(dying); i++)
        ck_assert_uint_eq(raw_result(sockets[i])->head.status, MESSAGE_OK);
}
