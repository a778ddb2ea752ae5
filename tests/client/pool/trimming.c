/* Warm chunks, and the daemon's giving back of memory that nobody owns. */
#include "tests/shm/inside.h"

#include "protocol/transport.h"
#include "tests/client/common.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    BURST = 100000,
};

static uint32_t count_warm_chunks(const hf_session *s)
{
    uint32_t count = 0;

    for (uint32_t chunk = 0; chunk < s->table.record_pool.count; chunk++)
        count += chunk_is_warm(GET(s->table.record_pool.owners[chunk]));
    return count;
}

static void run_burst(hf_session *s)
{
    ASSERT_OK(hf_begin(s));
    for (uint32_t i = 0; i < BURST; i++)
        ASSERT_OK(hf_lock(s, hf_id(i), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_commit(s));
}

TEST(a_commit_leaves_giving_pages_back_to_the_daemon)
{
    const struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("spiky");
    size_t before = table_bytes(daemon);

    child_stop(daemon->pid);
    run_burst(s);
    ck_assert_uint_gt(table_bytes(daemon), before + BURST * sizeof(struct record));
    child_continue(daemon->pid);
    WAIT_UNTIL(table_bytes(daemon) < before + MIB);
}

/* Opens a session as release 0.1 does, with no capabilities. Returns its liveness descriptor. */
static int connect_as_old_library(const struct daemon *daemon, int *socket)
{
    static struct message answer;
    struct message_head hello = message_head_for(MESSAGE_HELLO);
    int64_t deadline_ns = clock_now_ns() + WAIT_LIMIT_MS * MILLISECOND_NS;
    int fds[MESSAGE_FDS_MAX];

    hello.layout = TABLE_LAYOUT_VERSION;
    *socket = transport_socket();
    REQUIRE(transport_connect(*socket, daemon->socket, deadline_ns) == 0);
    REQUIRE(transport_send(*socket, &hello, NULL, NULL, 0) == 0);
    REQUIRE(transport_wait(*socket, POLLIN, deadline_ns) == 0);
    REQUIRE(transport_receive(*socket, &answer, fds, MESSAGE_FDS_MAX) == 0);
    close(fds[0]);
    return fds[1];
}

TEST(no_chunk_is_cached_while_an_old_library_is_connected)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("new");
    int socket;

    run_burst(s);
    ck_assert_uint_gt(count_warm_chunks(s), 0);
    int liveness = connect_as_old_library(daemon, &socket);
    ck_assert_uint_eq(count_warm_chunks(s), 0);
    daemon_kill(daemon);
    daemon_launch(daemon);
    run_burst(s);
    ck_assert_uint_eq(count_warm_chunks(s), 0);
    close(liveness);
    close(socket);
    WAIT_UNTIL(warm_chunks_are_on(&s->table));
}

TEST(pages_that_a_reader_has_filled_go_back)
{
    const struct daemon *daemon = DAEMON_START("max_locks=100000", "max_sessions=1000");
    hf_session *s = session_open("holder");
    const struct chunk_pool *pools[] = {&s->table.record_pool, &s->table.name_pool};
    int fd = open(scratch_printf("%s/table", daemon->dir), O_RDWR | O_CLOEXEC);

    for (uint32_t i = 0; i < 1000; i++)
        ASSERT_OK(hf_lock(s, key_of_kind(1, i), HF_EXCLUSIVE, 0, 0));
    size_t before = table_bytes(daemon);
    char *whole = mmap(NULL, s->table.size, PROT_READ, MAP_SHARED, fd, 0);
    REQUIRE(whole != MAP_FAILED);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        for (size_t chunk = 0; chunk < pools[i]->count; chunk++)
            (void)*(volatile char *)(whole + (pools[i]->base - (char *)s->table.header) +
                                     chunk * CHUNK_SIZE);
    WAIT_UNTIL(table_bytes(daemon) <= before + MIB);

    hf_session *other = session_open("other");
    for (uint32_t i = 0; i < 1000; i++)
        REQUIRE(!session_can_lock(other, key_of_kind(1, i), HF_EXCLUSIVE));
}

TEST(the_next_daemon_frees_what_a_killed_one_was_trimming)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("observer");
    const struct chunk_pool *pool = &s->table.name_pool;

    daemon_kill(daemon);
    SET(pool->owners[pool->first_shared], GET(s->table.header->warm_chunks) % FIRST_CLIENT_SLOT);
    daemon_launch(daemon);
    ck_assert_uint_eq(GET(pool->owners[pool->first_shared]), 0);
}
