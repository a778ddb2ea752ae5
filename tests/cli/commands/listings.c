/* holdfast locks, sessions and status. */
#include "tests/cli/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(an_idle_daemon_has_empty_listings)
{
    DAEMON_START();
    ck_assert_str_eq(EXPECT(0, "locks", "--json")->out, "[]\n");
    ck_assert_str_eq(EXPECT(0, "sessions", "--json")->out, "[]\n");
    ck_assert_str_eq(EXPECT(0, "blockers", "--json")->out, "[]\n");
    ck_assert_str_eq(EXPECT(0, "deadlocks", "--json")->out, "[]\n");
    ck_assert_uint_eq(occurrences(EXPECT(0, "locks")->out, "\n"), 1);
    ck_assert_str_eq(text_at(JSON("status"), "horizon_holder"), "null");
}

TEST(locks_give_pid_label_mode_age_and_queue_order)
{
    static const char *const modes[] = {"exclusive", "share", "exclusive", "share"};
    static const char *const positions[] = {"null", "1", "2", "3"};
    struct actor *actors[4];

    DAEMON_START();
    /* They connect in the reverse of the order in which they queue. */
    for (int i = 3; i >= 0; i--)
        actors[i] = actor_start(scratch_printf("worker %d", i));
    ASSERT_OK(actor_lock(actors[0], hf_name("k"), HF_EXCLUSIVE, 0));
    for (size_t i = 1; i < 4; i++)
        actor_queue(actors[i], hf_name("k"), i % 2 ? HF_SHARE : HF_EXCLUSIVE);
    json_object *locks = JSON("locks");
    ck_assert_uint_eq(length_of(locks), 4);
    for (size_t i = 0; i < 4; i++) {
        json_object *lock = item_of(locks, i);

        ck_assert_str_eq(text_at(lock, "kind"), "name");
        ck_assert_str_eq(text_at(lock, "key"), "k");
        ck_assert_str_eq(text_at(lock, "mode"), modes[i]);
        ck_assert_str_eq(text_at(lock, "granted"), i == 0 ? "true" : "false");
        ck_assert_str_eq(text_at(lock, "position"), positions[i]);
        ck_assert_str_eq(text_at(lock, "label"), scratch_printf("worker %zu", i));
        ck_assert_uint_eq(number_at(lock, "session"), actors[i]->id);
        ck_assert_int_eq(number_at(lock, "pid"), actors[i]->pid);
        REQUIRE(json_object_get_double(value_at(lock, "age_seconds")) < TEST_TIMEOUT_S);
    }
    WAIT_UNTIL(json_object_get_double(value_at(JSON("locks"), "1/age_seconds")) >= 0.02);
    WAIT_UNTIL(number_at(JSON("locks"), "0/age_seconds") >= 1);
    ck_assert_uint_eq(length_of(JSON("locks", "--waiting")), 3);
    ck_assert_uint_eq(number_at(JSON("locks", "--session", decimal(actors[2]->id)), "0/position"),
                      2);
    ASSERT_CONTAINS(EXPECT(0, "locks")->out, "worker 2  exclusive  waiting #2");
}

TEST(every_kind_of_key_is_listed_and_can_be_picked_out)
{
    const struct {
        hf_key key;
        const char *kind, *text;
    } keys[] = {
        {hf_name("1/2"), "name", "1/2"},
        {hf_name("1/20"), "name", "1/20"},
        {hf_id(UINT64_MAX), "id", "18446744073709551615"},
        {hf_id_in(1, 2), "id", "1/2"},
        {hf_relation(1, 2), "relation", "1/2"},
        {hf_page(1, 2, 3), "page", "1/2/3"},
        {hf_tuple(1, 2, 3, 4), "tuple", "1/2/3/4"},
    };

    DAEMON_START();
    hf_session *s = session_open("all");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ASSERT_OK(hf_lock(s, keys[i].key, HF_ROW_SHARE, 0, 0));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_object *locks = JSON("locks", "--kind", keys[i].kind, "--key", keys[i].text);

        ck_assert_uint_eq(length_of(locks), 1);
        ck_assert_str_eq(text_at(locks, "0/kind"), keys[i].kind);
        ck_assert_str_eq(text_at(locks, "0/key"), keys[i].text);
    }
    ck_assert_uint_eq(length_of(JSON("locks", "--key", "1/2")), 3);
    ck_assert_uint_eq(length_of(JSON("locks", "--prefix", "1/2/")), 2);
    ck_assert_uint_eq(length_of(JSON("locks", "--prefix", "")), COUNT_OF(keys));
    ck_assert_uint_eq(length_of(JSON("locks", "--session", "999999")), 0);
    ASSERT_OK(hf_extend_lock(s, hf_relation(1, 2), 0, 0));
    ck_assert_str_eq(text_at(JSON("locks", "--kind", "extension"), "0/granted"), "true");
}

TEST(a_released_fast_path_lock_is_not_listed)
{
    DAEMON_START();
    hf_session *s = session_open("reader");

    for (int round = 0; round < 2; round++) {
        ASSERT_OK(hf_lock(s, hf_relation(1, 1), HF_ACCESS_SHARE, 0, 0));
        ck_assert_str_eq(text_at(JSON("locks"), "0/granted"), "true");
        ck_assert_uint_eq(number_at(JSON("status"), "locks"), 1);
        ASSERT_OK(hf_unlock(s, hf_relation(1, 1), HF_ACCESS_SHARE, 0));
        ck_assert_uint_eq(length_of(JSON("locks")), 0);
        ck_assert_uint_eq(number_at(JSON("status"), "locks"), 0);
        ck_assert_uint_eq(number_at(JSON("sessions"), "0/locks"), 0);
    }
    ck_assert_uint_ge(number_at(JSON("status"), "counters/fast_path_grants"), 1);
}

