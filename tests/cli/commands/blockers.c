/* holdfast blockers, graph and deadlocks. */
#include "tests/cli/tool.h"

#include <inttypes.h>
#include <stdlib.h>

static void queue(hf_session *s, hf_key key, hf_mode mode)
{
    ASSERT_STATUS(hf_lock(s, key, mode, HF_ASYNC, HF_FOREVER), HF_PENDING);
}

static hf_session *holding(const char *label, hf_key key, hf_mode mode)
{
    hf_session *s = session_open(label);

    ASSERT_OK(hf_lock(s, key, mode, 0, 0));
    return s;
}

static const char *arrow(hf_session *from, hf_session *to, const char *rest)
{
    return scratch_printf("s%" PRIu64 " -> s%" PRIu64 "%s", hf_session_id(from), hf_session_id(to),
                          rest);
}

TEST(the_tree_begins_with_the_root_that_holds_up_most)
{
    static const char *const labels[] = {"major", "writer", "reader", "tail", "minor", "lone"};
    static const uint64_t depths[] = {0, 1, 2, 3, 0, 1};

    DAEMON_START();
    holding("minor", hf_id(9), HF_EXCLUSIVE);
    holding("bystander", hf_id(1), HF_ACCESS_SHARE);
    queue(session_open("lone"), hf_id(9), HF_SHARE);
    hf_session *major = holding("major", hf_id(1), HF_SHARE), *writer = session_open("writer");
    hf_session *reader = holding("reader", hf_name("b"), HF_EXCLUSIVE);
    queue(writer, hf_id(1), HF_EXCLUSIVE);
    queue(reader, hf_id(1), HF_SHARE);
    queue(session_open("tail"), hf_name("b"), HF_SHARE);

    json_object *tree = JSON("blockers");
    ck_assert_uint_eq(length_of(tree), COUNT_OF(labels));
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        ck_assert_str_eq(text_at(item_of(tree, i), "label"), labels[i]);
        ck_assert_uint_eq(number_at(item_of(tree, i), "depth"), depths[i]);
    }
    ck_assert_str_eq(text_at(tree, "0/wait"), "null");
    ck_assert_uint_eq(number_at(tree, "2/wait/holder_count"), 0);
    ck_assert_uint_eq(number_at(tree, "2/wait/behind"), hf_session_id(writer));
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out,
                    "\"major\") blocks 1, and has held share on id 1 for ");
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out, "for exclusive on id 1 (#1)\n    session");
    const char *graph = EXPECT(0, "graph")->out;
    ASSERT_CONTAINS(graph, arrow(writer, major, ";"));
    ASSERT_CONTAINS(graph, arrow(reader, writer, " [style=dashed];"));
    ck_assert_uint_eq(occurrences(graph, "->"), 4);
}

enum {
    CROWD = 14, /* few enough for blocked_by to be whole */
    KEYS = 3,
};

static void compare_with_the_library(hf_session *sessions[CROWD])
{
    hf_session *observer = session_open("observer");
    json_object *tree = JSON("blockers");
    uint64_t blocking[CROWD] = {0};
    bool listed[CROWD] = {0};
    size_t listed_count = 0;

    for (size_t i = 0; i < CROWD; i++) {
        uint64_t id = hf_session_id(sessions[i]), ids[CROWD];
        size_t count = 0;

        ASSERT_OK(hf_blockers(observer, id, ids, CROWD, &count));
        if (count == 0)
            continue;
        json_object *wait = value_at(row_of(tree, id), "wait");
        const char *list = scratch_printf(",%s", text_at(wait, "blocked_by") + 1);
        ck_assert_uint_eq(number_at(wait, "blocker_count"), count);
        ck_assert_uint_eq(length_of(value_at(wait, "blocked_by")), count);
        listed[i] = true;
        for (size_t j = 0; j < count; j++) {
            size_t blocker = ids[j] - hf_session_id(sessions[0]);

            REQUIRE(strstr(list, scratch_printf(",%" PRIu64 ",", ids[j])) ||
                    strstr(list, scratch_printf(",%" PRIu64 "]", ids[j])));
            REQUIRE(blocker < CROWD && hf_session_id(sessions[blocker]) == ids[j]);
            blocking[blocker]++;
            listed[blocker] = true;
        }
    }
    for (size_t i = 0; i < CROWD; i++) {
        listed_count += listed[i];
        if (listed[i])
            ck_assert_uint_eq(number_at(row_of(tree, hf_session_id(sessions[i])), "blocking"),
                              blocking[i]);
    }
    ck_assert_uint_eq(length_of(tree), listed_count);
    ck_assert_uint_gt(listed_count, 0);
}

static void queue_at_random(hf_session *sessions[CROWD], unsigned *seed)
{
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < CROWD; i++) {
            hf_key key = hf_id((uint64_t)rand_r(seed) % KEYS);
            hf_mode mode = (hf_mode)(1 + rand_r(seed) % (round < 2 ? 5 : 8));
            hf_status status = round < 2 ? hf_lock(sessions[i], key, mode, 0, 0)
                                         : hf_lock(sessions[i], key, mode, HF_ASYNC, HF_FOREVER);

            REQUIRE(status == HF_OK || status == HF_BUSY || status == HF_PENDING ||
                    status == HF_DEADLOCK);
        }
    }
}

