/* Kills or stops a client at each instruction of each operation. */
#include "shm/lock/bucket.h"
#include "shm/xid/horizon.h"
#include "tests/sweep/operations.h"
#include "tests/sweep/pace.h"
#include "tests/sweep/sweep.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    KILL_SAMPLE_SIZE = 64, /* most operations have fewer writes than this */
    STOP_SAMPLE_SIZE = 24,
    /* A session spins longer in one wait of many, by its slot's count of them. Not in the next. */
    SERIAL_PERIOD = 1 << 16,
    PLAIN_SERIAL = 2,
};

static bool has_had_cue;

static void on_cue(void)
{
    if (has_had_cue)
        return;
    has_had_cue = true;
    if (operation->behind.mode != 0)
        waiter_start(PEERS - 1, operation->behind);
    for (unsigned i = operation->tie != AS_STRANGER; operation->refusal == HF_OK && i < PEERS; i++)
        holder_unlock(i);
}

static _Noreturn void victim_main(void)
{
    if (operation->is_unconnected) {
        sessions_close(); /* or hf_connect would find the table mapped */
    } else {
        victim_connect();
        victim->agent.slot->wait_serial =
            (victim->agent.slot->wait_serial / SERIAL_PERIOD + 1) * SERIAL_PERIOD + PLAIN_SERIAL;
    }
    if (operation->held != 0)
        ASSERT_OK(party_lock(PARTY_VICTIM, victim, operation->held, 0, HF_FOREVER));
    if (operation->prepare != NULL)
        operation->prepare();
    tracee_await_adoption();
    pace_set(operation->refusal == HF_TIMEOUT || operation->tie == AS_DETACHED_CHILD
                 ? PACE_FROZEN_UNTIL_CUE
                 : PACE_FROZEN);
    operation->run();
    pace_set(PACE_REAL);
    stage.ledger->modes[PARTY_VICTIM] = 0;
    hf_disconnect(victim);
    stage.ledger->is_robust = NO;
    _exit(0);
}

static void leave_dead_latch(void)
{
    pid_t pid = child_fork();

    if (pid == 0) {
        struct latch latch;
        hf_session *s;

        ASSERT_OK(hf_connect(NULL, "latcher", &s));
        REQUIRE(bucket_enter_by(&latch, &s->agent, bucket_of(s, stage.key), NO_DEADLINE));
        tracee_await_adoption();
        _exit(1);
    }
    struct tracee latcher = tracee_adopt(pid);
    /* Until the daemon has turned to another request, it may have the latcher's liveness lock. */
    ASSERT_OK(hf_xid_advance(stage.prober, xid_next(&stage.prober->table) + 1));
    child_stop(stage.daemon->pid);
    tracee_kill(&latcher);
}

static void set_stage(void)
{
    const struct window *history = &stage.prober->table.header->xids.windows[WINDOW_HISTORY];

    has_had_cue = false;
    if (operation->is_abandoned)
        stage_abandon_key();
    if (operation->is_at_history_end) {
        ASSERT_OK(hf_xid_advance(stage.prober, history->backed + 2));
        ASSERT_OK(hf_xid_advance(stage.prober, history->backed - 1));
    }
    if (operation->cached != 0) {
        holder_lock(PEERS - 1, operation->cached);
        holder_unlock(PEERS - 1);
    }
    for (unsigned i = 0; i < PEERS && operation->holders[i] != 0; i++)
        holder_lock(i, operation->holders[i]);
}

/* Returns a victim that is at the first instruction of the operation. */
static struct tracee begin_run(void)
{
    set_stage();
    pid_t pid = child_fork();
    if (pid == 0)
        victim_main();
    struct tracee tracee = tracee_adopt(pid);

    if (operation->waiter_holds != 0)
        ASSERT_OK(party_lock(PARTY_FIRST_WAITER, waiter_session(0), operation->waiter_holds, 0,
                             HF_FOREVER));
    for (unsigned i = 0; i < PEERS && operation->waiters[i].mode != 0; i++)
        waiter_start(i, operation->waiters[i]);
    if (operation->has_dead_latch)
        leave_dead_latch();
    tracee.on_cue = on_cue;
    tracee_aim(&tracee, (uintptr_t)operation->run);
    tracee_await_call(&tracee);
    return tracee;
}

static void kill_victim(struct tracee *tracee)
{
    stage.ledger->modes[PARTY_VICTIM] = 0;
    tracee_kill(tracee);
}

