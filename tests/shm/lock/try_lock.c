/* A request with a timeout of 0, after the death of what was in its way. */
#include "tests/shm/inside.h"
#include "tests/support/harness.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 30,
    NO_NAMESPACE = 77,
};

static hf_session *s;
static unsigned liveness_queries;
static void (*before_liveness_query)(void);
static struct daemon *served_by;

bool __real_liveness_is_dead(const struct agent *agent, uint64_t session);
bool __wrap_liveness_is_dead(const struct agent *agent, uint64_t session);

bool __wrap_liveness_is_dead(const struct agent *agent, uint64_t session)
{
    liveness_queries++;
    if (before_liveness_query != NULL)
        before_liveness_query();
    return __real_liveness_is_dead(agent, session);
}

static void start(void)
{
    served_by = DAEMON_START(SMALL_TABLE);
    s = session_open("supervisor");
}

static hf_status extend(hf_session *session, struct call *call)
{
    return hf_extend_lock(session, call->key, 0, HF_FOREVER);
}

static bool was_waited_for_in_vain(void)
{
    for (uint32_t i = FIRST_CLIENT_SLOT; i < s->table.slot_count; i++)
        if (atomic_exchange(&s->table.slots[i].reaping_overdue, 0) != 0)
            return true;
    return false;
}

static void continue_daemon(void)
{
    kill(served_by->pid, SIGCONT);
}

enum scene {
    ONE_HOLDER,
    THREE_HOLDERS,
    WAITER_AHEAD,
    EXTENDER,
    SCENES,
};

/* The daemon stands still until the request has met the dead. A loaded one may then be too slow. */
TEST_LOOP(a_try_lock_is_not_refused_for_the_dead, SCENES)
{
    struct actor *dead[3];
    int count = _i == THREE_HOLDERS ? 3 : 1;
    hf_key key = hf_id(1);

    start();
    if (_i == WAITER_AHEAD)
        ASSERT_OK(hf_lock(session_open("reader"), key, HF_SHARE, 0, 0));
    for (int i = 0; i < count; i++) {
        dead[i] = actor_start("doomed");
        if (_i == WAITER_AHEAD) {
            actor_queue(dead[i], key, HF_EXCLUSIVE);
        } else if (_i == EXTENDER) {
            actor_send(dead[i], extend, (struct call){.key = key});
            ASSERT_OK(actor_result(dead[i]));
        } else {
            ASSERT_OK(actor_lock(dead[i], key, HF_ROW_EXCLUSIVE, 0));
        }
    }
    child_stop(served_by->pid);
    for (int i = 0; i < count; i++)
        child_kill(dead[i]->pid);
    before_liveness_query = continue_daemon;
    hf_status status =
        _i == EXTENDER ? hf_extend_lock(s, key, 0, 0) : hf_lock(s, key, HF_SHARE, 0, 0);
    continue_daemon();
    ck_assert(status == HF_OK || was_waited_for_in_vain());
}

TEST(a_refusal_for_a_live_holder_does_not_search_the_liveness_file)
{
    start();
    struct actor *holder = actor_start("holder");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(holder, extend, (struct call){.key = hf_id(1)});
    ASSERT_OK(actor_result(holder));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    ASSERT_STATUS(hf_extend_lock(s, hf_id(1), 0, 0), HF_BUSY);
    ck_assert_uint_eq(liveness_queries, 0);
}

TEST(a_kept_session_is_busy_and_is_not_waited_for)
{
    start();
    struct actor *holder = actor_start("holder");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(holder, leave_session_kept, (struct call){0});
    ASSERT_OK(actor_result(holder));
    pid_t inheritor = (pid_t)actor_value(holder);
    child_kill(holder->pid);
    hf_status status = hf_lock(s, hf_id(1), HF_SHARE, 0, 0);
    kill(inheritor, SIGKILL);
    ASSERT_STATUS(status, HF_BUSY);
    ck_assert(!was_waited_for_in_vain());
}

/* Unlike fork, this runs no handler that would close the session's descriptors in the copy. */
static hf_status copy_descriptors(hf_session *session, struct call *call)
{
    long copy = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    (void)session;
    if (copy == 0) {
        alarm(TEST_TIMEOUT_S);
        pause();
    }
    call->value = (uint64_t)copy;
    return copy > 0 ? HF_OK : HF_SYSTEM;
}

/* The copy stands for the daemon's, which it closes only after it has sent the descriptor. */
TEST(a_dead_holder_is_waited_for_while_its_liveness_descriptor_lingers)
{
    start();
    struct actor *holder = actor_start("holder");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    actor_send(holder, copy_descriptors, (struct call){0});
    ASSERT_OK(actor_result(holder));
    child_kill(holder->pid);
    hf_status status = hf_lock(s, hf_id(1), HF_SHARE, 0, 0);
    kill((pid_t)actor_value(holder), SIGKILL);
    ASSERT_STATUS(status, HF_BUSY);
    ck_assert(was_waited_for_in_vain());
}

TEST_LOOP(a_daemon_that_is_stopped_or_down_is_given_up_on_once, 2)
{
    start();
    struct actor *holder = actor_start("holder");

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    if (_i)
        daemon_kill(served_by);
    else
        child_stop(served_by->pid);
    child_kill(holder->pid);
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    liveness_queries = 0;
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, 0, 0), HF_BUSY);
    ck_assert_uint_eq(liveness_queries, 0);
    if (!_i)
        continue_daemon();
}

/* Both processes have ids here that mean nothing, or something else, to the daemon. */
static void supervise_in_namespace(void)
{
    ASSERT_OK(hf_connect(NULL, "supervisor", &s));
    for (int round = 0; round < ROUNDS; round++) {
        pid_t worker = fork();
        hf_session *session;

        if (worker == 0) {
            ASSERT_OK(hf_connect(NULL, "worker", &session));
            ASSERT_OK(hf_lock(session, hf_id(round), HF_EXCLUSIVE, 0, 0));
            raise(SIGSTOP);
        }
        REQUIRE(waitpid(worker, NULL, WUNTRACED) == worker);
        liveness_queries = 0;
        ASSERT_STATUS(hf_lock(s, hf_id(round), HF_SHARE, 0, 0), HF_BUSY);
        REQUIRE(liveness_queries == 0);
        REQUIRE(kill(worker, SIGKILL) == 0 && waitpid(worker, NULL, 0) == worker);
        REQUIRE(hf_lock(s, hf_id(round), HF_SHARE, 0, 0) == HF_OK || was_waited_for_in_vain());
    }
}

TEST(the_same_holds_in_another_pid_namespace)
{
    DAEMON_START(SMALL_TABLE, "max_sessions=64");
    pid_t outer = child_fork();

    if (outer == 0) {
        int status = 0;

        if (unshare(CLONE_NEWPID) < 0)
            _exit(NO_NAMESPACE);
        if (fork() == 0) {
            supervise_in_namespace();
            _exit(0);
        }
        _exit(wait(&status) < 0 || status != 0);
    }
    int status = child_wait(outer);
    if (status == NO_NAMESPACE)
        test_skip("it needs CAP_SYS_ADMIN, to make a PID namespace");
    ck_assert_int_eq(status, 0);
}
