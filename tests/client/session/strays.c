/* The daemon gives back the pages of reports and id windows that a process filled needlessly. */
#include "client/core/session.h"
#include "shm/recovery/stray.h"
#include "shm/xid/horizon.h"
#include "tests/client/common.h"
#include "tests/client/session/spy.h"
#include "tests/client/xid/ids.h"

#include <fcntl.h>
#include <unistd.h>

struct whole {
    struct table table;
    int fd;
};

/* A second mapping, with everything open, as a 0.1 client and the daemon have. */
static struct whole attach_whole(const struct daemon *daemon)
{
    struct whole whole = {.fd = open(scratch_printf("%s/table", daemon->dir), O_RDWR | O_CLOEXEC)};

    REQUIRE(whole.fd >= 0 && table_attach(&whole.table, whole.fd) == 0);
    return whole;
}

static void fill_window(const struct table *table, enum window_kind kind)
{
    REQUIRE(table_back(table->windows[kind].base, window_size(&table->windows[kind])) == 0);
}

static void fill(const struct table *table)
{
    REQUIRE(table_back(table->reports, (size_t)table->slot_count * REPORT_SIZE) == 0);
    fill_window(table, WINDOW_HISTORY);
    fill_window(table, WINDOW_INNER);
}

TEST(filled_regions_are_given_back_and_ids_keep_their_outcomes)
{
    struct daemon *daemon =
        DAEMON_START("max_locks=1000", "max_sessions=500", "xid_history=2000000");
    hf_session *s = session_open("writer"), *reader = session_open("reader");
    struct whole whole = attach_whole(daemon);
    hf_xid committed = commit_ids(s, 1);

    begin_with_xid(s);
    hf_xid inner = begin_with_xid(s);
    size_t before = table_bytes(daemon);
    fill(&whole.table);
    WAIT_UNTIL(table_bytes(daemon) <= before + (1 << 20));
    ck_assert_int_eq(state_of(reader, committed), HF_XID_COMMITTED);
    ck_assert_int_eq(state_of(reader, inner), HF_XID_RUNNING);
}

TEST(a_report_that_may_be_unread_stays)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000", "max_sessions=100");
    struct whole whole = attach_whole(daemon);
    struct slot *slot = &whole.table.slots[FIRST_CLIENT_SLOT];
    char *report = whole.table.reports + (size_t)FIRST_CLIENT_SLOT * REPORT_SIZE;
    struct strays strays = {0};

    session_open("victim");
    child_stop(daemon->pid);
    /* The wait with serial 1 has ended as a victim. */
    SET(slot->report_serial, 1);
    SET(slot->wait_serial, 2);
    report[0] = 'x';
    while (strays_give_back(&strays, &whole.table, whole.fd))
        continue;
    ck_assert_int_eq(report[0], 'x');
    SET(slot->wait_serial, 4);
    while (strays_give_back(&strays, &whole.table, whole.fd))
        continue;
    ck_assert_int_eq(report[0], 0);
}

static hf_session *drawer;
static hf_xid drawn[20000];
static size_t drawn_count;

/* Draws inner ids, up to the first that would have to wait. */
static void draw_ids(void)
{
    uint64_t position;

    xid_pin(&drawer->agent);
    while (drawn_count < COUNT_OF(drawn) &&
           xid_assign_inner(&drawer->agent, &drawn[drawn_count], &position) == XID_OK)
        drawn_count++;
    xid_unpin(drawer->agent.slot);
}

/* This process stands in for a daemon that stalls between choosing pages and giving them back. */
TEST(giving_back_loses_nothing_that_is_written_meanwhile)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000", "max_sessions=8", "xid_history=1000");
    struct whole whole = attach_whole(daemon);
    struct strays strays = {0};

    drawer = session_open("drawer");
    begin_with_xid(drawer);
    child_stop(daemon->pid);
    fill_window(&whole.table, WINDOW_INNER);
    spy.before_unback = draw_ids;
    REQUIRE(strays_give_back(&strays, &whole.table, whole.fd) && spy.before_unback == NULL);
    draw_ids();
    ck_assert_uint_eq(drawn_count, COUNT_OF(drawn));
    for (size_t i = 0; i < drawn_count; i++)
        REQUIRE(state_of(drawer, drawn[i]) == HF_XID_RUNNING);
}

static hf_status assign(hf_session *s, struct call *call)
{
    call->value = begin_with_xid(s);
    return HF_OK;
}

TEST(the_next_daemon_thaws_a_counter_that_was_left_frozen)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    struct actor *writer = actor_start("writer");
    struct whole whole = attach_whole(daemon);
    hf_xid next = xid_next(&whole.table);

    daemon_kill(daemon);
    atomic_fetch_or(&whole.table.header->xids.next, XID_FROZEN);
    daemon_launch(daemon);
    actor_send(writer, assign, (struct call){0});
    ASSERT_OK(actor_result(writer));
    ck_assert_uint_eq(actor_value(writer), next);
}
