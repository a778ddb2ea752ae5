#include "holds.h"

#include "errors.h"

struct locker *holds_locker_in(const struct holder *holder, const struct pool *pool)
{
    struct locker *locker = holder->lockers;

    while (locker != NULL && (pool != NULL ? locker->pool != pool : !locker->is_default))
        locker = locker->next_of_holder;
    return locker;
}

/* A change of HOLDFAST_SOCKET does not reach a holder until it has released what it has. */
struct pool *holds_pool(const struct holder *holder, const struct description *what)
{
    const struct locker *locker;

    if (what->pool != NULL)
        return what->pool;
    locker = holds_locker_in(holder, NULL);
    return locker != NULL ? locker->pool : pool_default();
}

struct locker *holds_borrow(struct holder *holder, struct pool *pool, bool is_default)
{
    struct locker *locker = holds_locker_in(holder, pool);

    if (locker != NULL) {
        locker->is_default |= is_default;
        return locker;
    }
    locker = pool_lend(pool);
    if (locker == NULL)
        return NULL;
    locker->holder = holder;
    locker->is_default = is_default;
    locker->next_of_holder = holder->lockers;
    holder->lockers = locker;
    if (locker->labelled_for != holder->serial) {
        /* This fails on a daemon of release 0.1, whose listings then show the program's name. */
        hf_set_label(locker->session, PyBytes_AsString(holder->label));
        locker->labelled_for = holder->serial;
    }
    return locker;
}

static void drop_notes(struct locker *locker, size_t least_depth)
{
    while (locker->note_count > 0 && locker->notes[locker->note_count - 1].depth >= least_depth) {
        locker->note_count--;
        Py_DECREF(locker->notes[locker->note_count].key.object);
    }
}

static void drop_snapshots(struct locker *locker, size_t least_depth)
{
    struct snapshot_link *first;

    while ((first = LIST_FIRST(&locker->snapshots)) != NULL && first->depth >= least_depth) {
        LIST_REMOVE(first, link);
        first->snapshot = NULL;
    }
}

void holds_end_fence(struct fence_link *fence)
{
    if (fence->locker != NULL)
        LIST_REMOVE(fence, link);
    fence->locker = NULL;
}

/* After a release of that key or, with NULL, of any. A lost session's holds go on saying so. */
static void end_released_fences(struct locker *locker, const struct key *key)
{
    for (struct fence_link *fence = LIST_FIRST(&locker->fences), *next; fence != NULL;
         fence = next) {
        next = LIST_NEXT(fence, link);
        if ((key == NULL || key_equals(key, fence->key)) && hf_check(locker->session) == HF_OK &&
            !hf_holds(locker->session, fence->key->value, fence->mode))
            holds_end_fence(fence);
    }
}

void holds_forget(struct locker *locker)
{
    struct locker **link = &locker->holder->lockers;

    while (*link != locker)
        link = &(*link)->next_of_holder;
    *link = locker->next_of_holder;
    locker->holder = NULL;
    drop_notes(locker, 0);
    drop_snapshots(locker, 0);
    while (!LIST_EMPTY(&locker->fences))
        holds_end_fence(LIST_FIRST(&locker->fences));
}

void holds_settle(struct locker *locker)
{
    if (locker->session_holds > 0 || locker->depth > 0 || locker->holder->kind == HOLDER_SESSION)
        return;
    holds_forget(locker);
    pool_take_back(locker);
}

PyObject *holds_fail(struct locker *locker, hf_status status)
{
    /* Raising can run finalizers that take locks, so it comes after the last use of the locker. */
    PyObject *text = error_text(locker->session);

    holds_settle(locker);
    return error_raise(status, text);
}

static bool needs_note(const struct description *what)
{
    return what->kind == KIND_SEMAPHORE || what->is_robust;
}

bool holds_reserve(struct locker *locker, const struct description *what)
{
    size_t capacity = 2 * locker->note_capacity + 4;
    struct note *notes;

    if (!needs_note(what) || locker->note_count < locker->note_capacity)
        return true;
    notes = reallocarray(locker->notes, capacity, sizeof *notes);
    if (notes == NULL) {
        holds_settle(locker);
        PyErr_NoMemory();
        return false;
    }
    locker->notes = notes;
    locker->note_capacity = capacity;
    return true;
}

hf_status holds_ask(struct locker *locker, const struct description *what, unsigned flags,
                    int64_t timeout_ms, struct grant *grant)
{
    if (what->kind == KIND_LOCK)
        return hf_lock(locker->session, what->key.value, what->mode,
                       flags | (what->is_robust ? HF_ROBUST : 0), timeout_ms);
    if (what->kind == KIND_SEMAPHORE)
        return hf_sem_acquire(locker->session, what->key.value, what->limit, 1, &grant->permit,
                              flags, timeout_ms);
    return hf_begin(locker->session);
}

