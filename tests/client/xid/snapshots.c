/* What a snapshot sees, and how long it lasts. */
#include "tests/client/xid/ids.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

TEST(a_snapshot_sees_what_had_committed_and_nothing_later)
{
    DAEMON_START();
    hf_session *a = session_open("a"), *b = session_open("b"), *reader = session_open("reader");
    hf_xid running = begin_with_xid(a);
    hf_xid committed = commit_ids(b, 1);
    hf_xid aborted = begin_with_xid(b);

    ASSERT_OK(hf_abort(b));
    hf_snapshot *snapshot = snapshot_of(reader);
    ASSERT_OK(hf_commit(a));
    hf_xid later = commit_ids(b, 1);

    ck_assert_uint_eq(hf_snapshot_xmin(snapshot), running);
    ck_assert_uint_eq(hf_snapshot_xmax(snapshot), later);
    ck_assert(hf_snapshot_running(snapshot, running) && hf_snapshot_running(snapshot, later));
    ck_assert(!hf_snapshot_running(snapshot, committed) && !hf_snapshot_running(snapshot, aborted));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, committed), HF_VISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, running), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, aborted), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, later), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, 0), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot_of(reader), running), HF_VISIBLE);
}

/* With the outermost id given before the snapshot, and after it. */
TEST_LOOP(own_ids_are_visible_until_they_abort, 2)
{
    DAEMON_START();
    hf_session *s = session_open("s"), *other = session_open("other");

    ASSERT_OK(hf_begin(s));
    if (_i == 0)
        xid_of(s);
    hf_snapshot *snapshot = snapshot_of(s);
    hf_xid outermost = xid_of(s);
    hf_xid foreign = commit_ids(other, 1);
    hf_xid kept = begin_with_xid(s);
    ASSERT_OK(hf_commit(s));
    hf_xid undone = begin_with_xid(s);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, undone), HF_VISIBLE);
    ASSERT_OK(hf_abort(s));

    ck_assert(!hf_snapshot_running(snapshot, outermost));
    ck_assert(!hf_snapshot_running(snapshot, kept));
    ck_assert(!hf_snapshot_running(snapshot, undone));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, outermost), HF_VISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, kept), HF_VISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, undone), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, foreign), HF_INVISIBLE);
}

TEST(a_snapshot_from_outside_a_transaction_has_no_own_ids)
{
    DAEMON_START();
    hf_session *s = session_open("s");
    hf_snapshot *outside = snapshot_of(s);
    hf_xid xid = begin_with_xid(s);
    hf_snapshot *inside = snapshot_of(s); /* nothing has finished between the two */

    ck_assert(hf_snapshot_running(outside, xid));
    ck_assert_int_eq(hf_snapshot_visible(outside, xid), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(inside, xid), HF_VISIBLE);
}

TEST_LOOP(a_snapshot_that_outlives_its_transaction_keeps_only_that_ones_ids, 2)
{
    DAEMON_START();
    hf_session *s = session_open("s");
    hf_owner *session_owner = hf_owner_current(s);
    hf_visibility expected = _i ? HF_VISIBLE : HF_INVISIBLE;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_owner_switch(s, session_owner));
    hf_snapshot *snapshot = snapshot_of(s);
    hf_xid own = xid_of(s);
    hf_xid own_inner = begin_with_xid(s);
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(_i ? hf_commit(s) : hf_abort(s));
    hf_xid next = begin_with_xid(s);

    ck_assert(!hf_snapshot_running(snapshot, own) && !hf_snapshot_running(snapshot, own_inner));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, own), expected);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, own_inner), expected);
    ck_assert(hf_snapshot_running(snapshot, next));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, next), HF_INVISIBLE);
}

TEST(the_oldest_snapshot_holds_the_horizon_until_it_or_its_owner_ends)
{
    DAEMON_START();
    hf_session *s = session_open("reader"), *writer = session_open("writer");
    hf_xid first = commit_ids(writer, 1);
    hf_snapshot *oldest = snapshot_of(s);
    hf_xid second = commit_ids(writer, 1);

    ASSERT_OK(hf_begin(s));
    snapshot_of(s);
    hf_xid third = commit_ids(writer, 1);
    ck_assert_uint_eq(horizon_of(writer), first + 1);
    hf_snapshot_release(oldest);
    ck_assert_uint_eq(horizon_of(writer), second + 1);
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_eq(horizon_of(writer), third + 1);
}

TEST(status_names_who_holds_the_horizon_back)
{
    DAEMON_START();
    hf_session *s = session_open("nightly report"), *writer = session_open("writer");

    commit_ids(writer, 1);
    hf_xid xmin = hf_snapshot_xmin(snapshot_of(s));
    commit_ids(writer, 100);
    const char *status = TOOL("status", "--json")->out;
    ASSERT_CONTAINS(status, "nightly report");
    ASSERT_CONTAINS(status, scratch_printf("%lu", (unsigned long)xmin));
}

