/* Kills or stops a client at each instruction of each operation on a semaphore. */
#include "client/pool/permit.h"
#include "shm/semaphore/peek.h"
#include "shm/semaphore/wait.h"
#include "tests/shm/inside.h"
#include "tests/sweep/pace.h"
#include "tests/sweep/sweep.h"

#include <pthread.h>
#include <unistd.h>

#define KEY hf_id(1)

enum {
    LIMIT = 8,
    SAMPLE_SIZE = 32,
};

/* Sets of permits have a bit for each. The fields are in the order in which they take effect. */
struct scene {
    const char *name;
    unsigned of_victim, of_holder;
    unsigned wanted_ahead[2]; /* by waiters that queue before the operation */
    void (*run)(void);        /* is swept */
    uint32_t count;           /* that it asks for */
    hf_status refusal;        /* if it gets none; otherwise the holder releases when it waits */
    unsigned kept[2];         /* what a victim that is killed may be left with, if it is kept */
};

static const struct scene *scene;
static struct daemon *served_by;
static hf_session *victim, *prober, *holder;
static struct waiter {
    hf_session *session;
    pthread_t thread;
    uint32_t count;
} waiters[2];
static bool has_had_cue;

static void acquire(void)
{
    ASSERT_STATUS(hf_sem_acquire(victim, KEY, LIMIT, scene->count, NULL, 0,
                                 scene->refusal == HF_TIMEOUT ? 1 : HF_FOREVER),
                  scene->refusal);
}

static uint32_t victims_permit(void)
{
    return (uint32_t)__builtin_ctz(scene->of_victim);
}

static void release(void)
{
    ASSERT_OK(hf_sem_release(victim, KEY, victims_permit(), 0));
}

/* As compaction does. The entries are left wrong, but the victim only exits afterwards. */
static void move_permit(void)
{
    const struct entry *entry = *permit_search(victim, key_from_numbers(KEY), victims_permit());

    REQUIRE(entry != NULL);
    REQUIRE(semaphore_move_record(&victim->agent, entry->record, victim->pool.free->record));
}

/* The victim stands in for the deadlock detector. */
static void reorder(void)
{
    struct wait first, second;

    REQUIRE(wait_read(&victim->table, waiters[0].session->agent.index, &first));
    REQUIRE(wait_read(&victim->table, waiters[1].session->agent.index, &second));
    semaphore_wait_move(&victim->agent, &second, &first);
}

static const struct scene scenes[] = {
    {"a first permit", .run = acquire, .count = 1, .kept = {0, 0x01}},
    {"permits between others", 0, 0x2a, .run = acquire, .count = 4, .kept = {0, 0x55}},
    {"waiting for permits", 0, 0xfe, .run = acquire, .count = 2, .kept = {0, 0x03}},
    {"giving up on permits", 0, 0xfe, {2}, acquire, 2, HF_TIMEOUT},
    {"releasing the only permit", 0x01, .run = release, .kept = {0, 0x01}},
    {"releasing a permit to a waiter", 0x02, 0xf5, {2}, release, .kept = {0, 0x02}},
    {"moving a permit", 0x04, 0x11, .run = move_permit, .kept = {0x04, 0x04}},
    {"reordering a semaphore's waiters", 0, 0xfe, {2, 1}, reorder},
};

/* Takes just these permits, which must be free. */
static void take_set(hf_session *s, unsigned wanted)
{
    for (uint32_t permit; wanted != 0 && hf_sem_acquire(s, KEY, LIMIT, 1, &permit, 0, 0) == HF_OK;)
        continue;
    for (uint32_t permit = 0; permit < LIMIT; permit++)
        REQUIRE(wanted & 1U << permit || hf_sem_release(s, KEY, permit, 0) != HF_INVALID);
}

static uint32_t bucket(void)
{
    return semaphore_bucket_of(&prober->table, key_from_numbers(KEY).key);
}

static unsigned permits_of(uint32_t slot)
{
    struct semaphore_bucket copy = {0};
    unsigned held = 0;

    WAIT_UNTIL(semaphore_peek(&prober->agent, bucket(), &copy) == PEEK_EXACT);
    for (size_t i = 0; i < copy.member_count; i++)
        if (copy.members[i].slot == slot && copy.members[i].count == 0)
            held |= 1U << copy.members[i].permit;
    semaphore_bucket_deinit(&copy);
    return held;
}

static void *waiter_main(void *argument)
{
    const struct waiter *waiter = argument;

    ASSERT_OK(hf_sem_acquire(waiter->session, KEY, LIMIT, waiter->count, NULL, 0, HF_FOREVER));
    ASSERT_OK(hf_unlock_all(waiter->session));
    return NULL;
}

static void on_cue(void)
{
    if (!has_had_cue && scene->run == acquire && scene->refusal == HF_OK) {
        has_had_cue = true;
        ASSERT_OK(hf_unlock_all(holder));
    }
}

