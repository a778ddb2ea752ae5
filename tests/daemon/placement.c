/* The warnings about the table's file system. */
#include "tests/daemon/fixture.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool status_says(const char *part)
{
    return strstr(TOOL("status")->out, part) != NULL;
}

/* Resizes another file on the table's file system, so that this percentage stays free. */
static void leave_free(const struct daemon *daemon, unsigned percent)
{
    int fd = open(runtime_file(daemon, "other"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct statvfs system;

    REQUIRE(fd >= 0 && fstatvfs(fd, &system) == 0);
    REQUIRE(posix_fallocate(fd, 0,
                            (off_t)((system.f_bavail - system.f_blocks * percent / 100) *
                                    system.f_frsize)) == 0);
    close(fd);
}

TEST(low_space_is_logged_once_and_shown_while_it_lasts)
{
    struct daemon *daemon = fixture_new();

    enter_mount_namespace();
    mkdir(daemon->dir, 0755);
    REQUIRE(mount("tmpfs", daemon->dir, "tmpfs", 0, "size=32m") == 0);
    daemon_launch(daemon);
    leave_free(daemon, 11);
    ck_assert(!status_says("warning"));
    leave_free(daemon, 9);
    ck_assert(status_says("is low on space"));
    leave_free(daemon, 11);
    ck_assert(status_says("is low on space"));
    leave_free(daemon, 14);
    ck_assert(!status_says("warning"));
    ck_assert_uint_eq(count_occurrences(daemon_log(daemon), "is low on space"), 1);
    ck_assert_uint_eq(count_occurrences(daemon_log(daemon), "has enough space again"), 1);
}

TEST(a_table_on_a_disk_gets_a_warning)
{
    const char *directory = build_path(scratch_printf("on-disk-%d", (int)getpid()));
    struct daemon *daemon = fixture_new();
    struct statfs system;

    REQUIRE(statfs(build_path("."), &system) == 0);
    if (system.f_type == TMPFS_MAGIC)
        test_skip("the build directory is not on a disk");
    enter_mount_namespace();
    mkdir(daemon->dir, 0755);
    REQUIRE(mkdir(directory, 0755) == 0 && mount(directory, daemon->dir, NULL, MS_BIND, NULL) == 0);
    daemon_launch(daemon);
    ck_assert(status_says("is on a disk"));
    daemon_stop(daemon);
    tree_remove(directory);
    ck_assert_uint_eq(count_occurrences(daemon_log(daemon), "is on a disk"), 1);
}