/* The detector is held off, so cycles stay and must show too. */
TEST_LOOP(random_queues_agree_with_hf_blockers, 12)
{
    unsigned seed = (unsigned)_i;
    hf_session *sessions[CROWD];

    DAEMON_START("deadlock_timeout=10min", "log_lock_waits=off");
    for (size_t i = 0; i < CROWD; i++)
        sessions[i] = session_open("s");
    queue_at_random(sessions, &seed);
    compare_with_the_library(sessions);
}

TEST_LOOP(random_families_agree_with_hf_blockers, 12)
{
    unsigned seed = (unsigned)_i;
    hf_session *sessions[CROWD];

    DAEMON_START("deadlock_timeout=10min", "log_lock_waits=off");
    sessions[0] = session_open("s");
    for (size_t i = 1; i < CROWD; i++) {
        hf_session *parent = sessions[(size_t)rand_r(&seed) % i];

        sessions[i] = child_session(parent, "s", rand_r(&seed) % 4 == 0 ? HF_DETACHED : 0);
    }
    queue_at_random(sessions, &seed);
    compare_with_the_library(sessions);
}

TEST_LOOP(random_semaphores_agree_with_hf_blockers, 12)
{
    unsigned seed = (unsigned)_i;
    hf_session *sessions[CROWD];

    DAEMON_START("deadlock_timeout=10min", "log_lock_waits=off");
    for (size_t i = 0; i < CROWD; i++)
        sessions[i] = session_open("s");
    for (size_t turn = 0; turn < 2 * CROWD; turn++) {
        hf_key key = hf_id((uint64_t)rand_r(&seed) % 2);
        uint32_t limit = 2 + (uint32_t)rand_r(&seed) % 8, count = 1 + (uint32_t)rand_r(&seed) % 2;
        bool waits = turn >= CROWD;
        hf_status status = hf_sem_acquire(sessions[turn % CROWD], key, limit, count, NULL,
                                          waits ? HF_ASYNC : 0, waits ? HF_FOREVER : 0);

        REQUIRE(status == HF_OK || status == HF_BUSY || status == HF_PENDING ||
                status == HF_DEADLOCK);
    }
    compare_with_the_library(sessions);
}

TEST(a_root_blocker_is_shown_with_the_oldest_hold_that_blocks)
{
    DAEMON_START();
    hf_session *root = holding("root", hf_name("idle"), HF_EXCLUSIVE);

    ASSERT_OK(hf_lock(root, hf_name("old"), HF_SHARE, 0, 0));
    WAIT_UNTIL(number_at(JSON("locks", "--key", "old"), "0/age_seconds") >= 1);
    for (uint64_t id = 0; id < 4; id++) {
        ASSERT_OK(hf_lock(root, hf_id(id), HF_EXCLUSIVE, 0, 0));
        queue(session_open("waiter"), hf_id(id), HF_SHARE);
    }
    ck_assert_str_eq(text_at(JSON("blockers"), "0/hold/kind"), "id");
    queue(session_open("waiter"), hf_name("old"), HF_EXCLUSIVE);

    json_object *tree = JSON("blockers");
    ck_assert_str_eq(text_at(tree, "0/hold/key"), "old");
    ck_assert_str_eq(text_at(tree, "0/hold/mode"), "share");
    ck_assert_uint_ge(number_at(tree, "0/hold/age_seconds"), 1);
    ck_assert_str_eq(text_at(tree, "1/hold"), "null");
}

TEST(output_is_linear_in_a_crowd_and_in_a_chain)
{
    const size_t count = 60;

    DAEMON_START();
    for (size_t i = 0; i < count; i++)
        holding("reader", hf_name("hot"), HF_SHARE);
    for (size_t i = 0; i < count; i++)
        queue(session_open("writer"), hf_name("hot"), HF_EXCLUSIVE);
    holding("head", hf_id(0), HF_EXCLUSIVE);
    for (size_t i = 1; i < count; i++)
        queue(holding("link", hf_id(i), HF_EXCLUSIVE), hf_id(i - 1), HF_EXCLUSIVE);

    json_object *tree = JSON("blockers"), *last = value_at(item_of(tree, count), "wait");
    ck_assert_uint_eq(length_of(tree), 3 * count);
    ck_assert_uint_eq(number_at(tree, "0/blocking"), count);
    ck_assert_uint_eq(number_at(last, "position"), count);
    ck_assert_uint_eq(number_at(last, "holder_count"), count);
    ck_assert_uint_eq(number_at(last, "blocker_count"), 2 * count - 1);
    ck_assert_uint_eq(length_of(value_at(last, "blocked_by")), 16);
    ck_assert_uint_eq(occurrences(EXPECT(0, "graph")->out, "->"), 16 * count + 2 * (count - 1));
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out, scratch_printf("\n%32s[depth 59] session", ""));
}

