/* What log_lock_waits writes. */
#include "tests/support/harness.h"

#include <inttypes.h>

static unsigned occurrences(const char *text, const char *part)
{
    unsigned count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(a_long_wait_is_logged_once_with_its_blockers)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=20ms");
    struct actor *holder = actor_start("hol\nder");
    struct actor *writer = actor_start("writer");
    struct actor *reader = actor_start("reader");
    hf_key key = hf_name("orders");

    ASSERT_OK(actor_lock(holder, key, HF_SHARE, 0));
    actor_queue(writer, key, HF_EXCLUSIVE);
    daemon_await_log(daemon, scratch_printf(" ms for exclusive on name \"orders\"; held by session "
                                            "%" PRIu64 " (pid %d, \"hol\\x0ader\") in share\n",
                                            holder->id, holder->pid));
    actor_queue(reader, key, HF_SHARE);
    daemon_await_log(daemon,
                     scratch_printf(" ms for share on name \"orders\"; queued behind session"
                                    " %" PRIu64 " (pid %d, \"writer\") for exclusive\n",
                                    writer->id, writer->pid));
    ck_assert_uint_eq(occurrences(daemon_log(daemon), "\"writer\") has waited"), 1);
}

TEST(only_the_first_blockers_are_named)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=5ms");

    for (unsigned i = 0; i < 7; i++)
        ASSERT_OK(hf_lock(session_open("reader"), hf_id(1), HF_SHARE, 0, 0));
    actor_queue(actor_start("writer"), hf_id(1), HF_EXCLUSIVE);
    daemon_await_log(daemon, "\"reader\") in share and 3 more\n");
}

static hf_status extend(hf_session *s, struct call *call)
{
    return hf_extend_lock(s, call->key, 0, HF_FOREVER);
}

TEST(a_long_wait_for_an_extension_lock_is_logged)
{
    struct daemon *daemon = DAEMON_START("log_lock_waits=5ms");
    hf_session *holder = session_open("grower");

    ASSERT_OK(hf_extend_lock(holder, hf_relation(1, 2), 0, 0));
    actor_send(actor_start("next"), extend, (struct call){.key = hf_relation(1, 2)});
    daemon_await_log(daemon, scratch_printf("for an extension lock; held by session %" PRIu64,
                                            hf_session_id(holder)));
}
