/* Real cycles among real processes: who is the victim, and what everyone is told. */
#include "tests/support/harness.h"

#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct pair {
    struct actor *first, *second;
};

/* Each holds its own key, and the first waits for the second's. */
static struct pair half_a_cycle(hf_key firsts, hf_key seconds)
{
    struct pair pair = {actor_start("first"), actor_start("second")};

    ASSERT_OK(actor_lock(pair.first, firsts, HF_SHARE, 0));
    ASSERT_OK(actor_lock(pair.second, seconds, HF_EXCLUSIVE, 0));
    actor_queue(pair.first, seconds, HF_ROW_SHARE);
    return pair;
}

static void assert_second_loses(struct pair pair)
{
    ASSERT_STATUS(actor_result(pair.second), HF_DEADLOCK);
    ck_assert(!actor_has_result(pair.first));
    ASSERT_OK(actor_do(pair.second, hf_unlock_all));
    ASSERT_OK(actor_result(pair.first));
}

static size_t listed_deadlocks(void)
{
    struct json_object *list = json_tokener_parse(TOOL("deadlocks", "--json")->out);

    REQUIRE(json_object_is_type(list, json_type_array));

    size_t count = json_object_array_length(list);

    json_object_put(list);
    return count;
}

/* Once a later deadlock has been resolved, the detector has scanned every earlier wait. */
static void await_a_scan(void)
{
    static uint64_t keys;
    hf_key firsts = hf_id_in(99, keys++);
    struct pair pair = half_a_cycle(firsts, hf_id_in(99, keys++));

    actor_request(pair.second, firsts, HF_EXCLUSIVE, 0, HF_FOREVER);
    assert_second_loses(pair);
}

static const unsigned ring_sizes[] = {2, 12, 300};

TEST_LOOP(a_ring_has_one_victim_and_then_unwinds, COUNT_OF(ring_sizes))
{
    unsigned size = ring_sizes[_i];
    struct actor **ring = scratch_alloc(size * sizeof(struct actor *));

    DAEMON_START();
    for (unsigned i = 0; i < size; i++) {
        ring[i] = actor_start("ring");
        ASSERT_OK(actor_lock(ring[i], hf_id(i), HF_EXCLUSIVE, 0));
    }
    for (unsigned i = 0; i + 1 < size; i++)
        actor_queue(ring[i], hf_id(i + 1), HF_EXCLUSIVE);

    struct actor *closer = ring[size - 1];

    ASSERT_STATUS(actor_lock(closer, hf_id(0), HF_EXCLUSIVE, 0), HF_DEADLOCK);
    ASSERT_CONTAINS(actor_errmsg(closer), scratch_printf("deadlock of %u sessions", size));
    ASSERT_CONTAINS(actor_errmsg(closer),
                    scratch_printf("on id %u, which session %" PRIu64 " holds in exclusive. ",
                                   size - 1, closer->id));
    if (size > 32)
        ASSERT_CONTAINS(actor_errmsg(closer), scratch_printf("; %u more wait in", size - 32));
    await_a_scan();
    for (unsigned i = size - 1; i > 0; i--) {
        REQUIRE(!actor_has_result(ring[i - 1]));
        ASSERT_OK(actor_do(ring[i], hf_unlock_all));
        ASSERT_OK(actor_result(ring[i - 1]));
    }
    WAIT_UNTIL(listed_deadlocks() == 2);
}

TEST(the_victim_the_log_and_the_listing_spell_out_the_cycle)
{
    struct daemon *daemon = DAEMON_START();
    hf_key name = hf_name("or\"ders\n\033[2J");
    struct pair pair = half_a_cycle(name, hf_relation(1, 42));
    const char *cycle = scratch_printf(
        "deadlock of 2 sessions: session %" PRIu64 " (pid %d, \"second\") waits for exclusive on "
        "name \"or\\\"ders\\x0a\\x1b[2J\", which session %" PRIu64 " holds in share; "
        "session %" PRIu64 " (pid %d, \"first\") waits for row_share on relation 1/42, which "
        "session %" PRIu64 " holds in exclusive. Session %" PRIu64 " is the victim",
        pair.second->id, pair.second->pid, pair.first->id, pair.first->id, pair.first->pid,
        pair.second->id, pair.second->id);

    ASSERT_STATUS(actor_lock(pair.second, name, HF_EXCLUSIVE, 0), HF_DEADLOCK);
    ASSERT_CONTAINS(actor_errmsg(pair.second), cycle);
    daemon_await_log(daemon, cycle);

    const char *listing = TOOL("deadlocks")->out;

    ASSERT_CONTAINS(listing, "second");
    ASSERT_CONTAINS(listing, "row_share");
    ASSERT_CONTAINS(listing, "1/42");
    ck_assert_ptr_null(strchr(listing, '\033'));
}

