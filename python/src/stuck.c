#include "stuck.h"

enum {
    /* A search that would go beyond these finds no deadlock, and the wait goes on. */
    DEPTH_MAX = 16,
    QUESTIONS_MAX = 256,
};

struct ids {
    uint64_t *items;
    size_t count;
};

struct search {
    hf_session *session;
    struct ids stopped; /* sorted */
    uint64_t proven[QUESTIONS_MAX];
    size_t proven_count;
    size_t questions_left;
};

static bool is_stopped_by(const struct thread *thread, const struct request *request,
                          const struct locker *locker)
{
    return locker->holder->thread == thread->holder->serial && locker->holder != request->holder;
}

bool stuck_is_possible(const struct thread *thread, const struct request *request)
{
    if (thread->last_task == NULL && request->holder == thread->holder)
        return false;
    for (const struct locker *locker = LIST_FIRST(&request->pool->lent); locker != NULL;
         locker = LIST_NEXT(locker, in_pool))
        if (is_stopped_by(thread, request, locker))
            return true;
    return false;
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

/* The caller frees the items. There are none if they cannot be had. */
static struct ids blockers_of(hf_session *session, uint64_t id)
{
    for (size_t capacity = 128;;) {
        struct ids ids = {calloc(capacity, sizeof *ids.items), 0};

        if (ids.items == NULL || hf_blockers(session, id, ids.items, capacity, &ids.count) != HF_OK)
            return (struct ids){ids.items, 0};
        if (ids.count <= capacity)
            return ids;
        capacity = 2 * ids.count;
        free(ids.items);
    }
}

static bool is_known_stuck(const struct search *search, uint64_t id)
{
    for (size_t i = 0; i < search->proven_count; i++)
        if (search->proven[i] == id)
            return true;
    return bsearch(&id, search->stopped.items, search->stopped.count, sizeof id, compare_ids) !=
           NULL;
}

/*
 * One stuck blocker is enough to hold up a lock, while a permit needs all to be stuck. The kind of
 * another session's wait is not known, so it gets the rule that is safe for both.
 */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static bool waits_for_stuck(struct search *search, uint64_t id, bool needs_all, unsigned depth)
{
    struct ids blockers = blockers_of(search->session, id);
    size_t stuck = 0;
    bool is_stuck;

    for (size_t i = 0; i < blockers.count && (needs_all ? stuck == i : stuck == 0); i++) {
        uint64_t blocker = blockers.items[i];

        if (blocker == id || is_known_stuck(search, blocker)) {
            stuck++;
        } else if (depth < DEPTH_MAX && search->questions_left > 0) {
            search->questions_left--;
            if (waits_for_stuck(search, blocker, true, depth + 1)) {
                search->proven[search->proven_count++] = blocker;
                stuck++;
            }
        }
    }
    is_stuck = stuck > 0 && (!needs_all || stuck == blockers.count);
    free(blockers.items);
    return is_stuck;
}

static bool search_from(const struct request *request, struct ids stopped, size_t questions)
{
    struct search search = {
        .session = request->locker->session, .stopped = stopped, .questions_left = questions};

    return waits_for_stuck(&search, hf_session_id(search.session),
                           request->what->kind == KIND_SEMAPHORE, 0);
}

bool stuck_blocking(const struct thread *thread, const struct request *request)
{
    struct ids stopped = {NULL, 0};
    bool is_stuck = true;

    if (!stuck_is_possible(thread, request))
        return false;
    stopped.items = calloc(request->pool->lent_count, sizeof *stopped.items);
    if (stopped.items == NULL)
        return false;
    for (const struct locker *locker = LIST_FIRST(&request->pool->lent); locker != NULL;
         locker = LIST_NEXT(locker, in_pool))
        if (is_stopped_by(thread, request, locker))
            stopped.items[stopped.count++] = hf_session_id(locker->session);
    qsort(stopped.items, stopped.count, sizeof *stopped.items, compare_ids);
    /* The edges are read one after another, so a chain counts only if it is there again. */
    for (int i = 0; i < 2 && is_stuck; i++)
        is_stuck = search_from(request, stopped, QUESTIONS_MAX);
    free(stopped.items);
    return is_stuck;
}

bool stuck_awaiting(const struct thread *thread, const struct request *request)
{
    const struct locker *locker = holds_locker_in(thread->holder, request->pool);
    uint64_t id;

    if (locker == NULL || request->holder == thread->holder)
        return false;
    id = hf_session_id(locker->session);
    return search_from(request, (struct ids){&id, 1}, 0);
}
