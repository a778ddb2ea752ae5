/* Nested sessions and semaphores meet the daemon of release 0.1, and the tables that it made. */
#include "tests/compat/release.h"
#include "tests/support/harness.h"

static hf_status open_under(hf_session *parent, hf_session **child)
{
    hf_options options = {.size = sizeof options, .parent = hf_session_handle(parent)};

    REQUIRE(options.parent != NULL);
    return hf_open(&options, child);
}

static hf_status take_permit(hf_session *s)
{
    return hf_sem_acquire(s, hf_name("gpus"), 1, 1, NULL, 0, 0);
}

static hf_status take_permit_in_actor(hf_session *s, struct call *call)
{
    (void)call;
    return take_permit(s);
}

TEST(the_old_daemon_has_neither_and_the_session_goes_on)
{
    daemon_launch_release(daemon_new());
    hf_session *s = session_open("new"), *child = NULL;

    ASSERT_STATUS(take_permit(s), HF_VERSION);
    ASSERT_STATUS(open_under(s, &child), HF_VERSION);
    ASSERT_OK(hf_lock(s, hf_name("job"), HF_EXCLUSIVE, 0, 0));
    ck_assert(!session_can_lock(session_open("other"), hf_name("job"), HF_SHARE));
}

TEST(both_work_on_a_live_table_that_the_old_daemon_made)
{
    struct daemon *daemon = daemon_new();
    hf_session *child = NULL;

    daemon_launch_release(daemon);
    hf_session *parent = session_open("parent");
    ASSERT_OK(hf_lock(parent, hf_name("job"), HF_EXCLUSIVE, 0, 0));
    daemon_stop(daemon);
    daemon_launch_current(daemon);

    ASSERT_OK(open_under(parent, &child));
    ASSERT_OK(hf_lock(child, hf_name("job"), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(take_permit(child));
    ASSERT_STATUS(take_permit(session_open("other")), HF_BUSY);
    hf_disconnect(child);
}

/* It could not release the permits of a session that died. Refusing must not cost anybody a hold.
 */
TEST_LOOP(the_old_daemon_refuses_a_live_table_with_semaphores, 2)
{
    struct daemon *daemon = daemon_new();

    if (_i == 1) {
        daemon_launch_release(daemon);
        session_open("keeps the table alive");
        daemon_stop(daemon);
    }
    daemon_launch_current(daemon);
    struct actor *holder = actor_start("holder");
    hf_session *other = session_open("other");
    actor_send(holder, take_permit_in_actor, (struct call){0});
    ASSERT_OK(actor_result(holder));
    daemon_stop(daemon);

    daemon->argv[0] = release_path("holdfastd");
    daemon_spawn(daemon);
    WAIT_UNTIL(child_has_ended(daemon->pid) || daemon_answers(daemon->socket));
    ck_assert(child_has_ended(daemon->pid));
    ck_assert_int_ne(daemon_wait(daemon), 0);

    daemon_launch_current(daemon);
    ASSERT_STATUS(take_permit(other), HF_BUSY);
    child_kill(holder->pid);
    ASSERT_OK(hf_sem_acquire(other, hf_name("gpus"), 1, 1, NULL, 0, WAIT_LIMIT_MS));
}

TEST(the_old_daemon_starts_once_the_sessions_of_such_a_table_have_ended)
{
    struct daemon *daemon = daemon_new();

    daemon_launch_current(daemon);
    struct actor *holder = actor_start("holder");
    actor_send(holder, take_permit_in_actor, (struct call){0});
    ASSERT_OK(actor_result(holder));
    daemon_stop(daemon);
    child_kill(holder->pid);

    daemon_launch_release(daemon);
    ck_assert(session_can_lock(session_open("later"), hf_name("job"), HF_EXCLUSIVE));
}
