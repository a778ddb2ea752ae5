/* The detector beside a latch whose owner does not go on, as if stopped in a debugger. */
#include "shm/core/key.h"
#include "shm/core/slot.h"
#include "shm/lock/bucket.h"
#include "tests/daemon/deadlock/pairs.h"
#include "tests/support/session.h"
#include "tests/support/test.h"

struct stall {
    struct table table;
    struct agent agent;
    struct latch latch;
};

/* Takes the latch of an id's bucket in the name of an idle session. */
static void stall_begin(struct stall *stall, const struct daemon *daemon, hf_session *s,
                        uint64_t id)
{
    struct table *table = &stall->table;

    attach_table(table, daemon);

    uint32_t slot = slot_find(table, hf_session_id(s));

    stall->agent = (struct agent){
        .table = table, .slot = &table->slots[slot], .index = slot, .liveness.fd = -1};
    REQUIRE(bucket_enter_by(&stall->latch, &stall->agent,
                            key_bucket(table, key_make(KEY_ID, id, 0)), NO_DEADLINE));
}

static void stall_end(struct stall *stall)
{
    bucket_leave(&stall->latch);
    table_detach(&stall->table);
}

TEST(a_stuck_latch_delays_only_its_own_cycle)
{
    struct daemon *daemon = DAEMON_START("deadlock_timeout=600s");
    hf_session *delayed = close_cycle(open_cycle(1));
    hf_session *other = close_cycle(open_cycle(3));
    struct stall stall;

    stall_begin(&stall, daemon, session_open("stopped"), 1);
    daemon_stop(daemon);
    daemon_add_args(daemon, ARGS("--set", "deadlock_timeout=1ms"));
    daemon_launch(daemon);
    ASSERT_STATUS(await_result(other), HF_DEADLOCK);
    ASSERT_STATUS(hf_finish(delayed), HF_PENDING);
    stall_end(&stall);
    ASSERT_STATUS(await_result(delayed), HF_DEADLOCK);
}

TEST(a_latch_that_is_kept_for_a_second_is_logged_with_its_owner)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("delayed");
    struct stall stall;

    stall_begin(&stall, daemon, session_open("stopped"), 1);
    WAIT_UNTIL(hf_lock(s, hf_id(1), HF_SHARE, 0, 1200) == HF_TIMEOUT &&
               strstr(daemon_log(daemon), "\"stopped\") has kept the latch"));
    stall_end(&stall);
}
