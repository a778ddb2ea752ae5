/* A snapshot that is made from the last one follows writers that use the library of release 0.1. */
#include "tests/compat/release.h"
#include "tests/support/harness.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    SESSIONS = 150, /* among fewer, most snapshots would read every session's cell */
    WRITERS = 8,
    STEPS = 1000,
};

struct given {
    hf_xid id;
    hf_session *session; /* NULL once the id has finished */
    bool is_committed;
};

static struct given given[STEPS + WRITERS];
static size_t given_count;
static void *library;

#define OLD(name) ((__typeof__(name) *)dlsym(library, #name))

static void begin(hf_session *s)
{
    struct given *new = &given[given_count++];

    new->session = s;
    ASSERT_OK(OLD(hf_begin)(s));
    ASSERT_OK(OLD(hf_xid_assign)(s, &new->id));
}

static void use_a_savepoint(hf_session *s, bool commit)
{
    begin(s);
    ASSERT_OK(commit ? OLD(hf_commit)(s) : OLD(hf_abort)(s));
    if (!commit)
        given[given_count - 1].session = NULL;
}

static void end_and_begin(hf_session *s, bool commit)
{
    ASSERT_OK(commit ? OLD(hf_commit)(s) : OLD(hf_abort)(s));
    for (size_t i = 0; i < given_count; i++)
        if (given[i].session == s)
            given[i] = (struct given){.id = given[i].id, .is_committed = commit};
    begin(s);
}

static void check_a_snapshot(hf_session *reader)
{
    hf_snapshot *snapshot;
    hf_xid horizon;

    ASSERT_OK(hf_snapshot_take(reader, &snapshot));
    ASSERT_OK(hf_horizon(reader, &horizon));
    REQUIRE(horizon == hf_snapshot_xmin(snapshot));
    for (size_t i = 0; i < given_count; i++) {
        REQUIRE(hf_snapshot_running(snapshot, given[i].id) == (given[i].session != NULL));
        REQUIRE(hf_snapshot_visible(snapshot, given[i].id) ==
                (given[i].is_committed ? HF_VISIBLE : HF_INVISIBLE));
    }
    hf_snapshot_release(snapshot);
}

/* Under the old daemon, and under this build's after it has taken over halfway. */
TEST(snapshots_follow_the_old_librarys_transactions)
{
    struct daemon *daemon = daemon_new();
    hf_session *sessions[SESSIONS];

    library = dlopen(release_path(".libs/libholdfast.so.0"), RTLD_NOW | RTLD_DEEPBIND);
    REQUIRE(library != NULL);
    daemon_launch_release(daemon);
    hf_session *reader = session_open("reader");

    for (int i = 0; i < SESSIONS; i++)
        ASSERT_OK(OLD(hf_connect)(NULL, "old", &sessions[i]));
    for (int i = 0; i < WRITERS; i++)
        begin(sessions[i]);
    srandom(1);
    for (int step = 0; step < STEPS; step++) {
        hf_session *s = sessions[random() % WRITERS];
        long choice = random() % 40;

        if (step == STEPS / 2) {
            daemon_stop(daemon);
            daemon_launch_current(daemon);
        }
        if (choice < 4)
            use_a_savepoint(s, choice % 2);
        else
            end_and_begin(s, choice % 4 != 0);
        if (random() % 3 != 0)
            check_a_snapshot(reader);
    }
    for (int i = 0; i < SESSIONS; i++)
        OLD(hf_disconnect)(sessions[i]);
}
