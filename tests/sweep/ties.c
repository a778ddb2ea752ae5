/* Kills holdfastd at each step of tying a session, and of passing a session's children. */
#include "shm/lock/nest.h"
#include "tests/client/lock/family.h"
#include "tests/sweep/stage.h"
#include "tests/sweep/sweep.h"

#include <unistd.h>

enum {
    SAMPLE_SIZE = 8
};

static struct daemon *served_by;
static hf_session *top;

static struct sweep open_sweep(const char *name)
{
    tracing_require();
    served_by = DAEMON_START(SMALL_TABLE);
    top = session_open("top");
    ASSERT_OK(hf_lock(top, hf_id(1), HF_EXCLUSIVE, 0, 0));
    return (struct sweep){.who = "killed daemon",
                          .name = name,
                          .least_effect = EFFECT_WRITE,
                          .sample_size = SAMPLE_SIZE};
}

/* First waits for the reaping of earlier rounds, which would call the function too. */
static struct tracee aim_at(const char *function, uint32_t sessions)
{
    WAIT_UNTIL(table_slots_used(&top->table) == FIRST_CLIENT_SLOT + sessions);
    struct tracee tracee = tracee_seize(served_by->pid, "manager");

    tracee_aim(&tracee, daemon_symbol(tracee.pid, function));
    return tracee;
}

static void kill_daemon_inside(struct sweep *sweep, struct tracee *tracee)
{
    tracee_await_call(tracee);
    sweep_seek(sweep, tracee);
    tracee_kill(tracee);
    served_by->pid = 0;
}

TEST(a_daemon_killed_while_it_ties_a_session_gives_out_no_stranger)
{
    struct sweep sweep = open_sweep("tying a session");

    while (sweep_next(&sweep)) {
        struct tracee tracee = aim_at("nest_tie", 1);
        pid_t pid = child_fork();

        if (pid == 0) {
            hf_session *child;

            WAIT_UNTIL(open_below(hf_session_handle(top), 0, &child) == HF_OK);
            _exit(!session_can_lock(child, hf_id(1), HF_EXCLUSIVE));
        }
        kill_daemon_inside(&sweep, &tracee);
        daemon_launch(served_by);
        REQUIRE(child_wait(pid) == 0);
        assert_sound(top);
    }
}

static void assert_ties(hf_session *attached, hf_session *detached)
{
    REQUIRE(session_can_lock(attached, hf_id(1), HF_EXCLUSIVE));
    REQUIRE(!session_can_lock(detached, hf_id(1), HF_EXCLUSIVE));
    REQUIRE(nest_is_tied(&top->table, detached->agent.index));
    assert_sound(top);
}

TEST(a_daemon_killed_while_it_passes_children_loses_no_tie)
{
    struct sweep sweep = open_sweep("passing children");

    while (sweep_next(&sweep)) {
        WAIT_UNTIL(table_slots_used(&top->table) == FIRST_CLIENT_SLOT + 1);
        hf_session *middle = child_of(top, 0);
        hf_session *detached = child_of(middle, HF_DETACHED), *attached = child_of(middle, 0);
        const struct slot *slot = &top->table.slots[middle->agent.index];
        struct tracee tracee = aim_at("nest_pass_children", 4);

        hf_disconnect(middle);
        kill_daemon_inside(&sweep, &tracee);
        assert_ties(attached, detached);
        daemon_launch(served_by);
        WAIT_UNTIL(GET(slot->state) == SLOT_FREE);
        assert_ties(attached, detached);
        hf_disconnect(attached);
        hf_disconnect(detached);
    }
}
