/* Each allocation fails in turn. The call gives HF_NO_MEMORY, changes nothing, and works later. */
#include "tests/client/allocator.h"
#include "tests/client/common.h"

#include <unistd.h>

enum {
    KEYS = 300,
    RESOURCES = 200,
    DEPTH = 20,
};

static hf_session *s, *other;
static hf_key keys[KEYS];
static int remembered;

/* A run of the script has one allocation that fails. With for_good, so do the call's later ones. */
static struct sweep {
    long allowed;
    bool for_good, failed;
    int refusals;
} sweep;

/* What the calls so far should have left. */
static hf_owner *expected_owner;
static size_t locked_count; /* keys[0] up to here are held, each in some mode */

static void arm(void)
{
    expected_owner = s ? hf_owner_current(s) : NULL;
    if (!sweep.failed)
        allocator_fail(sweep.allowed, sweep.for_good);
}

/* True if the call was refused, and must be made again. */
static bool was_refused(hf_status status)
{
    bool fails_now = !sweep.failed && allocator_has_failed();
    const char *message = status == HF_NO_MEMORY ? hf_errmsg(s) : NULL;

    sweep.allowed = allocator_mend();
    sweep.failed |= fails_now;
    if (!message)
        return false;
    REQUIRE(fails_now);
    ASSERT_CONTAINS(message, "memory");
    REQUIRE(!s || hf_owner_current(s) == expected_owner);
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE(session_can_lock(other, keys[i], HF_ACCESS_EXCLUSIVE) == (i >= locked_count));
    sweep.refusals++;
    return true;
}

#define SWEPT(call, expected)                                           \
    do {                                                                \
        arm();                                                          \
        hf_status first_ = (call);                                      \
        ASSERT_STATUS(was_refused(first_) ? (call) : first_, expected); \
    } while (0)

/* For calls that must succeed with no memory at all. */
#define STARVED(call)               \
    do {                            \
        allocator_fail(0, true);    \
        hf_status status_ = (call); \
        allocator_mend();           \
        ASSERT_OK(status_);         \
    } while (0)

static void release(uint64_t value, bool commit, void *arg)
{
    (void)value, (void)commit, (void)arg;
    remembered--;
}

static const hf_resource_kind kinds[] = {
    {"early", release, NULL, HF_BEFORE_LOCKS, 2, 0},
    {"earlier", release, NULL, HF_BEFORE_LOCKS, 1, 0},
    {"late", release, NULL, HF_AFTER_LOCKS, 0, 0},
};

static void take_locks(void)
{
    for (; locked_count < KEYS / 2; locked_count++)
        SWEPT(hf_lock(s, keys[locked_count], HF_ROW_SHARE, locked_count % 2 ? HF_SESSION : 0, 0),
              HF_OK);
    SWEPT(hf_begin(s), HF_OK);
    SWEPT(hf_lock_many(s, keys, KEYS, HF_ROW_SHARE, 0, 0), HF_OK);
    locked_count = KEYS;
    for (size_t i = 0; i < KEYS / 2; i++)
        STARVED(hf_unlock(s, keys[i], HF_ROW_SHARE, 0));
    for (size_t i = 0; i < KEYS / 2; i++)
        ASSERT_STATUS(hf_unlock(s, keys[i], HF_ROW_SHARE, 0), HF_NOT_HELD);
    STARVED(hf_commit(s));
}

