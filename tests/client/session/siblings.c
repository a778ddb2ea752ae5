/* The sessions of one process: what they share, and how each stays a session of its own. */
#include "client/core/session.h"
#include "shm/core/slot.h"
#include "tests/client/common.h"
#include "tests/client/session/spy.h"

#include <grp.h>
#include <unistd.h>

enum {
    CROWD = 600, /* more than a socket's queue has room for, and than are reaped at once */
    NOBODY = 65534,
};

static hf_session *crowd[CROWD];

static void open_crowd(void)
{
    for (size_t i = 0; i < CROWD; i++) {
        ASSERT_OK(hf_connect(NULL, "one of many", &crowd[i]));
        ASSERT_OK(hf_lock(crowd[i], hf_id(i), HF_EXCLUSIVE, 0, 0));
    }
}

static size_t slots_in_use(const hf_session *s)
{
    size_t count = 0;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(&s->table); slot++)
        count += GET(s->table.slots[slot].state) != SLOT_FREE;
    return count;
}

static void restart(struct daemon *daemon)
{
    daemon_kill(daemon);
    daemon_launch(daemon);
}

TEST(further_sessions_take_no_descriptor_even_by_another_path)
{
    const struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *first = session_open("first"), *aliased;
    size_t descriptors = proc_entry_count("fd");

    for (int i = 0; i < 20; i++)
        ck_assert_ptr_eq(session_open("further")->connection, first->connection);
    ASSERT_OK(hf_connect(scratch_printf("%s/./socket", daemon->dir), "aliased", &aliased));
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
    hf_disconnect(aliased);
}

TEST(a_sibling_lives_until_it_disconnects_and_disturbs_no_other)
{
    DAEMON_START("max_locks=1000");
    hf_session *first = session_open("first"), *second = session_open("second");
    hf_session *third = session_open("third");
    uint64_t first_id = hf_session_id(first);

    ASSERT_OK(hf_lock(second, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ck_assert(!liveness_is_dead(&third->agent, first_id));
    session_close(first);
    ck_assert(liveness_is_dead(&third->agent, first_id));
    ck_assert(!liveness_is_dead(&third->agent, hf_session_id(second)));
    WAIT_UNTIL(slots_in_use(third) == 2);
    ck_assert(!session_can_lock(third, hf_id(1), HF_SHARE));
}

static hf_status open_crowd_and_drop_the_first(hf_session *s, struct call *call)
{
    (void)call;
    open_crowd();
    hf_disconnect(s);
    return HF_OK;
}

TEST_LOOP(killing_a_process_ends_all_its_sessions_also_after_a_restart, 2)
{
    struct daemon *daemon = DAEMON_START("max_locks=100000");
    struct actor *actor = actor_start("first");
    hf_session *s = session_open("survivor");

    actor_send(actor, open_crowd_and_drop_the_first, (struct call){0});
    ASSERT_OK(actor_result(actor));
    WAIT_UNTIL(slots_in_use(s) == CROWD + 1);
    if (_i == 1)
        restart(daemon);
    ck_assert(!session_can_lock(s, hf_id(CROWD - 1), HF_SHARE));
    child_kill(actor->pid);
    for (size_t i = CROWD; i-- > 0;)
        ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    WAIT_UNTIL(slots_in_use(s) == 1);
}

TEST_LOOP(slots_are_freed_though_the_daemon_was_stopped_or_has_no_connection, 2)
{
    struct daemon *daemon = DAEMON_START("max_locks=100000");
    hf_session *s = session_open("stays");

    open_crowd();
    if (_i == 0)
        child_stop(daemon->pid);
    else
        restart(daemon);
    for (size_t i = 0; i < CROWD; i++)
        hf_disconnect(crowd[i]);
    if (_i == 0)
        child_continue(daemon->pid);
    WAIT_UNTIL(slots_in_use(s) == 1);
}

TEST(a_sibling_that_left_unseen_makes_room_and_the_next_brings_a_connection)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000", "max_sessions=2");
    hf_session *first = session_open("first"), *second = session_open("second");
    uint64_t old_socket = first->connection->socket.descriptor.inode;
    size_t descriptors = proc_entry_count("fd");

    restart(daemon);
    for (int round = 0; round < 50; round++) {
        session_close(second);
        second = session_open("again");
    }
    ck_assert_uint_ne(first->connection->socket.descriptor.inode, old_socket);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
}

TEST(a_sibling_that_gave_up_on_the_daemon_leaves_no_session)
{
    const struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *first = session_open("first"), *s;

    child_stop(daemon->pid);
    ASSERT_STATUS(hf_open(&(hf_options){.size = sizeof(hf_options), .timeout_ms = 1}, &s),
                  HF_UNAVAILABLE);
    child_continue(daemon->pid);
    session_open("later");
    WAIT_UNTIL(slots_in_use(first) == 2);
}

static const struct daemon *doomed;

static void stop_the_daemon(void)
{
    child_stop(doomed->pid);
}

/* No daemon reads its MESSAGE_LEFT: one has no shared connection, and the other is killed first. */
TEST_LOOP(a_sibling_that_missed_its_welcome_leaves_no_session, 2)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *first = session_open("first"), *s;

    doomed = daemon;
    if (_i == 0)
        restart(daemon);
    else
        spy.after_receive = stop_the_daemon;
    spy.loses_answers = true;
    ASSERT_STATUS(hf_connect(NULL, "in vain", &s), HF_UNAVAILABLE);
    spy.loses_answers = false;
    spy.after_receive = NULL;
    if (_i == 1)
        restart(daemon);
    WAIT_UNTIL(slots_in_use(first) == 1);
}