TEST(a_message_with_the_longest_names_keeps_its_ending)
{
    enum {
        SIZE = 20,
        NAME_BYTES = 4096
    };
    char *names = scratch_alloc(NAME_BYTES + SIZE);
    struct actor *ring[SIZE];

    memset(names, 1, NAME_BYTES);
    memset(names + NAME_BYTES, 2, SIZE);
    DAEMON_START();
    for (unsigned i = 0; i < SIZE; i++) {
        ring[i] = actor_start("ring");
        ASSERT_OK(actor_lock(ring[i], hf_bytes(names + i, NAME_BYTES), HF_EXCLUSIVE, 0));
    }
    for (unsigned i = 1; i < SIZE; i++)
        actor_queue(ring[i], hf_bytes(names + i - 1, NAME_BYTES), HF_SHARE);
    ASSERT_STATUS(actor_lock(ring[0], hf_bytes(names + SIZE - 1, NAME_BYTES), HF_SHARE, 0),
                  HF_DEADLOCK);
    ASSERT_CONTAINS(actor_errmsg(ring[0]), "\\x01\"..., which");
    ASSERT_CONTAINS(actor_errmsg(ring[0]), "more wait in turn");
    ASSERT_CONTAINS(actor_errmsg(ring[0]), "before it retries");
}

TEST(two_upgraders_are_found_without_a_scan_and_are_listed)
{
    struct daemon *daemon = DAEMON_START("deadlock_timeout=600s");
    struct pair pair = {actor_start("first"), actor_start("second")};
    hf_key key = hf_name("page");

    ASSERT_OK(actor_lock(pair.first, key, HF_SHARE, 0));
    ASSERT_OK(actor_lock(pair.second, key, HF_SHARE, 0));
    actor_queue(pair.first, key, HF_EXCLUSIVE);
    actor_request(pair.second, key, HF_ACCESS_EXCLUSIVE, 0, HF_FOREVER);
    assert_second_loses(pair);
    daemon_await_log(daemon, scratch_printf("\"second\") waits for access_exclusive on name "
                                            "\"page\", which session %" PRIu64 " holds in share",
                                            pair.first->id));
    ck_assert_uint_eq(listed_deadlocks(), 1);
}

TEST(a_cycle_younger_than_deadlock_timeout_has_no_victim)
{
    DAEMON_START("deadlock_timeout=600s");

    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));

    actor_request(pair.second, hf_id(1), HF_EXCLUSIVE, 0, 100);
    ASSERT_STATUS(actor_result(pair.second), HF_TIMEOUT);
    ck_assert(!actor_has_result(pair.first));
}

TEST(a_cycle_formed_while_the_daemon_was_down_is_resolved_on_its_return)
{
    struct daemon *daemon = DAEMON_START();
    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));

    daemon_kill(daemon);
    actor_queue(pair.second, hf_id(1), HF_EXCLUSIVE);
    daemon_launch(daemon);
    assert_second_loses(pair);
}

TEST(a_cycle_with_a_dead_member_has_no_victim)
{
    struct daemon *daemon = DAEMON_START();
    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));

    daemon_kill(daemon);
    actor_queue(pair.second, hf_id(1), HF_EXCLUSIVE);
    child_kill(pair.first->pid);
    daemon_launch(daemon);
    ASSERT_OK(actor_result(pair.second));
}

TEST(cycles_that_share_their_first_closer_have_one_victim)
{
    struct daemon *daemon = DAEMON_START();
    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));
    struct actor *late = actor_start("late");

    ASSERT_OK(actor_lock(late, hf_id(1), HF_SHARE, 0));
    daemon_kill(daemon);
    actor_queue(pair.second, hf_id(1), HF_EXCLUSIVE);
    actor_queue(late, hf_id(2), HF_ROW_SHARE);
    daemon_launch(daemon);
    assert_second_loses(pair);
    ASSERT_OK(actor_result(late));
}

TEST(a_hundred_cycles_at_once_each_lose_their_closer)
{
    struct daemon *daemon = DAEMON_START();
    struct pair pairs[100];

    for (unsigned i = 0; i < COUNT_OF(pairs); i++)
        pairs[i] = half_a_cycle(hf_id_in(1, i), hf_id_in(2, i));
    daemon_kill(daemon);
    for (unsigned i = 0; i < COUNT_OF(pairs); i++)
        actor_queue(pairs[i].second, hf_id_in(1, i), HF_EXCLUSIVE);
    daemon_launch(daemon);
    for (unsigned i = 0; i < COUNT_OF(pairs); i++)
        assert_second_loses(pairs[i]);
    WAIT_UNTIL(listed_deadlocks() == 64);
}