static void end_run(void)
{
    child_continue(stage.daemon->pid);
    stage_await_reaping();
    stage_drain(HF_OK);
    stage_assert_clean();
}

static struct sweep open_sweep(const char *who, enum effect least_effect, int index)
{
    hf_key keys[] = {[BY_ID] = hf_id(1),
                     [BY_NAME] = hf_name("a name that is long enough for two cells"),
                     [BY_RELATION] = hf_relation(1, 1)};

    operation = &operations[index];
    tracing_require();
    stage_open(keys[operation->key]);
    return (struct sweep){.who = who,
                          .name = operation->name,
                          .least_effect = least_effect,
                          .sample_size =
                              least_effect == EFFECT_READ ? STOP_SAMPLE_SIZE : KILL_SAMPLE_SIZE,
                          .must_reach = (uintptr_t)operation->reaches};
}

/* Where it dies in the latch, a second run stops the daemon, so that a client does the repair. */
TEST_LOOP(a_killed_client_disturbs_nobody, OPERATION_COUNT)
{
    struct sweep sweep = open_sweep("killed client", EFFECT_WRITE, _i);

    while (sweep_next(&sweep)) {
        struct tracee tracee = begin_run();
        bool is_unattended = sweep.again;

        sweep_seek(&sweep, &tracee);
        sweep.again = !is_unattended && sweep.phase == SWEEP_VISITING && stage_key_is_latched();
        if (is_unattended)
            child_stop(stage.daemon->pid);
        kill_victim(&tracee);
        if (is_unattended)
            stage_probe_locks();
        end_run();
    }
    stage_close();
}

TEST_LOOP(a_stopped_client_delays_one_bucket, OPERATION_COUNT)
{
    struct sweep sweep = open_sweep("stopped client", EFFECT_READ, _i);

    while (sweep_next(&sweep)) {
        struct tracee tracee = begin_run();

        sweep_seek(&sweep, &tracee);
        tracee_stop(&tracee);
        stage_probe_locks();
        stage_probe_ids();
        pace_set(PACE_HURRIED);
        holders_unlock();
        assert_sound(stage.prober);
        pace_set(PACE_REAL);
        REQUIRE(tracee_finish(&tracee) == 0);
        end_run();
    }
    stage_close();
}

static void assert_effects_are_all_found(void)
{
    unsigned changes = 0;
    struct table whole, *table = &whole; /* a client's mapping has parts that cannot be read */
    int fd = open(scratch_printf("%s/table", stage.daemon->dir), O_RDWR | O_CLOEXEC);

    REQUIRE(fd >= 0 && table_attach(table, fd) == 0);
    close(fd);
    size_t size = (size_t)(table->windows[WINDOW_HISTORY].base - (char *)table->header);
    char *before = scratch_alloc(size);
    struct tracee tracee = begin_run();
    struct table_ranges ranges = table_ranges(tracee.pid);

    child_stop(stage.daemon->pid);
    memcpy(before, table->header, size);
    for (bool goes_on = true; goes_on;) {
        enum effect effect = next_effect(&tracee, &ranges);

        /* Once a stretch, which is much quicker than once a step. */
        if (effect >= EFFECT_WRITE)
            REQUIRE(memcmp(before, (const char *)table->header, size) == 0);
        goes_on = tracee_step(&tracee);
        if (effect == EFFECT_SYSTEM && goes_on)
            ranges = table_ranges(tracee.pid);
        if (effect >= EFFECT_WRITE && memcmp(before, (const char *)table->header, size) != 0) {
            memcpy(before, table->header, size);
            changes++;
        }
    }
    REQUIRE(changes > 0 && memcmp(before, (const char *)table->header, size) == 0);
    table_detach(table);
    kill_victim(&tracee);
    end_run();
}

/* The sample and "effects" rest on this. No other thread takes part in these operations. */
TEST_LOOP(an_instruction_without_effect_leaves_the_table_alone, 3)
{
    static const char *const names[] = {"lock and unlock, shared", "claiming a chunk",
                                        "assigning an inner id"};
    int index = 0;

    if (SANITIZED)
        test_skip("a sanitizer makes stepping too slow");
    while (strcmp(operations[index].name, names[_i]) != 0)
        REQUIRE(++index < OPERATION_COUNT);
    open_sweep("", EFFECT_WRITE, index);
    assert_effects_are_all_found();
    stage_close();
}