enum {
    MANY = 40000 /* several pages, and two batches of a table */
};

static void lock_many(void)
{
    hf_session *s = session_open("a label of a length that fills pages");

    for (uint64_t id = 0; id < MANY; id++)
        ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
}

TEST(a_listing_of_many_pages_has_each_lock_once)
{
    bool *seen = scratch_alloc(MANY);

    DAEMON_START();
    lock_many();
    json_object *locks = JSON("locks");
    ck_assert_uint_eq(length_of(locks), MANY);
    for (size_t i = 0; i < MANY; i++) {
        uint64_t id = strtoull(text_at(item_of(locks, i), "key"), NULL, 10);

        REQUIRE(id < MANY && !seen[id]);
        seen[id] = true;
    }
    ck_assert_uint_eq(occurrences(EXPECT(0, "locks")->out, "\n"), MANY + 1);
    ck_assert_uint_eq(number_at(JSON("status"), "locks"), MANY);
    ck_assert_uint_ge(number_at(JSON("status"), "reserved_locks"), MANY - 64);
}

/* While its reader pauses, the tool has no connection open: even a restart goes unnoticed. */
TEST(a_paused_reader_costs_the_daemon_nothing)
{
    struct daemon *daemon = DAEMON_START();
    const char *fifo = scratch_path("fifo");

    lock_many();
    REQUIRE(mkfifo(fifo, 0600) == 0);
    struct pollfd pipe = {open(fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC), POLLIN, 0};
    struct program *listing =
        program_start(ARGS("sh", "-c", "exec holdfast locks --json >\"$0\"", fifo));
    WAIT_UNTIL(poll(&pipe, 1, 0) == 1);
    daemon_kill(daemon);
    daemon_launch(daemon);
    ck_assert_uint_eq(occurrences(RUN("cat", fifo)->out, "\"granted\""), MANY);
    ck_assert_int_eq(program_finish(listing)->status, 0);
}

TEST(sessions_show_who_is_connected_and_what_they_do)
{
    DAEMON_START();
    struct actor *holder = actor_start("holder"), *waiter = actor_start("waiter");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_lock(holder, hf_id(2), HF_SHARE, 0));
    actor_queue(waiter, hf_id(1), HF_SHARE);
    json_object *sessions = JSON("sessions"), *row = row_of(sessions, holder->id);
    ck_assert_str_eq(text_at(row, "label"), "holder");
    ck_assert_str_eq(text_at(row, "state"), "running");
    ck_assert_str_eq(text_at(row, "wait_seconds"), "null");
    ck_assert_int_eq(number_at(row, "pid"), holder->pid);
    ck_assert_uint_eq(number_at(row, "uid"), geteuid());
    ck_assert_uint_eq(number_at(row, "locks"), 2);
    row = row_of(sessions, waiter->id);
    ck_assert_str_eq(text_at(row, "state"), "waiting");
    ck_assert_uint_eq(number_at(row, "locks"), 0);
    ck_assert_uint_eq(number_at(JSON("status"), "waiting"), 1);
    ck_assert_uint_eq(number_at(JSON("status"), "sessions"), length_of(sessions));
    ASSERT_CONTAINS(EXPECT(0, "sessions")->out, "  holder\n");
    actor_finish(holder);
    ck_assert_uint_eq(length_of(JSON("sessions")), length_of(sessions) - 1);
}

TEST(status_shows_who_holds_the_horizon_back)
{
    hf_snapshot *snapshot = NULL;
    hf_xid xid = 0;

    DAEMON_START("max_sessions=10", "max_locks=1000");
    hf_session *reader = session_open("old reader"), *writer = session_open("writer");
    ASSERT_OK(hf_snapshot_take(reader, &snapshot));
    for (int i = 0; i < 5; i++) {
        ASSERT_OK(hf_begin(writer));
        ASSERT_OK(hf_xid_assign(writer, &xid));
        ck_assert_uint_eq(number_at(row_of(JSON("sessions"), hf_session_id(writer)), "xid"), xid);
        ASSERT_OK(hf_commit(writer));
    }
    json_object *status = JSON("status");
    ck_assert_uint_eq(number_at(status, "max_sessions"), 10);
    ck_assert_uint_eq(number_at(status, "max_locks"), 1000);
    ck_assert_uint_eq(number_at(status, "next_xid"), xid + 1);
    ck_assert_uint_eq(number_at(status, "horizon"), hf_snapshot_xmin(snapshot));
    ck_assert_uint_eq(number_at(status, "horizon_holder/session"), hf_session_id(reader));
    ASSERT_CONTAINS(EXPECT(0, "status")->out, "\"old reader\"");
    ASSERT_CONTAINS(EXPECT(0, "metrics")->out, "\nholdfast_horizon_age_xids 5\n");
    hf_snapshot_release(snapshot);
    status = JSON("status");
    ck_assert_uint_eq(number_at(status, "horizon"), xid + 1);
    ck_assert_str_eq(text_at(status, "horizon_holder"), "null");
}
