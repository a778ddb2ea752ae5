/* holdfastd --user. */
#include "tests/daemon/fixture.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* Hides the real /run and /var/lib, and makes a home and a runtime directory. */
static void log_in(void)
{
    enter_mount_namespace();
    REQUIRE(mount("tmpfs", "/run", "tmpfs", 0, NULL) == 0);
    REQUIRE(mount("tmpfs", "/var/lib", "tmpfs", 0, NULL) == 0);
    REQUIRE(mkdir(scratch_path("xdg"), 0700) == 0);
    setenv("HOME", scratch_path("home"), 1);
    setenv("XDG_RUNTIME_DIR", scratch_path("xdg"), 1);
    unsetenv("XDG_STATE_HOME");
    unsetenv("XDG_CONFIG_HOME");
}

/* Starts a daemon, which must name this directory's socket, and points clients at it. */
static struct program *start_in(const char *directory)
{
    struct program *daemon = program_start(ARGS("holdfastd", "--user", SMALL_TABLE));
    const char *socket = scratch_printf("%s/socket", directory);
    struct stat status;

    WAIT_UNTIL(strstr(file_read(daemon->err_path), "export") != NULL);
    ASSERT_CONTAINS(file_read(daemon->err_path),
                    scratch_printf("export HOLDFAST_SOCKET=%s\n", socket));
    REQUIRE(stat(directory, &status) == 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0700);
    setenv("HOLDFAST_SOCKET", socket, 1);
    ASSERT_OK(try_connect());
    return daemon;
}

TEST(a_user_has_one_daemon_whose_locks_outlast_it)
{
    struct program *daemon;

    log_in();
    daemon = start_in(scratch_path("xdg/holdfast"));
    start_holder(1);
    ck_assert_int_eq(access(scratch_path("home/.local/state/holdfast/xids"), F_OK), 0);
    unsetenv("XDG_RUNTIME_DIR");
    ASSERT_CONTAINS(RUN("holdfastd", "--user")->err, "another holdfastd is already running");
    setenv("XDG_RUNTIME_DIR", scratch_path("xdg"), 1);
    child_kill(daemon->pid);
    start_in(scratch_path("xdg/holdfast"));
    ck_assert(!newcomer_can_lock(hf_id(1)));
}

TEST(a_user_daemon_warns_of_logout_until_the_user_lingers)
{
    const struct passwd *user;
    struct program *daemon;

    log_in();
    user = getpwuid(geteuid());
    if (user == NULL)
        test_skip("this user has no name");
    daemon = start_in(scratch_path("xdg/holdfast"));
    ASSERT_CONTAINS(file_read(daemon->err_path), "loginctl enable-linger");
    ASSERT_CONTAINS(TOOL("status")->out, "removed when you log out");
    REQUIRE(RUN("mkdir", "-p", "/var/lib/systemd/linger")->status == 0);
    file_write(scratch_printf("/var/lib/systemd/linger/%s", user->pw_name), "");
    ck_assert_ptr_null(strstr(TOOL("status")->out, "log out"));
}

TEST(a_user_daemon_finds_the_runtime_directory_without_its_variable)
{
    const char *usual = scratch_printf("/run/user/%u", (unsigned)geteuid());

    log_in();
    setenv("XDG_RUNTIME_DIR", "relative", 1);
    REQUIRE(RUN("mkdir", "-p", usual)->status == 0);
    start_in(scratch_printf("%s/holdfast", usual));
}

TEST(a_user_without_a_runtime_directory_is_served_from_the_state_directory)
{
    struct program *daemon;

    log_in();
    unsetenv("XDG_RUNTIME_DIR");
    setenv("XDG_STATE_HOME", scratch_path("st"), 1);
    daemon = start_in(scratch_path("st/holdfast"));
    ck_assert_ptr_null(strstr(file_read(daemon->err_path), "log out"));
}

TEST(a_user_daemon_reads_the_users_settings)
{
    setenv("HOME", scratch_dir(), 1);
    unsetenv("XDG_CONFIG_HOME");
    ASSERT_CONTAINS(RUN("holdfastd", "--user", "--check")->out, "max_sessions = 4096\n");
    REQUIRE(RUN("mkdir", "-p", scratch_path(".config/holdfast"))->status == 0);
    file_write(scratch_path(".config/holdfast/holdfastd.conf"), "max_sessions = 7");
    ASSERT_CONTAINS(RUN("holdfastd", "--user", "--check")->out, "max_sessions = 7\n");
    setenv("XDG_CONFIG_HOME", scratch_path("elsewhere"), 1);
    ASSERT_CONTAINS(RUN("holdfastd", "--user", "--check")->out, "max_sessions = 4096\n");
}
