/* Deadlocks in bulk. Each session has a thread. */
#include "bench/loops/random.h"
#include "bench/scale/workloads.h"

#include <stdlib.h>

enum {
    SPARE_SESSIONS = 16,
    CHURN_LOCKS = 3, /* in a transaction */
    CHURNERS_FOR_A_KEY = 4,
    CHURN_LENGTH = 10,   /* times the job's duration */
    BYSTANDER_SPACE = 1, /* of keys; the others' are in space 0 */
};

/* One session's part in a cycle: which of the two keys it holds, and which it then asks for. */
struct role {
    unsigned held_key, wanted_key;
    hf_mode held, wanted; /* held is 0 for nothing */
    uint32_t limit;       /* if not 0, both keys are semaphores, and it takes one permit */
    bool is_nested;       /* its parent holds the key for it */
};

struct member {
    hf_session *session;
    hf_key key;
    hf_mode mode;
    uint32_t limit; /* of the semaphore that it asks for, or 0 */
    hf_session *parent;
    _Atomic uint32_t *gate; /* if not NULL, the request waits for this to be 1 */
    pthread_barrier_t *all_done;
    pthread_t thread;
    int64_t ended_ns;
    bool was_victim;
};

/* Takes a lock, or one permit if limit is not 0. */
static bool take_unless_victim(hf_session *s, hf_key key, hf_mode mode, uint32_t limit)
{
    hf_status status = limit != 0 ? hf_sem_acquire(s, key, limit, 1, NULL, 0, HF_FOREVER)
                                  : hf_lock(s, key, mode, 0, HF_FOREVER);

    if (status != HF_DEADLOCK)
        holdfast_check(s, status);
    return status == HF_OK;
}

static void *run_member(void *argument)
{
    struct member *member = argument;

    if (member->gate != NULL)
        bench_await(member->gate, 1);
    member->was_victim =
        !take_unless_victim(member->session, member->key, member->mode, member->limit);
    member->ended_ns = clock_now_ns();
    holdfast_check(member->session, hf_unlock_all(member->session));
    if (member->parent != NULL)
        holdfast_check(member->parent, hf_unlock_all(member->parent));
    return NULL;
}

/* Thousands of threads that exit would take the processors from the waits that are left. */
static void *run_member_and_stay(void *argument)
{
    struct member *member = argument;

    run_member(member);
    pthread_barrier_wait(member->all_done);
    return NULL;
}

static void await_blocked(hf_session *observer, hf_session *waiter)
{
    uint64_t blocker;

    for (size_t count = 0; count == 0;) {
        holdfast_check(observer, hf_blockers(observer, hf_session_id(waiter), &blocker, 1, &count));
        if (count == 0)
            bench_sleep_us(100);
    }
}

static void nest(const struct stage *stage, struct member *member)
{
    hf_options options = {.size = sizeof options,
                          .socket = stage->daemon.address,
                          .parent = hf_session_handle(member->session)};

    member->parent = member->session;
    holdfast_check(NULL, hf_open(&options, &member->session));
}