TEST(a_cycle_through_queue_order_is_reordered_with_no_victim)
{
    DAEMON_START();

    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));
    struct actor *writer = actor_start("writer");

    actor_queue(writer, hf_id(1), HF_EXCLUSIVE);
    ASSERT_OK(actor_lock(pair.second, hf_id(1), HF_SHARE, 0));
    ASSERT_OK(actor_do(pair.second, hf_unlock_all));
    ASSERT_OK(actor_result(pair.first));
    ASSERT_OK(actor_do(pair.first, hf_unlock_all));
    ASSERT_OK(actor_result(writer));
    ck_assert_uint_eq(listed_deadlocks(), 0);
}

TEST(forty_cycles_through_queue_order_at_once_are_each_reordered_once)
{
    struct daemon *daemon = DAEMON_START();
    struct pair pairs[40];

    for (unsigned i = 0; i < COUNT_OF(pairs); i++) {
        pairs[i] = half_a_cycle(hf_id_in(1, i), hf_id_in(2, i));
        actor_queue(actor_start("writer"), hf_id_in(1, i), HF_EXCLUSIVE);
    }
    daemon_kill(daemon);
    for (unsigned i = 0; i < COUNT_OF(pairs); i++)
        actor_queue(pairs[i].second, hf_id_in(1, i), HF_SHARE);
    daemon_launch(daemon);
    for (unsigned i = 0; i < COUNT_OF(pairs); i++)
        ASSERT_OK(actor_result(pairs[i].second));
    WAIT_UNTIL(strstr(TOOL("metrics")->out, "reorderings_total 40\n") != NULL);
    ck_assert_uint_eq(listed_deadlocks(), 0);
}

TEST(a_try_lock_closes_no_cycle)
{
    DAEMON_START();

    struct pair pair = half_a_cycle(hf_id(1), hf_id(2));

    for (unsigned i = 0; i < 200; i++) {
        actor_request(pair.second, hf_id(1), HF_EXCLUSIVE, 0, 0);
        ASSERT_STATUS(actor_result(pair.second), HF_BUSY);
    }
    await_a_scan();
    ck_assert(!actor_has_result(pair.first));
    WAIT_UNTIL(listed_deadlocks() == 1);
}

/* Record locks take this for a cycle, because they see only that two processes wait for each other.
 */
TEST(sessions_of_one_process_are_told_apart)
{
    DAEMON_START();

    hf_session *holds = session_open("holds");
    hf_session *waits = session_open("waits");
    struct actor *other = actor_start("other");

    ASSERT_OK(hf_lock(holds, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(waits, hf_id(3), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(actor_lock(other, hf_id(2), HF_EXCLUSIVE, 0));
    actor_queue(other, hf_id(1), HF_EXCLUSIVE);
    ASSERT_STATUS(hf_lock(waits, hf_id(2), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    await_a_scan();
    ASSERT_STATUS(hf_finish(waits), HF_PENDING);
    ASSERT_OK(hf_unlock_all(holds));
    ASSERT_OK(actor_result(other));
}

/* Empties a pipe that does not block, and says whether it had the text. */
static bool drain_finds(int pipe, const char *part)
{
    static char text[1 << 20];
    ssize_t size = read(pipe, text, sizeof text - 1);

    return size > 0 && memmem(text, (size_t)size, part, strlen(part)) != NULL;
}

TEST(a_log_that_nobody_reads_holds_up_no_deadlock)
{
    static const char filler[PIPE_BUF];
    struct daemon *daemon = daemon_new();
    const char *path = scratch_printf("%s/pipe", scratch_dir());

    REQUIRE(mkfifo(path, 0600) == 0);

    int pipe = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    REQUIRE(pipe >= 0);
    daemon->pid = child_exec(daemon->argv, daemon->log_path, path);
    child_disown(daemon->pid);
    setenv("HOLDFAST_SOCKET", daemon->socket, 1);
    WAIT_UNTIL(daemon_answers(daemon->socket));
    while (write(pipe, filler, sizeof filler) > 0)
        continue;
    await_a_scan();
    await_a_scan();

    drain_finds(pipe, "");
    await_a_scan();
    WAIT_UNTIL(drain_finds(pipe, "were lost, because standard error was not being read\n"));
    daemon_stop(daemon);
    close(pipe);
}