/* Its descriptor from hf_keep_fd goes to a child, which lasts until the pipe is closed. */
static _Noreturn void victim_main(const int pipe_fds[2], _Atomic uint32_t *slot)
{
    char byte;
    int fd;

    close(pipe_fds[1]);
    ASSERT_OK(hf_connect(NULL, "victim", &victim));
    ASSERT_OK(hf_keep_fd(victim, &fd));
    if (fork() == 0)
        _exit((int)read(pipe_fds[0], &byte, 1));
    *slot = victim->agent.index;
    ASSERT_OK(hf_sem_acquire(victim, hf_id(2), 1, 1, NULL, 0, 0));
    take_set(victim, scene->of_victim);
    tracee_await_adoption();
    pace_set(scene->refusal == HF_TIMEOUT ? PACE_FROZEN_UNTIL_CUE : PACE_FROZEN);
    scene->run();
    _exit(0);
}

struct run {
    struct tracee tracee;
    uint32_t slot;
    int keeping_fd;
};

static struct run begin_run(void)
{
    static _Atomic uint32_t *slot;
    struct run run;
    int pipe_fds[2];
    pid_t pid;

    if (slot == NULL)
        slot = scratch_shared(sizeof *slot);
    has_had_cue = false;
    take_set(holder, scene->of_holder);
    REQUIRE(pipe(pipe_fds) == 0);
    pid = child_fork();
    if (pid == 0)
        victim_main(pipe_fds, slot);
    close(pipe_fds[0]);
    run.tracee = tracee_adopt(pid);
    run.slot = *slot;
    run.keeping_fd = pipe_fds[1];
    for (size_t i = 0; i < 2 && (waiters[i].count = scene->wanted_ahead[i]) != 0; i++) {
        REQUIRE(pthread_create(&waiters[i].thread, NULL, waiter_main, &waiters[i]) == 0);
        WAIT_UNTIL(waiters[i].session->agent.slot->asleep);
    }
    run.tracee.on_cue = on_cue;
    tracee_aim(&run.tracee, (uintptr_t)scene->run);
    tracee_await_call(&run.tracee);
    return run;
}

static bool is_left_as_it_may_be(uint32_t slot)
{
    unsigned held = permits_of(slot);

    return held == scene->kept[0] || held == scene->kept[1];
}

/* The waiters here sleep until they are woken, so a lost wake-up fails the test. */
static void end_run(const struct run *run)
{
    const struct slot *slot = &prober->table.slots[run->slot];

    child_continue(served_by->pid);
    WAIT_UNTIL(slot->state == SLOT_DEAD);
    WAIT_UNTIL(is_left_as_it_may_be(run->slot));
    assert_sound(prober);
    REQUIRE(permits_of(holder->agent.index) == (has_had_cue ? 0 : scene->of_holder));
    ASSERT_OK(hf_unlock_all(holder));
    for (size_t i = 0; i < 2 && scene->wanted_ahead[i] != 0; i++)
        pthread_join(waiters[i].thread, NULL);
    close(run->keeping_fd);
    WAIT_UNTIL(slot->state == SLOT_FREE);
    assert_sound(prober);
    REQUIRE(semaphore_bucket_is_empty(&prober->table, bucket()));
}

/* A request beside the others is granted, or times out on the latch. */
static void probe(void)
{
    hf_status status;

    pace_set(PACE_HURRIED);
    status = hf_sem_acquire(prober, KEY, 2 * LIMIT + 1, LIMIT + 1, NULL, 0, 1);
    REQUIRE(status == HF_OK || status == HF_TIMEOUT);
    ASSERT_OK(hf_unlock_all(prober));
    assert_sound(prober);
    pace_set(PACE_REAL);
}

static struct sweep open_sweep(const char *who, enum effect least_effect, int index)
{
    scene = &scenes[index];
    tracing_require();
    served_by = DAEMON_START(SMALL_TABLE, "log_lock_waits=off", "claim_timeout=1h");
    prober = session_open("prober");
    holder = session_open("holder");
    waiters[0].session = session_open("waiter");
    waiters[1].session = session_open("waiter");
    pace_init(&prober->table);
    probe();
    return (struct sweep){.who = who,
                          .name = scene->name,
                          .least_effect = least_effect,
                          .sample_size =
                              least_effect == EFFECT_READ ? SAMPLE_SIZE / 4 : SAMPLE_SIZE};
}

/* Where it dies in the latch, a second run stops the daemon, so that a client does the repair. */
TEST_LOOP(a_killed_client_has_all_of_its_permits_or_none, COUNT_OF(scenes))
{
    struct sweep sweep = open_sweep("killed client", EFFECT_WRITE, _i);

    while (sweep_next(&sweep)) {
        struct run run = begin_run();
        bool is_unattended = sweep.again;

        sweep_seek(&sweep, &run.tracee);
        sweep.again = !is_unattended && sweep.phase == SWEEP_VISITING &&
                      (*table_bucket(&prober->table, bucket()) & BUCKET_OWNER) != 0;
        if (is_unattended)
            child_stop(served_by->pid);
        tracee_kill(&run.tracee);
        if (is_unattended)
            probe();
        end_run(&run);
    }
}

TEST_LOOP(a_stopped_client_delays_one_bucket_of_semaphores, COUNT_OF(scenes))
{
    struct sweep sweep = open_sweep("stopped client", EFFECT_READ, _i);

    while (sweep_next(&sweep)) {
        struct run run = begin_run();

        sweep_seek(&sweep, &run.tracee);
        tracee_stop(&run.tracee);
        probe();
        REQUIRE(tracee_finish(&run.tracee) == 0);
        end_run(&run);
    }
}