/* The last role closes each cycle. Times them all from then until the last wait has ended. */
static void close_cycles(struct stage *stage, const struct role *roles, uint32_t role_count,
                         uint32_t expected_victims)
{
    uint32_t count = stage->size * role_count;
    struct member *members = stage_array(count, sizeof *members);
    _Atomic uint32_t gate = 0;
    pthread_barrier_t all_done;
    uint32_t victims = 0;
    int64_t ended_ns = 0;

    pthread_barrier_init(&all_done, NULL, count);
    stage_start(stage, "max_sessions",
                count + (roles[0].is_nested ? stage->size : 0) + SPARE_SESSIONS);

    hf_session *observer = stage_connect(stage);

    for (uint32_t i = 0; i < count; i++) {
        const struct role *role = &roles[i % role_count];
        uint64_t first_key = (uint64_t)(i / role_count) * 2;

        members[i] = (struct member){
            .session = stage_connect(stage),
            .key = hf_id(first_key + role->wanted_key),
            .mode = role->wanted,
            .limit = role->limit,
            .gate = role == &roles[role_count - 1] ? &gate : NULL,
            .all_done = &all_done,
        };
        if (role->held != 0)
            take_unless_victim(members[i].session, hf_id(first_key + role->held_key), role->held,
                               role->limit);
        if (role->is_nested)
            nest(stage, &members[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        members[i].thread = stage_thread(run_member_and_stay, &members[i]);
    for (uint32_t i = 0; i < count; i++)
        if (members[i].gate == NULL)
            await_blocked(observer, members[i].session);
    stage_pause(stage, 2);

    int64_t began_ns = clock_now_ns();

    bench_announce(&gate, 1);
    for (uint32_t i = 0; i < count; i++) {
        pthread_join(members[i].thread, NULL);
        victims += members[i].was_victim;
        ended_ns = members[i].ended_ns > ended_ns ? members[i].ended_ns : ended_ns;
    }
    if (victims != expected_victims)
        bench_fail("%u cycles had %u victims, not %u", stage->size, victims, expected_victims);
    stage->figures[FIGURE_TIME] = (double)(ended_ns - began_ns);
    pthread_barrier_destroy(&all_done);
    free(members);
}

void scale_hard_cycles(struct stage *stage)
{
    static const struct role roles[] = {{0, 1, HF_EXCLUSIVE, .wanted = HF_EXCLUSIVE},
                                        {1, 0, HF_EXCLUSIVE, .wanted = HF_EXCLUSIVE}};

    close_cycles(stage, roles, 2, stage->size);
}

/* The last would share the first key with the first, but for the writer that waits between them. */
void scale_soft_cycles(struct stage *stage)
{
    static const struct role roles[] = {{0, 1, HF_SHARE, .wanted = HF_EXCLUSIVE},
                                        {.wanted_key = 0, .wanted = HF_EXCLUSIVE},
                                        {1, 0, HF_EXCLUSIVE, .wanted = HF_SHARE}};

    close_cycles(stage, roles, 3, 0);
}

/* A child waits for a stranger, who waits for the child's parent. */
void scale_nested_cycles(struct stage *stage)
{
    static const struct role roles[] = {{0, 1, HF_EXCLUSIVE, HF_EXCLUSIVE, .is_nested = true},
                                        {1, 0, HF_EXCLUSIVE, .wanted = HF_EXCLUSIVE}};

    close_cycles(stage, roles, 2, stage->size);
}

/* Both holders of a semaphore of two ask for another permit. */
void scale_permit_cycles(struct stage *stage)
{
    static const struct role roles[] = {{.held = HF_EXCLUSIVE, .limit = 2},
                                        {.held = HF_EXCLUSIVE, .limit = 2}};

    close_cycles(stage, roles, 2, stage->size);
}

struct churner {
    hf_session *session;
    uint64_t random;
    uint32_t keys;
    _Atomic uint32_t *phase; /* 1 to run, and 2 to stop */
    pthread_t thread;
};

/* Takes a few of too few keys in any order, and so deadlocks all the time. */
static void *run_churner(void *argument)
{
    struct churner *churner = argument;

    while (bench_await(churner->phase, 1) == 1) {
        holdfast_begin(churner->session);
        for (int i = 0; i < CHURN_LOCKS; i++) {
            hf_key key = hf_id(random_below(&churner->random, churner->keys));

            if (!take_unless_victim(churner->session, key, HF_EXCLUSIVE, 0))
                break;
        }
        holdfast_check(churner->session, hf_abort(churner->session));
    }
    return NULL;
}

/* Nanoseconds from the request that closes a cycle of two until either is told. */
static int64_t time_one_deadlock(hf_session *first, hf_session *closer)
{
    struct member other = {first, hf_id_in(BYSTANDER_SPACE, 2), .mode = HF_EXCLUSIVE};
    struct member own = {closer, hf_id_in(BYSTANDER_SPACE, 1), .mode = HF_EXCLUSIVE};

    stage_lock(first, own.key, HF_EXCLUSIVE, 0);
    stage_lock(closer, other.key, HF_EXCLUSIVE, 0);
    other.thread = stage_thread(run_member, &other);
    await_blocked(closer, first);

    int64_t began_ns = clock_now_ns();

    run_member(&own);
    pthread_join(other.thread, NULL);
    return (own.was_victim ? own.ended_ns : other.ended_ns) - began_ns;
}

static void time_deadlocks(const struct stage *stage, hf_session *first, hf_session *closer)
{
    int64_t deadline_ns = clock_now_ns() + CHURN_LENGTH * stage->worker->job.duration_ns;

    do
        bench_record_wait(stage->worker->tally, time_one_deadlock(first, closer));
    while (clock_now_ns() < deadline_ns);
}

void scale_churn(struct stage *stage)
{
    struct churner *churners = stage_array(stage->size, sizeof *churners);
    _Atomic uint32_t phase = 0;

    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);

    hf_session *first = stage_connect(stage);
    hf_session *closer = stage_connect(stage);

    for (uint32_t i = 0; i < stage->size; i++) {
        churners[i] = (struct churner){stage_connect(stage), random_seed(i),
                                       stage->size / CHURNERS_FOR_A_KEY + 1, .phase = &phase};
        churners[i].thread = stage_thread(run_churner, &churners[i]);
    }
    bench_announce(&phase, 1);
    stage_pause(stage, 1);
    time_deadlocks(stage, first, closer);
    bench_announce(&phase, 2);
    for (uint32_t i = 0; i < stage->size; i++)
        pthread_join(churners[i].thread, NULL);
    free(churners);
}

/* Keeps beginning new waits at the chain's end, so that the detector has reason to walk all of it.
 */
static void *run_joiner(void *argument)
{
    struct churner *joiner = argument;

    while (*joiner->phase == 1) {
        if (hf_lock(joiner->session, hf_id(joiner->keys), HF_SHARE, 0, 1) != HF_TIMEOUT)
            bench_fail("a wait at the end of the chain did not time out");
    }
    return NULL;
}

/* Session i holds id i and waits for id i - 1. The chain ends with the process. */
void scale_chain(struct stage *stage)
{
    _Atomic uint32_t phase = 1;

    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    for (uint32_t i = 0; i <= stage->size; i++) {
        hf_session *s = stage_connect(stage);

        stage_lock(s, hf_id(i), HF_EXCLUSIVE, 0);
        if (i > 0 && hf_lock(s, hf_id(i - 1), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER) != HF_PENDING)
            bench_fail("a link of the chain did not wait: %s", hf_errmsg(s));
    }

    struct churner joiner = {stage_connect(stage), .keys = stage->size, .phase = &phase};

    joiner.thread = stage_thread(run_joiner, &joiner);
    time_deadlocks(stage, stage_connect(stage), stage_connect(stage));
    phase = 2;
    pthread_join(joiner.thread, NULL);
}
