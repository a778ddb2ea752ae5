/* How the listings show nested sessions, and a process that has many. */
#include "tests/cli/tool.h"

#include <inttypes.h>
#include <unistd.h>

TEST(listings_show_each_tie)
{
    DAEMON_START("deadlock_timeout=10min");
    hf_session *top = session_open("top"), *middle = child_session(top, "middle", 0);
    hf_session *leaf = child_session(middle, "leaf", HF_DETACHED);
    uint64_t top_id = hf_session_id(top), middle_id = hf_session_id(middle);
    uint64_t leaf_id = hf_session_id(leaf);

    ASSERT_OK(hf_lock(top, hf_name("k"), HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(leaf, hf_name("k"), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);

    json_object *sessions = JSON("sessions"), *waiter = row_of(JSON("blockers"), leaf_id);
    ck_assert_str_eq(text_at(row_of(sessions, top_id), "parent"), "null");
    ck_assert_uint_eq(number_at(row_of(sessions, middle_id), "parent"), top_id);
    ck_assert_str_eq(text_at(row_of(sessions, middle_id), "detached"), "false");
    ck_assert_str_eq(text_at(row_of(sessions, leaf_id), "detached"), "true");
    ck_assert_uint_eq(number_at(row_of(JSON("locks"), leaf_id), "parent"), middle_id);
    ck_assert_str_eq(text_at(waiter, "ancestors/0/label"), "middle");
    ck_assert_uint_eq(number_at(waiter, "ancestors/1/session"), top_id);
    ASSERT_CONTAINS(EXPECT(0, "sessions")->out,
                    scratch_printf("%" PRIu64 " (detached)", middle_id));
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out,
                    scratch_printf("\"leaf\"), detached from session %" PRIu64, middle_id));

    const char *graph = EXPECT(0, "graph")->out;
    ASSERT_CONTAINS(graph,
                    scratch_printf("s%" PRIu64 " -> s%" PRIu64 " [style=dotted, label=nested",
                                   top_id, middle_id));
    ck_assert_uint_eq(occurrences(graph, "label=detached"), 1);
    ck_assert_uint_eq(occurrences(graph, "middle"), 1);

    hf_disconnect(middle);
    WAIT_UNTIL(number_at(row_of(JSON("sessions"), leaf_id), "parent") == top_id);
}

TEST(terminate_says_that_the_processs_other_sessions_end_too)
{
    DAEMON_START();
    struct actor *alone = actor_start("alone");
    pid_t pid = child_fork();

    if (pid == 0) {
        for (int i = 0; i < 3; i++)
            session_open("one of three");
        pause();
    }
    WAIT_UNTIL(length_of(JSON("sessions")) == 4);
    ASSERT_CONTAINS(
        EXPECT(0, "terminate", "-s", "KILL", text_at(JSON("sessions"), "2/session"))->err,
        "has other sessions too (2)");
    WAIT_UNTIL(length_of(JSON("sessions")) == 1);
    ck_assert_str_eq(EXPECT(0, "terminate", "-s", "KILL", decimal(alone->id))->err, "");
}