static hf_status extend(hf_session *s, struct call *call)
{
    return hf_extend_lock(s, call->key, 0, HF_FOREVER);
}

static hf_status await_xid(hf_session *s, struct call *call)
{
    return hf_xid_wait(s, call->value, 0, HF_FOREVER);
}

TEST(waits_for_an_extension_slot_and_for_a_transaction_are_shown)
{
    hf_xid xid = 0;

    DAEMON_START();
    struct actor *extender = actor_start("extender"), *follower = actor_start("follower");
    hf_session *s = session_open("busy");
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    ASSERT_OK(hf_extend_lock(s, hf_relation(1, 1), 0, 0));
    actor_send(extender, extend, (struct call){.key = hf_relation(1, 1)});
    actor_send(follower, await_xid, (struct call){.value = xid});
    WAIT_UNTIL(number_at(JSON("status"), "waiting") == 2);

    json_object *tree = JSON("blockers");
    ck_assert_uint_eq(number_at(tree, "0/session"), hf_session_id(s));
    ck_assert_uint_eq(number_at(tree, "0/blocking"), 2);
    ck_assert_str_eq(text_at(row_of(tree, extender->id), "wait/kind"), "extension");
    ck_assert_str_eq(text_at(row_of(tree, follower->id), "wait/kind"), "xid");
    ck_assert_str_eq(text_at(row_of(tree, follower->id), "wait/key"), decimal(xid));
    ck_assert_uint_eq(length_of(JSON("locks", "--waiting")), 2);
    EXPECT(0, "cancel", decimal(extender->id));
    ASSERT_STATUS(actor_result(extender), HF_CANCELED);
}

TEST(a_deadlock_is_spelled_out)
{
    const char *long_name = scratch_printf("\n%0300d", 0);

    DAEMON_START();
    hf_session *first = holding("first", hf_name(long_name), HF_SHARE);
    hf_session *second = holding("second", hf_relation(1, 2), HF_ACCESS_EXCLUSIVE);
    queue(first, hf_relation(1, 2), HF_ROW_SHARE);
    ASSERT_STATUS(hf_lock(second, hf_name(long_name), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
    WAIT_UNTIL(length_of(JSON("deadlocks")) == 1);

    json_object *deadlock = item_of(JSON("deadlocks"), 0);
    ck_assert_uint_eq(number_at(deadlock, "victim"), hf_session_id(second));
    ck_assert_uint_eq(number_at(deadlock, "length"), 2);
    ck_assert_uint_eq(strlen(text_at(deadlock, "time")), strlen("2000-01-01T00:00:00.000Z"));
    ck_assert_str_eq(text_at(deadlock, "cycle/0/key"), scratch_printf("%.256s", long_name));
    ck_assert_str_eq(text_at(deadlock, "cycle/0/key_truncated"), "true");
    ck_assert_str_eq(text_at(deadlock, "cycle/0/mode"), "exclusive");
    ck_assert_str_eq(text_at(deadlock, "cycle/0/holder/mode"), "share");
    ck_assert_str_eq(text_at(deadlock, "cycle/1/holder/label"), "second");
    const char *text = EXPECT(0, "deadlocks")->out;
    ASSERT_CONTAINS(text, "waited for row_share on relation 1/2, held in access_exclusive by");
    ck_assert_uint_eq(occurrences(text, "\n"), 3);
    ck_assert_uint_eq(number_at(JSON("status"), "counters/deadlocks"), 1);
}

TEST(a_skipped_waiter_is_listed_but_blocks_nobody)
{
    DAEMON_START("claim_timeout=10ms");
    hf_session *s = session_open("holder");
    struct actor *stopped = actor_start("stopped"), *next = actor_start("next");
    struct actor *last = actor_start("last");

    ASSERT_OK(hf_lock(s, hf_name("k"), HF_EXCLUSIVE, 0, 0));
    actor_queue(stopped, hf_name("k"), HF_EXCLUSIVE);
    child_stop(stopped->pid);
    actor_queue(next, hf_name("k"), HF_EXCLUSIVE);
    ASSERT_OK(hf_unlock_all(s));
    ASSERT_OK(actor_result(next));
    actor_queue(last, hf_name("k"), HF_EXCLUSIVE);

    ck_assert_str_eq(text_at(row_of(JSON("locks"), stopped->id), "skipped"), "true");
    ck_assert_str_eq(text_at(row_of(JSON("locks"), last->id), "skipped"), "false");
    ASSERT_CONTAINS(EXPECT(0, "locks")->out, "skipped #1");
    json_object *rows = JSON("blockers");
    ck_assert_uint_eq(number_at(row_of(rows, stopped->id), "blocking"), 0);
    ck_assert_uint_eq(number_at(row_of(rows, last->id), "wait/blocker_count"), 1);
    ck_assert_str_eq(text_at(row_of(rows, last->id), "wait/behind"), "null");
    child_continue(stopped->pid);
}