TEST(a_sibling_is_admitted_by_the_credentials_of_the_moment)
{
    hf_session *s;

    if (geteuid() != 0)
        test_skip("changing user needs root");
    DAEMON_START("max_locks=1000");
    pid_t child = child_fork();
    if (child == 0) {
        ASSERT_OK(hf_connect(NULL, "as root", &s));
        REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        ASSERT_STATUS(hf_connect(NULL, "as nobody", &s), HF_DENIED);
        ASSERT_OK(hf_check(s));
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
}

TEST(listings_show_a_new_label_but_not_to_the_slots_next_session)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000", "max_sessions=1");
    hf_session *s = session_open("before");

    ASSERT_OK(hf_set_label(s, "after \"\n"));
    ASSERT_CONTAINS(TOOL("sessions", "--json")->out, "after \\\"");
    restart(daemon);
    ASSERT_CONTAINS(TOOL("sessions", "--json")->out, "after \\\"");
    session_close(s);
    session_open("next");
    ASSERT_CONTAINS(TOOL("sessions", "--json")->out, "\"next\"");
}

static hf_status change_label_for_ever(hf_session *s, struct call *call)
{
    char label[LABEL_SIZE] = "";

    for (;; call->value++) {
        memset(label, 'a' + (int)(call->value % 26), LABEL_SIZE - 1);
        ASSERT_OK(hf_set_label(s, label));
    }
    return HF_OK;
}

TEST(a_label_is_whole_wherever_its_writer_is_stopped)
{
    DAEMON_START("max_locks=1000");
    struct actor *actor = actor_start("x");
    hf_session *s = session_open("reader");
    uint32_t slot = slot_find(&s->table, actor->id);
    struct identity who;

    actor_send(actor, change_label_for_ever, (struct call){0});
    for (int round = 0; round < 100; round++) {
        uint32_t version = GET(s->table.slots[slot].label_version);

        WAIT_UNTIL(GET(s->table.slots[slot].label_version) != version);
        child_stop(actor->pid);
        REQUIRE(slot_identify(&s->table, slot, &who));
        REQUIRE(strspn(who.label, (char[]){who.label[0], '\0'}) == LABEL_SIZE - 1);
        child_continue(actor->pid);
    }
    child_kill(actor->pid);
}

static hf_status open_child(const char *parent, uint64_t flags, hf_session **out)
{
    return hf_open(&(hf_options){.size = sizeof(hf_options), .parent = parent, .flags = flags},
                   out);
}

TEST(a_parent_must_be_a_live_session_of_the_same_table)
{
    DAEMON_START("max_locks=1000");
    hf_session *foreign = session_open("of another table"), *s;
    DAEMON_START("max_locks=1000");
    hf_session *parent = session_open("parent");
    char *handle = scratch_printf("%s", hf_session_handle(parent));

    ASSERT_STATUS(open_child(hf_session_handle(foreign), 0, &s), HF_STATE);
    ASSERT_STATUS(open_child(scratch_printf("%s ", handle), 0, &s), HF_INVALID);
    ASSERT_STATUS(open_child("", 0, &s), HF_INVALID);
    ASSERT_STATUS(open_child(NULL, HF_DETACHED, &s), HF_INVALID);
    ASSERT_STATUS(open_child(handle, 2, &s), HF_INVALID);
    ASSERT_OK(open_child(handle, 0, &s));
    session_close(parent);
    ASSERT_STATUS(open_child(handle, 0, &parent), HF_STATE);
    hf_disconnect(s);
}

static uint32_t liveness_layout(const struct daemon *daemon)
{
    const struct liveness_page *page =
        (void *)file_read(scratch_printf("%s/liveness", daemon->dir));

    return page->layout_version;
}

TEST(release_0_1_is_shut_out_until_a_clean_stop_with_no_new_session)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *s = session_open("new");

    daemon_stop(daemon);
    ck_assert_uint_ne(liveness_layout(daemon), TABLE_LAYOUT_VERSION);
    daemon_launch(daemon);
    ASSERT_OK(hf_check(s));
    session_close(s);
    daemon_stop(daemon);
    ck_assert_uint_eq(liveness_layout(daemon), TABLE_LAYOUT_VERSION);
}
