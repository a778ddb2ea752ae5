/* The state file that keeps transaction ids from repeating. */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    XID_FILE_SIZE = 32
};

static void reboot(struct daemon *daemon)
{
    daemon_kill(daemon);
    tree_remove(daemon->dir);
    daemon_launch(daemon);
}

TEST(ids_do_not_repeat_after_a_reboot_or_an_advance)
{
    struct daemon *daemon = fixture_start();
    hf_xid first = new_xid(), second, far = UINT64_C(1) << 50;
    hf_session *s;

    reboot(daemon);
    second = new_xid();
    ck_assert_uint_gt(second, first);
    s = session_open("s");
    ASSERT_STATUS(hf_xid_advance(s, XID_LIMIT / 2 + 1), HF_INVALID);
    ASSERT_OK(hf_xid_advance(s, far));
    session_close(s);
    second = new_xid();
    ck_assert_uint_ge(second, far);
    reboot(daemon);
    ck_assert_uint_gt(new_xid(), second);
}

TEST(the_id_file_keeps_its_format)
{
    static const unsigned char expected[XID_FILE_SIZE] = {
        'h',  'f',  'x',  'i',  'd',  's',  0,    0, /* the magic */
        1,    0,    0,    0,    0,    0,    0,    0, /* the version */
        1,    0,    0,    0,    0,    1,    0,    0, /* 1 + 2^40 */
        0x0d, 0x3b, 0xf6, 0x36, 0x03, 0xde, 0x22, 0x40,
    };
    unsigned char found[XID_FILE_SIZE];

    fixture_start();
    file_peek(state_file("xids"), 0, found, sizeof found);
    ck_assert_mem_eq(found, expected, sizeof found);
}

TEST(a_damaged_id_file_stops_the_daemon_and_is_left_alone)
{
    struct daemon *daemon = fixture_start();
    const char *path = state_file("xids");
    unsigned char good[XID_FILE_SIZE];

    daemon_stop(daemon);
    daemon_add_args(daemon, ARGS("--force"));
    file_peek(path, 0, good, sizeof good);
    for (int at = 0; at < XID_FILE_SIZE; at += 3) {
        unsigned char bad = good[at] ^ 2, found = 0;

        file_patch(path, at, &bad, 1);
        ck_assert_int_eq(daemon_fails(daemon), EXIT_FAILURE);
        file_peek(path, at, &found, 1);
        ck_assert_uint_eq(found, bad);
        file_patch(path, at, &good[at], 1);
    }
    for (off_t size = XID_FILE_SIZE + 1; size >= 0; size -= 11) {
        REQUIRE(truncate(path, size) == 0);
        ck_assert_int_eq(daemon_fails(daemon), EXIT_FAILURE);
    }
    ck_assert_uint_eq(count_occurrences(daemon_log(daemon), "state/xids is damaged"), 15);
    ASSERT_CONTAINS(daemon_log(daemon), "from a newer holdfastd");
}

TEST(a_missing_id_file_is_restored_from_the_table_or_needs_force)
{
    struct daemon *daemon = fixture_start();
    hf_xid first = new_xid();

    daemon_stop(daemon);
    REQUIRE(unlink(state_file("xids")) == 0);
    daemon_launch(daemon);
    reboot(daemon);
    ck_assert_uint_gt(new_xid(), first);

    daemon_stop(daemon);
    tree_remove(daemon->dir);
    REQUIRE(unlink(state_file("xids")) == 0);
    ck_assert_int_eq(daemon_fails(daemon), EXIT_FAILURE);
    ASSERT_CONTAINS(daemon_log(daemon), "is missing, so transaction ids might repeat");
    daemon_launch_forced(daemon);
    ck_assert_uint_eq(new_xid(), first);
}

static uint64_t reserved_on_disk(void)
{
    uint64_t reserved = 0;

    file_peek(state_file("xids"), 16, &reserved, sizeof reserved);
    return reserved;
}

/* Nobody can take half a reservation in a test, so the table is told that less is left. */
TEST(the_reservation_is_renewed_when_sessions_ask)
{
    struct daemon *daemon = fixture_start();
    const char *table = runtime_file(daemon, "table");
    off_t offset = offsetof(struct table_header, xids.reserved);
    uint64_t reserved = 1000000;

    file_patch(table, offset, &reserved, sizeof reserved);
    new_xid();
    WAIT_UNTIL((file_peek(table, offset, &reserved, sizeof reserved), reserved != 1000000));
    ck_assert_uint_eq(reserved, reserved_on_disk());
}

TEST(a_wild_counter_never_reaches_the_id_file)
{
    struct daemon *daemon = fixture_start();
    uint64_t before = reserved_on_disk(), wild = XID_LIMIT - 5;

    daemon_stop(daemon);
    file_patch(runtime_file(daemon, "table"), offsetof(struct table_header, xids.next), &wild,
               sizeof wild);
    daemon_launch(daemon);
    ck_assert_uint_eq(new_xid(), before);
}
