/* This build's daemon and that of release 0.1 never serve from one directory at once. */
#include "tests/compat/release.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

/* The second has a state directory of its own, so that only the runtime directory can stop it. */
static void assert_refused(const char *program, const struct daemon *first)
{
    const struct program *second =
        RUN(program, "--runtime-dir", first->dir, "--state-dir", scratch_path("second-state"));

    ck_assert_int_eq(second->status, 1);
    ASSERT_CONTAINS(second->err, "another holdfastd is already running");
    ck_assert(daemon_answers(first->socket));
}

static struct daemon *prepare_first(void)
{
    struct daemon *daemon = daemon_new();

    REQUIRE(mkdir(daemon->dir, 0755) == 0 && chmod(daemon->dir, 0755) == 0);
    daemon_add_args(daemon, ARGS("--state-dir", scratch_path("first-state")));
    return daemon;
}

TEST(this_daemon_does_not_start_beside_the_old_one)
{
    struct daemon *first = prepare_first();

    daemon_launch_release(first);
    assert_refused(build_path("holdfastd"), first);
}

TEST(the_old_daemon_does_not_start_beside_this_one)
{
    struct daemon *first = prepare_first();

    daemon_launch_current(first);
    assert_refused(release_path("holdfastd"), first);
}

static bool is_locked_by_another(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) != 0 || flock(fd, LOCK_UN) != 0;
}

/* The old daemon knows only of a flock on the directory, which any user who can read it may take.
 */
TEST_LOOP(the_old_daemon_is_kept_out_after_a_stranger_had_locked_the_directory, 2)
{
    struct daemon *first = prepare_first();
    int fd = open(first->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    REQUIRE(flock(fd, _i == 0 ? LOCK_SH : LOCK_EX) == 0);
    daemon_launch_current(first);
    REQUIRE(flock(fd, LOCK_UN) == 0);
    WAIT_UNTIL(is_locked_by_another(fd));
    assert_refused(release_path("holdfastd"), first);
}
