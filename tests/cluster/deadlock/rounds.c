/* The second round, reordering, and the victim's message, in clusters on paper. */
#include "common/mode.h"
#include "tests/cluster/deadlock/world.h"
#include "tests/support/harness.h"

#include <stdio.h>

/* Session i, on hosts 1 and 2 in turn, holds key i and waits for the next. */
static struct world *ring(int size, const char *prefix)
{
    struct world *world = world_new();
    char name[CLUSTER_NAME_MAX + 1];

    for (int i = 0; i < size; i++) {
        snprintf(name, sizeof name, "%s%d", prefix, i);
        world_hold(world, world_session(world, 1 + i % 2, NOBODY),
                   world_key(world, WORLD_CLUSTER, name), MODE_EXCLUSIVE);
        world_entry(world, i, 1 + i % 2, mode_bit(MODE_EXCLUSIVE));
    }
    for (int i = 0; i < size; i++) {
        world_petition(world, i, (i + 1) % size, MODE_SHARE);
        world_entry(world, (i + 1) % size, 1 + i % 2, mode_bit(MODE_SHARE));
    }
    return world;
}

static void scan(struct world *world, const char *hosts)
{
    for (; *hosts != '\0'; hosts++)
        world_scan(world, *hosts - '0');
}

TEST(the_message_shows_the_cycle)
{
    struct world *world = ring(2, "k\"\n");

    strcpy(world->sessions[0].label, "\033[2J%41");
    scan(world, "121");
    ck_assert_int_eq(world_failures(world), 0);
    scan(world, "2");
    ck_assert_str_eq(
        world->last_text,
        "deadlock of 2 sessions: session 2 (pid 101, \"job\") on host \"b\" waits for share on "
        "cluster \"k\\\"\\x0a0\", which session 1 on host \"a\" holds in exclusive; session 1 (pid "
        "100, \"\\x1b[2J%41\") on host \"a\" waits for share on cluster \"k\\\"\\x0a1\", which "
        "session 2 on host \"b\" holds in exclusive. Session 2 on this host is the victim, and "
        "must "
        "release its locks before it retries");
    scan(world, "1212");
    ck_assert_int_eq(world_failures(world), 1);
    ck_assert_ptr_null(world->hosts[2].published);
    world_free(world);
}

TEST_LOOP(a_long_cycle_is_told_without_its_middle, 2)
{
    char prefix[201] = "k";
    struct world *world;

    if (_i == 1)
        memset(prefix, '\n', sizeof prefix - 1);
    world = ring(40, prefix);
    world_run(world);
    ck_assert_int_eq(world_failures(world), 1);
    ASSERT_CONTAINS(world->last_text, "deadlock of 40 sessions: session 40 ");
    ASSERT_CONTAINS(world->last_text, " more wait in turn; session 39 ");
    ASSERT_CONTAINS(world->last_text, "must release its locks before it retries");
    world_free(world);
}

TEST(a_host_that_does_not_answer_confirms_nothing)
{
    struct world *world = ring(2, "k");

    scan(world, "122222");
    ck_assert_int_eq(world_failures(world), 0);
    world->sessions[0].key = NOBODY; /* it had timed out before session 2 began to wait */
    world_run(world);
    ck_assert_int_eq(world_failures(world), 0);
    world_free(world);
}

TEST(an_answer_confirms_only_the_waits_that_were_asked_about)
{
    struct world *world = ring(2, "k");

    scan(world, "12");
    world->sessions[0].since--; /* another wait for the same key */
    scan(world, "1222");
    ck_assert_int_eq(world_failures(world), 0);
    scan(world, "12");
    ck_assert_int_eq(world->sessions[1].failures, 1);
    world_free(world);
}

TEST_LOOP(a_dead_waiter_makes_no_victim, 2)
{
    struct world *world = ring(2, "k");

    world->sessions[_i].is_dead = true;
    world_run(world);
    ck_assert_int_eq(world_failures(world), 0);
    world_free(world);
}

TEST(an_entry_counts_only_once_the_question_has_come_back)
{
    struct world *world = world_new();
    int key = world_key(world, WORLD_CLUSTER, "k");
    int session = world_session(world, 1, NOBODY);

    world_hold(world, session, key, MODE_SHARE);
    world_entry(world, key, 1, mode_bit(MODE_SHARE));
    world_entry(world, key, 0, mode_bit(MODE_LAST));
    world_petition(world, session, key, MODE_EXCLUSIVE);
    world_entry(world, key, 1, mode_bit(MODE_SHARE) | mode_bit(MODE_EXCLUSIVE));
    for (int i = 0; i < 3; i++) {
        scan(world, "1");
        free(world->hosts[1].published); /* the write has not arrived */
        world->hosts[1].published = NULL;
    }
    ck_assert_int_eq(world_failures(world), 0);
    scan(world, "11");
    ASSERT_CONTAINS(world->last_text, "exclusive on cluster \"k\" behind a request of another "
                                      "program, which session 1 on host \"a\" holds in share");
    world_free(world);
}

TEST(a_cycle_through_the_order_of_a_local_queue_is_reordered)
{
    struct world *world = ring(2, "k");
    int lock = world_key(world, WORLD_LOCK, "local");
    int reader = world_session(world, 1, NOBODY);
    int writer = world_session(world, 1, NOBODY);

    world_hold(world, reader, lock, MODE_SHARE);
    world_petition(world, reader, 1, MODE_SHARE);
    world_wait(world, writer, lock, MODE_EXCLUSIVE);
    world_wait(world, 0, lock, MODE_SHARE);
    scan(world, "21");
    ck_assert_int_eq(world->sessions[0].moves, 1);
    world_run(world);
    ck_assert_int_eq(world_failures(world), 0);
    ck_assert_int_eq(world->sessions[writer].moves, 0);
    world_free(world);
}
