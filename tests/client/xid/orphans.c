/* Snapshots whose session can no longer use the table: forked, lost or dead. */
#include "tests/client/xid/ids.h"

#include <unistd.h>

struct scene {
    struct daemon *daemon;
    hf_session *writer, *reader;
    hf_snapshot *snapshot;
    hf_xid outer, savepoint, undone, finished;
};

/* The snapshot is taken while outer runs, and outer then commits. */
static struct scene scene_new(void)
{
    struct scene scene = {.daemon = DAEMON_START("max_locks=100000", "xid_history=1000")};

    scene.writer = session_open("writer");
    scene.reader = session_open("reader");
    scene.outer = begin_with_xid(scene.writer);
    scene.savepoint = commit_ids(scene.writer, 1);
    scene.undone = begin_with_xid(scene.writer);
    ASSERT_OK(hf_abort(scene.writer));
    scene.finished = commit_ids(scene.reader, 1);
    scene.snapshot = snapshot_of(scene.reader);
    ASSERT_OK(hf_commit(scene.writer));
    return scene;
}

static void assert_answers_stand(const struct scene *scene)
{
    REQUIRE(hf_snapshot_visible(scene->snapshot, scene->outer) == HF_INVISIBLE);
    REQUIRE(hf_snapshot_visible(scene->snapshot, scene->savepoint) == HF_INVISIBLE);
    REQUIRE(hf_snapshot_running(scene->snapshot, scene->savepoint));
    REQUIRE(hf_snapshot_visible(scene->snapshot, scene->undone) == HF_INVISIBLE);
    REQUIRE(!hf_snapshot_running(scene->snapshot, scene->undone));
    REQUIRE(hf_snapshot_visible(scene->snapshot, scene->finished) == HF_VISIBLE);
}

TEST(a_savepoint_stays_invisible_in_a_fork_child)
{
    struct scene scene = scene_new();
    pid_t child = child_fork();

    assert_answers_stand(&scene);
    if (child == 0)
        _exit(0);
    ck_assert_int_eq(child_wait(child), 0);
}

TEST(a_savepoint_stays_invisible_in_a_retired_table)
{
    struct scene scene = scene_new();

    scene.daemon->damaged = true;
    REQUIRE(unlink(scratch_printf("%s/table", scene.daemon->dir)) == 0);
    WAIT_UNTIL(hf_check(scene.reader) == HF_LOST);
    assert_answers_stand(&scene);
}

TEST(a_fork_child_does_not_guess_once_the_log_has_been_trimmed)
{
    struct scene scene = scene_new();
    _Atomic bool *is_trimmed = scratch_shared(sizeof *is_trimmed);
    pid_t child = child_fork();

    if (child == 0) {
        WAIT_UNTIL(*is_trimmed);
        REQUIRE(hf_snapshot_visible(scene.snapshot, scene.outer) == HF_INVISIBLE);
        REQUIRE(hf_snapshot_visible(scene.snapshot, scene.savepoint) == HF_UNKNOWN);
        REQUIRE(hf_snapshot_running(scene.snapshot, scene.savepoint));
        _exit(0);
    }
    hf_snapshot_release(scene.snapshot);
    /* The log is trimmed whenever it grows, which is every 4,096 inner ids. */
    begin_with_xid(scene.writer);
    commit_ids(scene.writer, 4200);
    *is_trimmed = true;
    ck_assert_int_eq(child_wait(child), 0);
}

TEST_LOOP(a_kept_dead_session_holds_the_horizon_only_with_a_running_id, 2)
{
    _Atomic hf_xid *running = scratch_shared(sizeof *running);
    int until_closed[2];

    DAEMON_START("max_locks=1000");
    hf_session *s = session_open("observer");
    REQUIRE(pipe(until_closed) == 0);
    pid_t child = child_fork();
    if (child == 0) {
        hf_session *dying = session_open("dying");
        int kept;

        ASSERT_OK(hf_lock(dying, hf_id(1), HF_EXCLUSIVE, 0, 0));
        snapshot_of(dying);
        commit_ids(dying, 3);
        *running = _i ? begin_with_xid(dying) : 0;
        ASSERT_OK(hf_keep_fd(dying, &kept));
        close(until_closed[1]);
        _exit(fork() == 0 && read(until_closed[0], &kept, 1) < 0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    hf_xid latest = commit_ids(s, 1);
    WAIT_UNTIL(horizon_of(s) == (_i ? *running : latest + 1));
    ck_assert(!session_can_lock(s, hf_id(1), HF_SHARE));
    if (_i)
        ck_assert_int_eq(state_of(s, *running), HF_XID_RUNNING);
    close(until_closed[1]);
    WAIT_UNTIL(horizon_of(s) == latest + 1);
}
