/* Other sessions' records are mapped before the latch is taken. */
#include "shm/lock/prefault.h"

#include "shm/core/slot.h"
#include "shm/lock/bucket.h"
#include "tests/shm/inside.h"
#include "tests/support/actor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SPACING = 40, /* sessions between two waiters: more pages than one fault maps */
    PRESENT_BIT = 63,
};

static bool is_mapped(const void *address)
{
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entry = 0;
    off_t offset = (off_t)((uintptr_t)address / (size_t)getpagesize() * sizeof entry);

    REQUIRE(fd >= 0 && pread(fd, &entry, sizeof entry, offset) == sizeof entry);
    close(fd);
    return entry >> PRESENT_BIT;
}

static void enter_and_leave(const hf_session *s, hf_key key)
{
    struct deadline deadline = {.deadline_ns = NO_DEADLINE};
    struct latch latch;

    REQUIRE(prefault_enter(&latch, &s->agent, bucket_of(s, key), &deadline) == LATCH_TAKEN);
    bucket_leave(&latch);
}

TEST(the_first_waiters_are_mapped_on_the_way_in)
{
    const struct record *requests[2];

    DAEMON_START("max_sessions=128", "max_locks=1024");
    hf_session *s = session_open("holder");
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        for (int idle = 0; idle < SPACING; idle++)
            session_open("idle");
        struct actor *waiter = actor_start("waiter");
        const struct slot *slot = &s->table.slots[slot_find(&s->table, waiter->id)];

        actor_queue(waiter, hf_id(1), i ? HF_SHARE : HF_EXCLUSIVE);
        requests[i] = table_record(&s->table, GET(slot->wait_record));
        REQUIRE(requests[i] != NULL);
    }
    REQUIRE(madvise(s->table.records, (size_t)s->table.slot_count * CHUNK_SIZE, MADV_DONTNEED) ==
            0);
    ck_assert(!is_mapped(requests[0]) && !is_mapped(requests[1]));
    SET(s->agent.slot->wait_since_ns, NO_DEADLINE); /* in a crowd, however slow the machine */
    enter_and_leave(s, hf_id(1));
    ck_assert(is_mapped(requests[0]) && is_mapped(requests[1]));
}

/* Returns the record of a session's hold on id 1, in a page that the asker has not mapped. */
static const struct record *hold_far_away(const hf_session *asker)
{
    for (int idle = 0; idle < SPACING; idle++)
        session_open("idle");
    hf_session *holder = session_open("holder");
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    uint32_t index = record_index(holder, hf_id(1), HF_EXCLUSIVE);

    REQUIRE(madvise(asker->table.records, (size_t)asker->table.slot_count * CHUNK_SIZE,
                    MADV_DONTNEED) == 0);
    return table_record(&asker->table, index);
}

/* The latch is stuck, so only the system call could map the page. */
TEST_LOOP(a_page_is_mapped_early_only_while_sessions_wait, 2)
{
    struct deadline none = {0};
    struct latch stuck, latch;

    DAEMON_START("max_sessions=128", "max_locks=1024");
    hf_session *s = session_open("asker"), *neighbour = session_open("neighbour");
    const struct record *record = hold_far_away(s);
    uint32_t bucket = bucket_of(s, hf_id(1));

    if (_i == 1)
        SET(neighbour->agent.slot->wait_since_ns, NO_DEADLINE);
    REQUIRE(bucket_enter_by(&stuck, &neighbour->agent, bucket, NO_DEADLINE));
    ck_assert_int_eq(prefault_enter(&latch, &s->agent, bucket, &none), LATCH_TIMEOUT);
    ck_assert_int_eq(is_mapped(record), _i == 1);
    bucket_leave(&stuck);
}

/* A page that is readable by no load stands in for one that a full file system cannot back. */
TEST(no_record_is_read_without_the_latch)
{
    struct deadline none = {0};
    struct latch stuck, latch;

    DAEMON_START("max_sessions=128", "max_locks=1024");
    hf_session *s = session_open("asker");
    for (int idle = 0; idle < SPACING; idle++)
        session_open("idle");
    hf_session *holder = session_open("holder");
    uint32_t bucket = bucket_of(s, hf_id(1));
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    char *record = (char *)table_record(&s->table, record_index(holder, hf_id(1), HF_EXCLUSIVE));
    char *page = record - (uintptr_t)record % (size_t)getpagesize();

    REQUIRE(bucket_enter_by(&stuck, &holder->agent, bucket, NO_DEADLINE));
    REQUIRE(mprotect(page, 1, PROT_NONE) == 0);
    ck_assert_int_eq(prefault_enter(&latch, &s->agent, bucket, &none), LATCH_TIMEOUT);
    REQUIRE(mprotect(page, 1, PROT_READ | PROT_WRITE) == 0);
    bucket_leave(&stuck);
}

TEST(damage_that_is_found_while_letting_go_is_not_forgotten)
{
    struct deadline deadline = {.deadline_ns = NO_DEADLINE};
    struct daemon *daemon = DAEMON_START("max_sessions=128", "max_locks=1024");
    hf_session *s = session_open("asker");
    struct record *held = (struct record *)hold_far_away(s);
    uint32_t bucket = bucket_of(s, hf_id(1));
    struct latch latch;

    /* The link to an unmapped record makes it unlatch, and the flag makes that a repair. */
    daemon->damaged = true;
    ASSERT_OK(hf_lock(s, hf_id(id_in_bucket(s, bucket ^ 1, 1)), HF_EXCLUSIVE, 0, 0));
    SET(held->prev, record_index(s, hf_id(id_in_bucket(s, bucket ^ 1, 1)), HF_EXCLUSIVE));
    SET(held->next, UINT32_MAX);
    atomic_fetch_or(table_bucket(&s->table, bucket), BUCKET_RECHECK);
    ck_assert_int_eq(prefault_enter(&latch, &s->agent, bucket, &deadline), LATCH_LOST);
}
