/* A pending pthread_cancel takes effect after a call of the library, never inside one. */
#include "client/core/session.h"
#include "shm/xid/horizon.h"
#include "tests/client/common.h"
#include "tests/client/xid/ids.h"

#include <sched.h>
#include <unistd.h>

static hf_session *s, *holder;
static struct journal journal;
static hf_status outcome;
static int kept_fd = -1;

static hf_status connect_and_disconnect(void)
{
    hf_session *own;
    hf_status status = hf_connect(NULL, "own", &own);

    if (status != HF_OK)
        return status;
    status = hf_lock(own, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER);
    hf_disconnect(own);
    return status;
}

static hf_status open_in_vain(void)
{
    hf_session *own;

    return hf_open(&(hf_options){sizeof(hf_options), .socket = scratch_dir(), .timeout_ms = 10},
                   &own);
}

static hf_status keep(void)
{
    return hf_keep_fd(s, &kept_fd);
}

static hf_status advance(void)
{
    return hf_xid_advance(s, UINT64_C(1) << 50);
}

static hf_status wait_in_vain(void)
{
    return hf_lock(s, hf_id(1), HF_SHARE, 0, 5);
}

static hf_status try_in_vain(void)
{
    hf_status status = hf_lock(s, hf_id(1), HF_SHARE, 0, 0);

    return hf_errmsg(s)[0] != '\0' ? status : HF_OK;
}

static hf_status finish(void)
{
    hf_status status = hf_lock(s, hf_id(1), HF_SHARE, HF_ASYNC, 5);

    while (status == HF_PENDING) {
        sched_yield();
        status = hf_finish(s);
    }
    return status;
}

/* The id runs and nobody holds its lock, as in the moment after it is drawn. */
static hf_status wait_for_an_unlocked_id(void)
{
    hf_xid xid;
    hf_status status;

    hf_snapshot_release(snapshot_of(holder));
    REQUIRE(xid_assign(&holder->agent, &xid) == XID_OK);
    status = hf_xid_wait(s, xid, 0, 5);
    xid_pin(&holder->agent);
    xid_finish(&holder->table, holder->agent.index, OUTCOME_ABORTED);
    xid_unpin(holder->agent.slot);
    return status;
}

static void release_at_a_cancellation_point(uint64_t value, bool commit, void *arg)
{
    pthread_testcancel();
    journal_release(value, commit, arg);
}

static hf_status commit_with_callbacks(void)
{
    static const hf_resource_kind kind = {"kind", release_at_a_cancellation_point, &journal,
                                          .phase = HF_BEFORE_LOCKS};
    hf_status status;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_remember(hf_owner_current(s), &kind, 1));
    ASSERT_OK(hf_remember(hf_owner_current(s), &kind, 2));
    status = hf_commit(s);
    REQUIRE(journal.count == 2);
    return status;
}

/* The child closes the sessions' descriptors before fork returns. */
static hf_status fork_and_reap(void)
{
    pid_t child = fork();
    int state, code;

    if (child == 0)
        _exit(42);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    code = child_wait(child);
    pthread_setcancelstate(state, NULL);
    return code == 42 ? HF_OK : HF_SYSTEM;
}

static const struct scene {
    hf_status (*run)(void);
    hf_status expected;
} scenes[] = {
    {connect_and_disconnect, HF_PENDING},
    {open_in_vain, HF_UNAVAILABLE},
    {keep, HF_OK},
    {advance, HF_OK},
    {wait_in_vain, HF_TIMEOUT},
    {try_in_vain, HF_BUSY},
    {finish, HF_TIMEOUT},
    {wait_for_an_unlocked_id, HF_TIMEOUT},
    {commit_with_callbacks, HF_OK},
    {fork_and_reap, HF_OK},
};

static void *run_canceled(void *scene)
{
    pthread_cancel(pthread_self());
    outcome = ((const struct scene *)scene)->run();
    pthread_testcancel();
    return NULL;
}

TEST_LOOP(a_canceled_thread_finishes_its_call, COUNT_OF(scenes))
{
    pthread_t thread;
    void *result;

    DAEMON_START("max_locks=1000");
    size_t descriptors = proc_entry_count("fd");
    s = session_open("canceled");
    holder = session_open("holder");
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_EXCLUSIVE, 0, 0));
    outcome = HF_LOST;
    REQUIRE(pthread_create(&thread, NULL, run_canceled, (void *)&scenes[_i]) == 0);
    REQUIRE(pthread_join(thread, &result) == 0);
    ASSERT_STATUS(outcome, scenes[_i].expected);
    REQUIRE(result == PTHREAD_CANCELED);

    session_close(holder);
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, HF_FOREVER));
    session_close(s);
    if (kept_fd >= 0)
        close(kept_fd);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
}
