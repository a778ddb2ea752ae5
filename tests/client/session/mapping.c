/* How much of the table a client maps, and how much of that it can read. */
#include "client/core/session.h"
#include "shm/core/annex.h"
#include "tests/client/common.h"
#include "tests/client/xid/ids.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

struct extent {
    size_t mapped, readable, pieces;
};

/* What mlockall and a leak checker touch is what is readable. */
static struct extent table_extent(const struct daemon *daemon)
{
    const char *table = scratch_printf("%s/table", daemon->dir);
    char *maps = file_read("/proc/self/maps");
    struct extent extent = {0};

    for (char *line; (line = strsep(&maps, "\n")) != NULL;) {
        if (strstr(line, table) == NULL)
            continue;
        size_t start = strtoull(line, &line, 16);
        size_t size = strtoull(line + 1, &line, 16) - start;
        extent.mapped += size;
        extent.readable += line[1] == 'r' ? size : 0;
        extent.pieces++;
    }
    return extent;
}

static size_t file_size(const struct daemon *daemon)
{
    struct stat file;

    REQUIRE(stat(scratch_printf("%s/table", daemon->dir), &file) == 0);
    return (size_t)file.st_size;
}

static void use_inner_ids(hf_session *s, unsigned count)
{
    begin_with_xid(s);
    while (count-- > 0) {
        begin_with_xid(s);
        ASSERT_OK(hf_abort(s));
    }
    ASSERT_OK(hf_commit(s));
}

TEST(only_a_process_that_uses_ids_or_cluster_keys_maps_their_regions)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *first = session_open("first"), *second = session_open("second");

    ASSERT_OK(hf_begin(first));
    ASSERT_OK(hf_lock(first, hf_name("key"), HF_EXCLUSIVE, 0, 0));
    ck_assert_uint_le(table_extent(daemon).mapped, file_size(daemon) / 2);
    hf_xid xid = xid_of(first);
    ck_assert_int_eq(state_of(second, xid), HF_XID_RUNNING);
    ck_assert_uint_eq(table_extent(daemon).mapped, file_size(daemon) -
                                                       first->table.annexes[ANNEX_CLUSTER].size +
                                                       (size_t)getpagesize());
    ck_assert_int_eq(annex_open(&first->table, ANNEX_CLUSTER), 0);
    ck_assert_int_eq(annex_open(&second->table, ANNEX_CLUSTER), 0);
    ck_assert_uint_eq(table_extent(daemon).mapped, file_size(daemon));
    session_close(first);
    session_close(second);
    ck_assert_uint_eq(table_extent(daemon).mapped, 0);
}

TEST(little_of_the_table_is_readable_beyond_what_is_used)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("s");

    ck_assert_uint_le(table_extent(daemon).readable, s->table.dense_size + 3 * MIB);
    for (uint32_t i = 0; i < 20000; i++)
        ASSERT_OK(hf_lock(s, hf_name(scratch_printf("%u", i)), HF_SHARE, 0, 0));
    use_inner_ids(s, 10);
    ASSERT_OK(hf_xid_advance(s, (UINT64_C(1) << 50) + 123456789));
    use_inner_ids(s, 10);
    ck_assert_uint_le(table_extent(daemon).readable, s->table.dense_size + 10 * MIB);
    ck_assert_uint_le(table_extent(daemon).pieces, 20);
}

static hf_status hold_many(hf_session *s, struct call *call)
{
    for (uint64_t i = 0; i < call->value; i++)
        ASSERT_OK(hf_lock(s, hf_bytes(&i, sizeof i), HF_EXCLUSIVE, HF_ROBUST, 0));
    return HF_OK;
}

TEST(records_names_and_marks_in_closed_chunks_are_reached)
{
    const uint64_t last = 50000;

    DAEMON_START();
    hf_session *s = session_open("early");
    struct actor *holder = actor_start("holder");
    actor_send(holder, hold_many, (struct call){.value = last + 1});
    ASSERT_OK(actor_result(holder));
    ASSERT_STATUS(hf_lock(s, hf_bytes(&last, sizeof last), HF_SHARE, 0, 0), HF_BUSY);
    child_kill(holder->pid);
    ASSERT_STATUS(hf_lock(s, hf_bytes(&last, sizeof last), HF_SHARE, HF_ROBUST, HF_FOREVER),
                  HF_ABANDONED);
}

static hf_status go_round_the_rings(hf_session *s, struct call *call)
{
    for (int i = 0; i < 40; i++)
        use_inner_ids(s, 2500);
    call->value = commit_ids(s, 1);
    return HF_OK;
}

TEST(an_idle_reader_follows_the_windows_round_their_rings)
{
    DAEMON_START("max_locks=1000", "xid_history=1000");
    hf_session *reader = session_open("reader");
    struct actor *writer = actor_start("writer");

    for (int round = 0; round < 8; round++) {
        ASSERT_OK(hf_xid_advance(reader, horizon_of(reader) + 300000));
        actor_send(writer, go_round_the_rings, (struct call){0});
        ASSERT_OK(actor_result(writer));
        ck_assert_int_eq(state_of(reader, actor_value(writer)), HF_XID_COMMITTED);
        use_inner_ids(reader, 1);
    }
}

TEST(ids_without_address_space_fail_with_the_remedy)
{
    struct rlimit original;
    hf_snapshot *snapshot;
    hf_xid xid;

    if (SANITIZED)
        test_skip("a sanitizer cannot run under a limit on address space");
    DAEMON_START();
    REQUIRE(getrlimit(RLIMIT_AS, &original) == 0);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){1200 * MIB, original.rlim_max}) == 0);
    hf_session *s = session_open("limited");
    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_xid_assign(s, &xid), HF_NO_MEMORY);
    ASSERT_STATUS(hf_snapshot_take(s, &snapshot), HF_NO_MEMORY);
    ASSERT_CONTAINS(hf_errmsg(s), "ulimit -v");
    REQUIRE(setrlimit(RLIMIT_AS, &original) == 0);
    ASSERT_OK(hf_xid_assign(s, &xid));
}

TEST(an_unprivileged_process_that_locks_its_future_memory_can_connect)
{
    struct __user_cap_header_struct head = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {{0}};
    struct rlimit limit;

    if (SANITIZED)
        test_skip("a sanitizer's mlockall does nothing");
    struct daemon *daemon = DAEMON_START();
    size_t before = table_bytes(daemon);
    pid_t child = child_fork();
    if (child == 0) {
        REQUIRE(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
        limit.rlim_cur = limit.rlim_max < MIB ? limit.rlim_max : MIB;
        REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && syscall(SYS_capset, &head, none) == 0);
        REQUIRE(mlockall(MCL_FUTURE) == 0);
        use_inner_ids(session_open("locked"), 1);
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    ck_assert_uint_le(table_bytes(daemon), before + MIB);
}
