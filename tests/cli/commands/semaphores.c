/* How the listings, the status and the metrics show semaphores. */
#include "tests/cli/tool.h"

#define GPU hf_name("gpu")

struct scene {
    hf_session *wide, *narrow, *waiter, *locker;
};

/* Of 5 permits, wide has 0, 1 and 3 and narrow has 4. waiter wants two. locker has the lock. */
static struct scene set_scene(void)
{
    DAEMON_START();
    struct scene scene = {session_open("wide"), session_open("narrow"), session_open("waiter"),
                          session_open("locker")};

    ASSERT_OK(hf_sem_acquire(scene.wide, GPU, 5, 4, NULL, 0, 0));
    ASSERT_OK(hf_sem_acquire(scene.narrow, GPU, 5, 1, NULL, 0, 0));
    ASSERT_OK(hf_sem_release(scene.wide, GPU, 2, 0));
    ASSERT_STATUS(hf_sem_acquire(scene.waiter, GPU, 4, 2, NULL, HF_ASYNC, HF_FOREVER), HF_PENDING);
    ASSERT_OK(hf_lock(scene.locker, GPU, HF_EXCLUSIVE, 0, 0));
    return scene;
}

TEST(locks_has_a_row_for_each_holder_and_each_request)
{
    struct scene scene = set_scene();
    json_object *rows = JSON("locks", "--key", "gpu");
    json_object *wide = row_of(rows, hf_session_id(scene.wide));
    json_object *waiter = row_of(rows, hf_session_id(scene.waiter));

    ck_assert_uint_eq(length_of(rows), 4);
    ck_assert_str_eq(text_at(row_of(rows, hf_session_id(scene.locker)), "mode"), "exclusive");
    ck_assert_str_eq(text_at(wide, "mode"), "permit");
    ck_assert_str_eq(text_at(wide, "permits"), "[0,1,3]");
    ck_assert_str_eq(text_at(wide, "granted"), "true");
    ck_assert_str_eq(text_at(waiter, "granted"), "false");
    ck_assert_uint_eq(number_at(waiter, "position"), 1);
    ck_assert_uint_eq(length_of(JSON("locks")), 4);
    ck_assert_uint_eq(length_of(JSON("locks", "--waiting")), 1);
    ck_assert_uint_eq(length_of(JSON("locks", "--prefix", "x")), 0);
    ck_assert_uint_eq(length_of(JSON("locks", "--session", decimal(hf_session_id(scene.wide)))), 1);

    const char *text = EXPECT(0, "locks")->out;
    ASSERT_CONTAINS(text, "permits 0-1,3 of 5");
    ASSERT_CONTAINS(text, "permit 4 of 5");
    ASSERT_CONTAINS(text, "2 of 4 permits");
}

TEST(permits_are_counted_apart_from_locks)
{
    struct scene scene = set_scene();
    json_object *status = JSON("status");
    json_object *wide = row_of(JSON("sessions"), hf_session_id(scene.wide));
    const char *metrics = EXPECT(0, "metrics")->out;

    ck_assert_uint_eq(number_at(status, "locks"), 1);
    ck_assert_uint_eq(number_at(status, "counters/grants"), 1);
    ck_assert_uint_eq(number_at(status, "waiting"), 1);
    ck_assert_uint_eq(number_at(wide, "locks"), 0);
    ck_assert_uint_eq(number_at(wide, "permits"), 3);
    ASSERT_CONTAINS(EXPECT(0, "status")->out, "1 in use; permits 4, holders 2, waiters 1\n");
    ASSERT_CONTAINS(metrics, "\nholdfast_semaphores 1\n");
    ASSERT_CONTAINS(metrics, "\nholdfast_permits 4\n");
    ASSERT_CONTAINS(metrics, "\nholdfast_permit_holders 2\n");
    ASSERT_CONTAINS(metrics, "\nholdfast_permit_waiters 1\n");
}

TEST(only_permits_below_its_limit_block_a_request_and_cancel_ends_it)
{
    struct scene scene = set_scene();
    json_object *tree = JSON("blockers");
    hf_status status;

    ck_assert_uint_eq(length_of(tree), 2);
    ck_assert_str_eq(text_at(tree, "0/label"), "wide");
    ck_assert_str_eq(text_at(tree, "0/hold/mode"), "permit");
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out, "for 2 of 4 permits on \"gpu\" (#1)");
    ck_assert_uint_eq(occurrences(EXPECT(0, "graph")->out, "->"), 1);
    EXPECT(0, "cancel", decimal(hf_session_id(scene.waiter)));
    WAIT_UNTIL((status = hf_finish(scene.waiter)) != HF_PENDING);
    ASSERT_STATUS(status, HF_CANCELED);
}
