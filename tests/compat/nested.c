/* Nested sessions beside the library of release 0.1, on a live table that its daemon made. */
#include "tests/client/lock/family.h"
#include "tests/compat/release.h"
#include "tests/support/harness.h"

#include <dlfcn.h>

#define KEY hf_id(1)

static hf_session *parent, *old;
static uint64_t old_id;
static __typeof__(hf_lock) *old_lock;
static __typeof__(hf_unlock) *old_unlock;

static void start(void)
{
    void *library = dlopen(release_path(".libs/libholdfast.so.0"), RTLD_NOW | RTLD_DEEPBIND);
    struct daemon *daemon = daemon_new();
    __typeof__(hf_connect) *old_connect;
    hf_session *refused;

    REQUIRE(library != NULL);
    old_connect = dlsym(library, "hf_connect");
    old_lock = dlsym(library, "hf_lock");
    old_unlock = dlsym(library, "hf_unlock");
    REQUIRE(old_lock != hf_lock);
    daemon_add_args(daemon, ARGS("--set", "deadlock_timeout=60s"));
    daemon_launch_release(daemon);
    ASSERT_OK(old_connect(NULL, "old", &old));
    old_id = ((__typeof__(hf_session_id) *)dlsym(library, "hf_session_id"))(old);
    parent = session_open("parent");
    ASSERT_STATUS(open_below(hf_session_handle(parent), 0, &refused), HF_VERSION);
    daemon_stop(daemon);
    daemon_launch_current(daemon);
}

TEST(a_child_gets_the_grant_that_an_old_library_withholds)
{
    start();
    hf_session *child = child_of(parent, 0);

    ASSERT_OK(hf_lock(parent, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(old_lock(old, KEY, HF_SHARE, 0, 0));
    must_wait(child, KEY, HF_EXCLUSIVE);
    ASSERT_OK(old_unlock(old, KEY, HF_SHARE, 0));
    ASSERT_OK(session_await_finish(child));
}

TEST(an_old_library_waits_for_both_a_parent_and_its_child)
{
    start();
    hf_session *child = child_of(parent, 0);

    ASSERT_OK(hf_lock(parent, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(old_lock(old, KEY, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    ASSERT_OK(hf_lock(child, KEY, HF_EXCLUSIVE, 0, 0));
    ck_assert_uint_eq(session_blocker_count(parent, old_id), 2);
    ASSERT_OK(hf_unlock(parent, KEY, HF_EXCLUSIVE, 0));
    ck_assert_uint_eq(session_blocker_count(parent, old_id), 1);
    ASSERT_OK(hf_unlock(child, KEY, HF_EXCLUSIVE, 0));
    ck_assert_uint_eq(session_blocker_count(parent, old_id), 0);
}