TEST(killed_readers_use_up_no_slots_and_pin_nothing)
{
    enum {
        SLOTS = 8
    };
    DAEMON_START("max_sessions=8");
    hf_session *s = session_open("writer");
    hf_xid last = 0;

    for (int i = 0; i < 10 * SLOTS; i++) {
        struct actor *reader = actor_start("reader");

        actor_take_snapshot(reader);
        last = commit_ids(s, 1);
        ck_assert_uint_le(horizon_of(s), last);
        child_kill(reader->pid);
    }
    WAIT_UNTIL(horizon_of(s) == last + 1);
}

/* The model: a clock, and for each id the time at which it finished. */
enum {
    WRITERS = 800,
    STEPS = 12000,
    DEPTH_MAX = 4,
    KEPT_SNAPSHOTS = 6,
};

struct model {
    struct modeled_id {
        hf_xid xid;
        int writer, depth; /* a committed inner id moves out to its parent's depth */
        int finished_at;   /* 0 while it runs */
        bool committed;
    } ids[WRITERS + STEPS];
    int id_count;
    int clock;
    hf_session *writers[WRITERS];
    int depths[WRITERS];
};

static void model_begin(struct model *model, int writer)
{
    model->ids[model->id_count++] =
        (struct modeled_id){.xid = begin_with_xid(model->writers[writer]),
                            .writer = writer,
                            .depth = ++model->depths[writer]};
}

static void model_end(struct model *model, int writer, bool commit)
{
    int depth = model->depths[writer]--;

    ASSERT_OK((commit ? hf_commit : hf_abort)(model->writers[writer]));
    for (struct modeled_id *id = model->ids; id < model->ids + model->id_count; id++) {
        if (id->writer != writer || id->finished_at || id->depth != depth)
            continue;
        if (commit && depth > 1) {
            id->depth--;
        } else {
            id->finished_at = model->clock;
            id->committed = commit;
        }
    }
}

static void model_compare(const struct model *model, hf_snapshot *snapshot, int taken_at)
{
    for (const struct modeled_id *id = model->ids; id < model->ids + model->id_count; id++) {
        bool running = !id->finished_at || id->finished_at > taken_at;

        REQUIRE(hf_snapshot_running(snapshot, id->xid) == running);
        REQUIRE(hf_snapshot_visible(snapshot, id->xid) ==
                (!running && id->committed ? HF_VISIBLE : HF_INVISIBLE));
        REQUIRE(running ? id->xid >= hf_snapshot_xmin(snapshot)
                        : id->xid < hf_snapshot_xmax(snapshot));
    }
}

/* Below, about and far above the size from which lookups use a hash set. */
TEST_LOOP(snapshots_agree_with_a_plain_model, 3)
{
    const int writer_count = (const int[]){10, 64, WRITERS}[_i];
    struct model *model = scratch_alloc(sizeof *model);
    hf_snapshot *snapshots[KEPT_SNAPSHOTS] = {0};
    int taken_at[KEPT_SNAPSHOTS] = {0};
    struct rlimit files;

    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < 4 * (rlim_t)writer_count)
        test_skip("too few file descriptors");
    DAEMON_START();
    hf_session *reader = session_open("reader");
    for (int writer = 0; writer < writer_count; writer++) {
        model->writers[writer] = session_open("writer");
        model_begin(model, writer);
    }
    srandom(1);
    for (model->clock = 1; model->clock <= STEPS; model->clock++) {
        int writer = (int)(random() % writer_count), kept = (int)(random() % KEPT_SNAPSHOTS);

        if (model->depths[writer] < DEPTH_MAX && random() % 3 == 0)
            model_begin(model, writer);
        else
            model_end(model, writer, random() % 4 != 0);
        if (model->depths[writer] == 0)
            model_begin(model, writer);
        if (random() % 100 != 0)
            continue;
        if (snapshots[kept])
            model_compare(model, snapshots[kept], taken_at[kept]);
        hf_snapshot_release(snapshots[kept]);
        snapshots[kept] = snapshot_of(reader);
        taken_at[kept] = model->clock;
    }
}

static struct {
    hf_session *observer;
    hf_snapshot **page;
    hf_xid horizon;
} midway;

static void look_at_the_horizon(int number)
{
    (void)number;
    hf_horizon(midway.observer, &midway.horizon);
    mprotect((void *)midway.page, sizeof(void *), PROT_READ | PROT_WRITE);
}

/* With more busy processes than cores, some process is always in the middle of taking one. */
TEST(a_snapshot_being_taken_holds_the_horizon_no_lower_than_the_one_before)
{
    DAEMON_START();
    hf_session *s = session_open("s");
    const struct sigaction action = {.sa_handler = look_at_the_horizon};

    midway.observer = session_open("observer");
    midway.page =
        (hf_snapshot **)mmap(NULL, sizeof(void *), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE((void *)midway.page != MAP_FAILED && sigaction(SIGSEGV, &action, NULL) == 0);
    hf_xid last = commit_ids(midway.observer, 10);

    hf_snapshot_release(snapshot_of(s));
    ASSERT_OK(hf_snapshot_take(s, midway.page));
    ck_assert_uint_gt(midway.horizon, last);
    ck_assert_uint_le(midway.horizon, hf_snapshot_xmin(*midway.page));
}
