/* Reports on a table that a client has scribbled on. */
#include "tests/cli/tool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LINE_BYTES = 64,
    LINES_MAX = 4096,
    HEADER_BYTES = 65536, /* damage there only retires the table */
};

/* Finds the cache lines that are in use, which is where damage has an effect. */
static size_t find_used_lines(int fd, off_t lines[LINES_MAX])
{
    static const char zeros[LINE_BYTES];
    char page[4096];
    size_t count = 0;

    for (off_t at = HEADER_BYTES; (at = lseek(fd, at, SEEK_DATA)) >= 0; at += (off_t)sizeof page) {
        REQUIRE(pread(fd, page, sizeof page, at) == sizeof page);
        for (size_t i = 0; i < sizeof page && count < LINES_MAX; i += LINE_BYTES) {
            if (memcmp(page + i, zeros, LINE_BYTES) != 0)
                lines[count++] = at + (off_t)i;
        }
    }
    return count;
}

TEST_LOOP(damage_never_breaks_a_report_or_the_daemon, 4)
{
    static const char *const listings[] = {"locks", "blockers", "sessions", "status"};
    struct daemon *daemon = DAEMON_START("max_sessions=16", "max_locks=1000", "xid_history=1000");
    off_t *lines = scratch_alloc(LINES_MAX * sizeof *lines);
    unsigned seed = (unsigned)_i;

    daemon->damaged = true;
    for (int i = 0; i < 8; i++) {
        struct actor *actor = actor_start("frozen");

        ASSERT_OK(actor_lock(actor, hf_relation(1, 1), HF_ROW_SHARE, 0));
        if (i < 2)
            ASSERT_OK(
                actor_lock(actor, hf_name("a name that needs two cells, at least"), HF_SHARE, 0));
        else
            actor_queue(actor, hf_name("a name that needs two cells, at least"), HF_EXCLUSIVE);
        child_stop(actor->pid);
    }
    int fd = open(scratch_printf("%s/table", daemon->dir), O_RDWR | O_CLOEXEC);
    size_t count = find_used_lines(fd, lines);
    REQUIRE(count > 0);
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 4; i++) {
            off_t at = lines[(size_t)rand_r(&seed) % count] + rand_r(&seed) % LINE_BYTES;
            unsigned char byte = (unsigned char)(rand_r(&seed) % (i % 2 ? 256 : 10));

            REQUIRE(pwrite(fd, &byte, 1, at) == 1);
        }
        struct program *result = TOOL(listings[round % 4], "--json");
        if (result->status != 0) {
            ck_assert_int_eq(result->status, 66);
            ASSERT_CONTAINS(result->err, "retired");
            break;
        }
        json_of(result->out);
    }
    daemon_stop(daemon);
}
