/* Names in allow_users and allow_groups, with a user database of the test's own. */
#include "tests/daemon/fixture.h"

#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

/* Puts scratch files in place of /etc/passwd and /etc/group. */
static void use_own_database(void)
{
    static const char *const files[][2] = {
        {"nsswitch.conf", "passwd: files\ngroup: files\n"},
        {"passwd", "ann:x:71:71::/:\nbob:x:72:72::/:\no'brien:x:73:73::/:\n"},
        {"group", "backup:x:81:\nusers:x:82:\nbackup users:x:83:\n"},
    };

    enter_mount_namespace();
    if (access("/run/nscd/socket", F_OK) == 0)
        test_skip("nscd would answer from the real database");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = scratch_path(files[i][0]);

        file_write(path, files[i][1]);
        if (mount(path, scratch_printf("/etc/%s", files[i][0]), NULL, MS_BIND, NULL) < 0)
            test_skip("cannot replace the user database");
    }
}

/* Opening a FIFO without a writer hangs, as a directory service that is down does. */
static void make_users_hang(void)
{
    REQUIRE(mkfifo(scratch_path("fifo"), 0644) == 0);
    REQUIRE(mount(scratch_path("fifo"), "/etc/passwd", NULL, MS_BIND, NULL) == 0);
}

static struct daemon *start_with(const char *text)
{
    struct daemon *daemon = fixture_new();

    file_write(scratch_path("conf"), text);
    daemon_add_args(daemon, ARGS("--config", scratch_path("conf")));
    daemon_launch(daemon);
    return daemon;
}

static const struct {
    const char *text, *out; /* out is NULL if the text is refused */
    const char *err;
} lists[] = {
    {"allow_groups = \"backup users\"", "allow_groups = 83\n", NULL},
    {"allow_groups = backup users", "allow_groups = 81 82\n", NULL},
    {"allow_groups = 'backup users', users", "allow_groups = 83 82\n", NULL},
    {"allow_groups = \"'backup users'\"", "allow_groups = 83\n", NULL},
    {"allow_groups = \"backup, users\"", "allow_groups = 81 82\n", NULL},
    {"allow_groups = \"5 6\"", "allow_groups = 5 6\n", NULL},
    {"allow_groups = \"backup users, 5\"", "allow_groups = 83 5\n", NULL},
    {"allow_groups = domain users", NULL, "no group \"domain\"; put quotes around a name"},
    {"allow_users = \"ann bob\"", NULL, "no user \"ann bob\"; a quoted name is one name"},
    {"allow_users = o'brien # a comment", "allow_users = 73\n", NULL},
    {"allow_users = ann; bob", NULL,
     "conf:1: \";\" begins a comment, so the list ends after \"ann\""},
    {"allow_users = ann;bob;o'brien", NULL, "put commas between names"},
    {"allow_users = ann ; bob", "allow_users = 71\n", "put commas between names"},
    {"allow_users = ann; the admin", "allow_users = 71\n", "put commas between names"},
    {"allow_users = ann ; the admin", "allow_users = 71\n", NULL},
    {"allow_users = ann;", "allow_users = 71\n", NULL},
    {"allow_users = ann\n\nallow_users = gone", NULL, "conf:3: allow_users: there is no user"},
};

TEST(a_list_is_read_as_it_was_meant_or_gets_a_message)
{
    use_own_database();
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct program *run;

        file_write(scratch_path("conf"), lists[i].text);
        run = RUN("holdfastd", "--check", "--config", scratch_path("conf"));
        ck_assert_msg(run->status == (lists[i].out != NULL ? 0 : EX_CONFIG), "%s: %s",
                      lists[i].text, run->err);
        if (lists[i].out != NULL)
            ASSERT_CONTAINS(run->out, lists[i].out);
        if (lists[i].err != NULL)
            ASSERT_CONTAINS(run->err, lists[i].err);
        else
            ck_assert_str_eq(run->err, "");
    }
}

TEST(a_doubtful_semicolon_does_not_keep_the_daemon_from_starting)
{
    ASSERT_CONTAINS(daemon_log(start_with("allow_users = 71; 72")), "put commas between names");
}

TEST(a_missing_name_is_a_warning_at_start_and_is_admitted_once_it_exists)
{
    struct daemon *daemon;

    use_own_database();
    daemon = start_with("allow_users = late, ann");
    ASSERT_CONTAINS(daemon_log(daemon), "conf:1: allow_users: there is no user \"late\"");
    ASSERT_CONTAINS(TOOL("status")->out, "warning    allow_users: late has not been found");
    ASSERT_OK(connect_as(71, 71));
    ASSERT_STATUS(connect_as(74, 74), HF_DENIED);
    file_write(scratch_path("passwd"), "late:x:74:74::/:\n");
    daemon_await_log(daemon, "found every name");
    ASSERT_OK(connect_as(71, 71));
    ASSERT_OK(connect_as(74, 74));
    ck_assert_ptr_null(strstr(TOOL("status")->out, "warning    allow_"));
}

/* The group backup is 81 and users is 82. There is no group domain. */
static const struct {
    const char *text;
    hf_status backup, users;
} phrases[] = {
    {"allow_groups = domain users, backup", HF_OK, HF_DENIED},
    {"allow_groups = users domain 'backup'", HF_OK, HF_DENIED},
    {"allow_groups = domain 82", HF_DENIED, HF_DENIED},
    {"allow_groups = domain backup\nallow_groups = domain users", HF_DENIED, HF_DENIED},
    {"allow_groups = domain users backup, users", HF_DENIED, HF_OK},
    {"allow_groups = backup users , domain", HF_OK, HF_OK},
};

TEST_LOOP(words_that_may_be_one_name_admit_nobody_until_all_are_found, COUNT_OF(phrases))
{
    struct daemon *daemon;

    use_own_database();
    daemon = start_with(phrases[_i].text);
    ASSERT_STATUS(connect_as(75, 81), phrases[_i].backup);
    ASSERT_STATUS(connect_as(75, 82), phrases[_i].users);
    file_write(scratch_path("group"), "domain:x:84:\n");
    daemon_await_log(daemon, "found every name");
    ASSERT_OK(connect_as(75, 82));
}

TEST(a_reload_looks_names_up_and_refuses_a_missing_one)
{
    struct daemon *daemon;

    use_own_database();
    daemon = start_with("allow_users = late");
    file_write(scratch_path("conf"), "allow_users = bob, late");
    daemon_reload(daemon);
    ASSERT_CONTAINS(daemon_log(daemon), "the settings stay as they were");
    ASSERT_STATUS(connect_as(72, 72), HF_DENIED);
    file_write(scratch_path("conf"), "allow_users = bob");
    daemon_reload(daemon);
    ASSERT_OK(connect_as(72, 72));
    ck_assert_ptr_null(strstr(TOOL("status")->out, "warning    allow_"));
}

TEST(a_lookup_that_hangs_holds_up_neither_the_start_nor_other_names_nor_the_stop)
{
    struct daemon *daemon;

    use_own_database();
    make_users_hang();
    daemon = start_with("allow_users = ann\nallow_groups = backup");
    ASSERT_CONTAINS(daemon_log(daemon), "\"ann\" (the user database has not answered)");
    ASSERT_OK(connect_as(75, 81));
    REQUIRE(kill(daemon->pid, SIGHUP) == 0);
    ASSERT_STATUS(connect_as(71, 71), HF_DENIED);
    daemon_stop(daemon);
}
