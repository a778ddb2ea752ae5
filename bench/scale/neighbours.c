/* What a client's own transactions cost on a busy host, where the others do nothing. */
#include "bench/scale/workloads.h"

enum {
    SPARE_SESSIONS = 64,
    SMALL_LOCKS = 200,
    ONCE_LOCKS = 2000,
    LARGE_LOCKS = 100000,
    FREE_LOCKS = 5000, /* in a nearly full table */
    OWN_SPACE = 1,     /* of the keys that are timed; the others' are in space 0 */
};

static void lock_ids(hf_session *s, uint32_t count)
{
    holdfast_begin(s);
    for (uint32_t i = 0; i < count; i++)
        stage_lock(s, hf_id_in(OWN_SPACE, i), HF_EXCLUSIVE, 0);
}

static void small_transaction(void *s)
{
    lock_ids(s, SMALL_LOCKS);
    holdfast_commit(s);
}

static void time_small_transactions(struct stage *stage)
{
    struct meter meter = stage_repeat(stage, small_transaction, stage_connect(stage));

    stage->figures[FIGURE_TIME] = meter_cost(&meter);
}

static void open_once_busy_sessions(const struct stage *stage)
{
    for (uint32_t i = 0; i < stage->size; i++) {
        hf_session *s = stage_connect(stage);

        holdfast_begin(s);
        for (uint64_t k = 0; k < ONCE_LOCKS; k++)
            stage_lock(s, hf_id((uint64_t)i * ONCE_LOCKS + k), HF_EXCLUSIVE, 0);
        holdfast_commit(s);
    }
}

void scale_once_busy(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    stage_spawn(stage, open_once_busy_sessions);
    time_small_transactions(stage);
}

static void open_idle_session(const struct stage *stage)
{
    stage_lock(stage_connect(stage), hf_id(stage->child_count), HF_EXCLUSIVE, 0);
}

/* A session's first large commit, since that is when it has the most memory to give back. */
void scale_idle_processes(struct stage *stage)
{
    stage_start(stage, "max_sessions", stage->size + SPARE_SESSIONS);
    for (uint32_t i = 0; i < stage->size; i++)
        stage_spawn(stage, open_idle_session);

    hf_session *s = stage_connect(stage);

    lock_ids(s, LARGE_LOCKS);

    int64_t began_ns = clock_now_ns();

    holdfast_commit(s);
    stage->figures[FIGURE_TIME] = (double)(clock_now_ns() - began_ns);
}

/* One session may hold only part of the table, so it opens more until a new one gets little. */
static void fill_table(const struct stage *stage)
{
    hf_session *placeholder = stage_connect(stage);
    uint64_t id = 0;

    for (; id < FREE_LOCKS; id++)
        stage_lock(placeholder, hf_id(id), HF_EXCLUSIVE, 0);
    for (uint64_t id_before = 0; id - id_before >= FREE_LOCKS;) {
        hf_session *s = stage_connect(stage);
        hf_status status;

        for (id_before = id; (status = hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0)) == HF_OK;)
            id++;
        if (status != HF_FULL)
            holdfast_fail(s);
    }
    hf_disconnect(placeholder);
}

void scale_full_table(struct stage *stage)
{
    stage_start(stage, "max_locks", stage->size > 4 * FREE_LOCKS ? stage->size : 4 * FREE_LOCKS);
    stage_spawn(stage, fill_table);
    stage_pause(stage, 1);
    time_small_transactions(stage);
    stage->figures[FIGURE_TIME] /= SMALL_LOCKS;
}