void holds_record(struct locker *locker, const struct description *what, hf_status status,
                  struct grant *grant)
{
    grant->is_abandoned = status == HF_ABANDONED;
    if (what->is_cluster)
        hf_fence(locker->session, what->key.value, &grant->token, NULL);
    if (what->kind == KIND_TRANSACTION)
        locker->depth++;
    else if (locker->depth == 0)
        locker->session_holds++;
    if (needs_note(what)) {
        Py_INCREF(what->key.object);
        locker->notes[locker->note_count++] =
            (struct note){what->key, what->mode, grant->permit, grant->statement, locker->depth};
    }
}

/* The newest note of such a hold, or NULL. */
static struct note *find_note(struct locker *locker, const struct description *what,
                              uint32_t permit, size_t depth)
{
    for (size_t i = locker->note_count; i-- > 0;) {
        struct note *note = &locker->notes[i];

        if (note->depth == depth && note->mode == what->mode &&
            (permit == ANY_PERMIT || permit == note->permit) && key_equals(&note->key, &what->key))
            return note;
    }
    return NULL;
}

enum likeness {
    OTHER_STATEMENT = 1,
    SAME_SEMAPHORE, /* An ExitStack enters in one frame and leaves in another. */
    SAME_STATEMENT,
};

static enum likeness compare_statements(const struct statement *a, const struct statement *b)
{
    if (a->what != b->what)
        return OTHER_STATEMENT;
    return a->frame == b->frame && a->code == b->code ? SAME_STATEMENT : SAME_SEMAPHORE;
}

/* The newest will not always do, because the blocks of generators end in any order. */
uint32_t holds_choose_permit(const struct locker *locker, const struct description *what,
                             const struct statement *statement)
{
    uint32_t permit = ANY_PERMIT;
    enum likeness best = 0;

    for (size_t i = locker->note_count; i-- > 0 && best != SAME_STATEMENT;) {
        const struct note *note = &locker->notes[i];
        enum likeness likeness = compare_statements(&note->statement, statement);

        /* A release passes over the permits of enclosing transactions. */
        if (statement->what == NULL && note->depth != 0 && note->depth != locker->depth)
            continue;
        if (likeness > best && note->mode == 0 && key_equals(&note->key, &what->key)) {
            best = likeness;
            permit = note->permit;
        }
    }
    return permit;
}

static void remove_note(struct locker *locker, struct note *note)
{
    PyObject *key = note->key.object;

    locker->note_count--;
    memmove(note, note + 1, (size_t)(locker->notes + locker->note_count - note) * sizeof *note);
    Py_DECREF(key);
}

/* Releases a hold of the innermost transaction or, at depth 0, of the session. */
static hf_status release_at(struct locker *locker, const struct description *what, uint32_t permit,
                            size_t depth)
{
    struct note *note = needs_note(what) ? find_note(locker, what, permit, depth) : NULL;
    unsigned flags = depth < locker->depth ? HF_SESSION : 0;
    hf_status status = HF_NOT_HELD;

    if (what->kind == KIND_LOCK)
        status = hf_unlock(locker->session, what->key.value, what->mode, flags);
    else if (note != NULL)
        status = hf_sem_release(locker->session, what->key.value, note->permit, flags);
    /* A lost session's holds are counted down too, so that its holder gets a new one at the end. */
    if (status != HF_OK && status != HF_LOST)
        return status;
    if (note != NULL)
        remove_note(locker, note);
    else if (locker->note_count > 0 && !what->is_cluster &&
             !hf_holds(locker->session, what->key.value, what->mode))
        /* The key may have been taken as robust, and is released as a plain lock. */
        while ((note = find_note(locker, what, ANY_PERMIT, depth)) != NULL)
            remove_note(locker, note);
    if (depth == 0 && locker->session_holds > 0)
        locker->session_holds--;
    return status;
}

static hf_status end_transaction(struct locker *locker, bool commit)
{
    size_t depth = locker->depth;

    if (depth == 0)
        return HF_NOT_HELD;
    if (commit && depth > 1)
        for (size_t i = locker->note_count; i-- > 0 && locker->notes[i].depth == depth;)
            locker->notes[i].depth--;
    drop_notes(locker, depth);
    drop_snapshots(locker, depth);
    locker->depth--;
    return commit ? hf_commit(locker->session) : hf_abort(locker->session);
}

hf_status holds_release(struct locker *locker, const struct description *what, uint32_t permit,
                        bool commit)
{
    hf_status status;

    if (what->kind == KIND_TRANSACTION) {
        status = end_transaction(locker, commit);
        end_released_fences(locker, NULL);
        return status;
    }
    status = release_at(locker, what, permit, locker->depth);
    if (status == HF_NOT_HELD && locker->depth > 0)
        status = release_at(locker, what, permit, 0);
    if (what->is_cluster)
        end_released_fences(locker, &what->key);
    return status;
}

void holds_give_up(struct locker *locker)
{
    for (size_t i = 0; i < locker->note_count; i++)
        if (locker->notes[i].mode >= HF_EXCLUSIVE)
            hf_mark_abandoned(locker->session, locker->notes[i].key.value);
    holds_forget(locker);
    pool_discard(locker);
}
