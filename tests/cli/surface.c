/*
 * Commands, options, settings, JSON fields and metrics are permanent. surface.txt has a line for
 * each: one may be added, and none changed or removed.
 */
#include "tests/cli/tool.h"

#include "common/mode.h"
#include "tests/support/keeper.h"

static const char *found = "\n";

static bool has_line(const char *lines, const char *line)
{
    return strstr(lines, scratch_printf("\n%s\n", line)) != NULL;
}

static void note(const char *line)
{
    if (!has_line(found, line))
        found = scratch_printf("%s%s\n", found, line);
}

/* Takes the next line that is not empty from a text of the test's own. NULL at its end. */
static char *next_line(char **text)
{
    return strtok_r(*text, "\n", text);
}

static const char *lines_not_in(const char *lines, const char *others)
{
    char *rest = scratch_printf("%s", lines);
    const char *missing = "";

    for (const char *line; (line = next_line(&rest)) != NULL;)
        if (!has_line(others, line))
            missing = scratch_printf("%s%s\n", missing, line);
    return missing;
}

/* An option's line in a help text begins with its spellings, which two spaces end. */
static void note_options(const char *command, char *help)
{
    for (char *line; (line = next_line(&help)) != NULL;) {
        char *gap;

        line += strspn(line, " ");
        gap = strstr(line, "  ");
        if (line[0] != '-')
            continue;
        if (gap != NULL)
            *gap = '\0';
        for (const char *word; (word = strtok_r(line, " ,[", &line)) != NULL;)
            if (word[0] == '-')
                note(scratch_printf("option %s %s", command, word));
    }
}

static void note_programs(void)
{
    char *help = EXPECT(0, "--help")->out;
    char *settings = RUN("holdfastd", "--check", "--config", "/dev/null")->out;

    for (char *line; (line = next_line(&help)) != NULL;) {
        if (strspn(line, " ") == 2 && line[2] != '-') {
            const char *command = strtok_r(line, " ", &line);

            note_options(command, EXPECT(0, command, "--help")->out);
        }
    }
    note_options("holdfastd", RUN("holdfastd", "--help")->out);
    for (char *line; (line = next_line(&settings)) != NULL;)
        if (line[0] != '#')
            note(scratch_printf("setting %s", strtok_r(line, " ", &line)));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a listing, which is five levels */
static void note_fields(const char *path, json_object *value)
{
    json_type type = json_object_get_type(value);

    if (type == json_type_object) {
        json_object_object_foreach (value, name, member) {
            note_fields(scratch_printf("%s.%s", path, name), member);
        }
    } else if (type == json_type_array) {
        for (size_t i = 0; i < length_of(value); i++)
            note_fields(scratch_printf("%s[]", path), item_of(value, i));
    } else if (type != json_type_null) {
        bool is_number = type == json_type_int || type == json_type_double;

        note(scratch_printf("field %s %s", path, is_number ? "number" : json_type_to_name(type)));
    }
}

/* Leaves a deadlock behind, and a queue, with names and labels that are not UTF-8. */
static void give_every_field_a_value(void)
{
    hf_session *s = session_open("\xff");
    struct actor *first = actor_start("\xfe"), *second = actor_start("\xfd");
    hf_snapshot *snapshot;
    hf_xid xid;

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    ASSERT_OK(hf_snapshot_take(s, &snapshot));
    ASSERT_OK(hf_lock(s, hf_name("\xff"), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(actor_lock(first, hf_name("\xfe"), HF_EXCLUSIVE, 0));
    actor_queue(first, hf_name("\xff"), HF_EXCLUSIVE);
    ASSERT_STATUS(hf_lock(s, hf_name("\xfe"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
    actor_queue(second, hf_name("\xff"), HF_EXCLUSIVE);
    WAIT_UNTIL(length_of(JSON("deadlocks")) == 1);
}

/* Leaves a deadlock through a semaphore and a nested session, and a child waiting for permits. */
static void give_the_fields_of_families_a_value(void)
{
    hf_session *top = session_open("\xfc"), *parent = child_session(top, "\xfb", 0);
    hf_session *nested = child_session(parent, "", 0);
    hf_session *detached = child_session(parent, "", HF_DETACHED);
    hf_key key = hf_id(1);

    ASSERT_OK(hf_sem_acquire(parent, key, 1, 1, NULL, 0, 0));
    ASSERT_STATUS(hf_sem_acquire(nested, key, 1, 1, NULL, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
    ASSERT_STATUS(hf_sem_acquire(detached, key, 1, 1, NULL, HF_ASYNC, HF_FOREVER), HF_PENDING);
    WAIT_UNTIL(length_of(JSON("deadlocks")) == 2);
}

/* Leaves a kept session that blocks another. Returns the process that keeps it. */
static pid_t give_the_fields_of_kept_sessions_a_value(void)
{
    struct program *run = program_start(ARGS("holdfast", "run", "-F", "kept", "sleep", "60"));

    WAIT_UNTIL(strstr(EXPECT(0, "locks", "--json")->out, "kept_by") != NULL);
    actor_queue(actor_start("behind"), hf_name("kept"), HF_SHARE);
    return run->pid;
}

/* Leaves a key cached, and a session that waits for another host. */
static void give_the_fields_of_a_cluster_a_value(void)
{
    struct membership membership = {.ttl_ms = TEST_TIMEOUT_S * 1000, .host = "\xfa"};
    struct fake_keeper *keeper = fake_keeper_join(2 * membership.ttl_ms);
    hf_session *s = session_open("\xf9");

    cluster_set_membership(keeper->table, &membership);
    cluster_set_hosts(keeper->table, &(struct host_copy){.name = "\xf8"}, 1);
    cluster_set_trouble(keeper->table, "trouble");
    fake_keeper_give(keeper, "\xf7", ALL_MODES);
    ASSERT_STATUS(hf_lock(s, hf_cluster_name("\xf6"), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    petition_set_blocker(keeper->table, &fake_keeper_await(keeper, 0)->id, "\xf8");
}

static void note_output(void)
{
    static const char *const listings[] = {"status",    "locks",      "sessions", "blockers",
                                           "deadlocks", "contention", "verify"};
    char *metrics = EXPECT(0, "metrics")->out;

    for (size_t i = 0; i < COUNT_OF(listings); i++)
        note_fields(listings[i], JSON(listings[i]));
    note_fields("cluster", json_of(EXPECT(1, "cluster", "--json")->out));
    for (const char *line; (line = next_line(&metrics)) != NULL;)
        if (strncmp(line, "# TYPE ", 7) == 0)
            note(scratch_printf("metric %s", line + 7));
}

TEST(what_scripts_rely_on_is_as_recorded)
{
    const char *recorded = scratch_printf("\n%s", file_read(source_path("tests/cli/surface.txt")));
    const char *lines;

    DAEMON_START("allow_users=no-such-user"); /* for a warning in the status */
    give_every_field_a_value();
    give_the_fields_of_families_a_value();
    pid_t keeper = give_the_fields_of_kept_sessions_a_value();
    give_the_fields_of_a_cluster_a_value();
    note_programs();
    note_output();
    child_kill(keeper);
    lines = lines_not_in(recorded, found);
    if (lines[0] != '\0')
        FAIL("users rely on these, so put them back:\n%s", lines);
    lines = lines_not_in(found, recorded);
    if (lines[0] != '\0')
        FAIL("if these are to be permanent, add them to tests/cli/surface.txt:\n%s", lines);
}