static void wait_for_a_lock(void)
{
    hf_key key = hf_name("held by the other");

    ASSERT_OK(hf_lock(other, key, HF_EXCLUSIVE, 0, 0));
    SWEPT(hf_lock(s, key, HF_SHARE, 0, 0), HF_BUSY);
    SWEPT(hf_lock(s, key, HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    size_t count = 0;
    SWEPT(hf_blockers(s, hf_session_id(s), NULL, 0, &count), HF_OK);
    REQUIRE(count == 1);
    ASSERT_OK(hf_unlock_all(other));
    STARVED(session_await_finish(s));
    SWEPT(hf_mark_abandoned(s, key), HF_OK);
    SWEPT(hf_mark_consistent(s, key), HF_OK);
    STARVED(hf_unlock(s, key, HF_EXCLUSIVE, 0));
    SWEPT(hf_extend_lock(s, key, 0, 0), HF_OK);
    STARVED(hf_extend_unlock(s, key));
}

static void wait_for_a_permit(void)
{
    hf_key key = hf_name("a semaphore with a name that is longer than any before it");
    uint32_t permits[100];
    hf_poller *poller = NULL;
    void *data = NULL;

    arm();
    if (hf_poller_create(&poller) == HF_NO_MEMORY)
        ASSERT_CONTAINS(hf_errmsg(NULL), "memory");
    was_refused(HF_OK);
    if (poller == NULL)
        ASSERT_OK(hf_poller_create(&poller));
    STARVED(hf_poller_add(poller, s, s));
    ASSERT_OK(hf_sem_acquire(other, key, 100, 1, NULL, 0, 0));
    SWEPT(hf_sem_acquire(s, key, 100, 100, permits, 0, 0), HF_BUSY);
    SWEPT(hf_sem_acquire(s, key, 100, 100, permits, HF_ASYNC, HF_FOREVER), HF_PENDING);
    ASSERT_OK(hf_sem_release(other, key, 0, 0));
    WAIT_UNTIL(hf_poller_ready(poller, &data, 1) == 1);
    STARVED(hf_finish(s));
    for (uint32_t i = 0; i < 100; i++)
        STARVED(hf_sem_release(s, key, permits[i], 0));
    SWEPT(hf_sem_acquire(s, key, 100, 2, permits, 0, 0), HF_OK);
    STARVED(hf_poller_remove(poller, s));
    STARVED((hf_poller_destroy(poller), HF_OK));
}

static void remember_resources(void)
{
    hf_owner *owner;

    SWEPT(hf_owner_create(hf_owner_current(s), "a child with a name", &owner), HF_OK);
    for (uint64_t i = 0; i < RESOURCES; i++, remembered += 2) {
        SWEPT(hf_remember(hf_owner_current(s), &kinds[i % 3], i), HF_OK);
        SWEPT(hf_reserve(owner), HF_OK);
        /* Forgetting must not take the reserved room away. */
        if (i % 4 == 3) {
            STARVED(hf_forget(owner, &kinds[(i - 1) % 3], i - 1));
            remembered--;
        }
        STARVED(hf_remember(owner, &kinds[i % 3], i));
    }
    for (uint64_t i = 1; i < RESOURCES; i++, remembered--)
        STARVED(hf_forget(hf_owner_current(s), &kinds[i % 3], i));
    STARVED(hf_owner_end(owner, true));
    REQUIRE(remembered == 1);
}

static void nest(void)
{
    hf_snapshot *snapshot;
    hf_xid xid;

    for (int depth = 0; depth < DEPTH; depth++) {
        SWEPT(hf_begin(s), HF_OK);
        SWEPT(hf_lock(s, keys[1], HF_ROW_SHARE, 0, 0), HF_OK);
        SWEPT(hf_xid_assign(s, &xid), HF_OK);
        SWEPT(hf_snapshot_take(s, &snapshot), HF_OK);
    }
    for (int depth = 0; depth < DEPTH; depth++)
        STARVED(depth % 2 ? hf_commit(s) : hf_abort(s));
}

static void run_script(void)
{
    int kept = -1;

    SWEPT(hf_open(&(hf_options){.size = sizeof(hf_options),
                                .parent = hf_session_handle(other),
                                .flags = HF_DETACHED},
                  &s),
          HF_OK);
    STARVED(hf_set_label(s, "short of memory"));
    SWEPT(hf_keep_fd(s, &kept), HF_OK);
    close(kept);
    SWEPT(hf_begin(s), HF_OK);
    take_locks();
    wait_for_a_lock();
    wait_for_a_permit();
    remember_resources();
    nest();
    STARVED(hf_commit(s));
    REQUIRE(remembered == 0);
    STARVED(hf_unlock_all(s));
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE(session_can_lock(other, keys[i], HF_ACCESS_EXCLUSIVE));
    STARVED((hf_disconnect(s), HF_OK));
    s = NULL;
    locked_count = 0;
}

TEST_LOOP(each_allocation_of_each_call_fails_in_turn, 2)
{
    int refusals = 0;
    long allowed = 0;

    DAEMON_START("max_locks=10000");
    other = session_open("other");
    for (uint32_t i = 0; i < KEYS; i++)
        keys[i] = key_of_kind((int)i % KEY_KINDS, i);
    size_t descriptors = proc_entry_count("fd");
    do {
        sweep = (struct sweep){.allowed = allowed++, .for_good = _i};
        run_script();
        refusals += sweep.refusals;
    } while (sweep.failed);
    ck_assert_int_gt(refusals, DEPTH);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
}

/* This one also has to map the table. */
TEST(each_allocation_of_the_first_connect_fails_in_turn)
{
    const struct daemon *daemon = DAEMON_START("max_locks=1000", "max_sessions=1");
    size_t descriptors = proc_entry_count("fd");
    long allowed = 0;

    for (;; allowed++) {
        allocator_fail(allowed, false);
        hf_status status = hf_connect(NULL, "first", &s);
        allocator_mend();
        if (!allocator_has_failed()) {
            ASSERT_OK(status);
            break;
        }
        ASSERT_STATUS(status, HF_NO_MEMORY);
        ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
        ck_assert_ptr_null(strstr(file_read("/proc/self/maps"), daemon->dir));
    }
    ck_assert_int_gt(allowed, 1);
    hf_disconnect(s);
}

TEST(a_conflict_has_a_message_without_memory)
{
    DAEMON_START("max_locks=1000");
    s = session_open("asker");
    ASSERT_OK(hf_lock(session_open("holder"), hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    allocator_fail(0, true);
    const char *message = hf_errmsg(s);
    allocator_mend();
    ck_assert_str_ne(message, "");
}
