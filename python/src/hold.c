#include "hold.h"

#include "errors.h"
#include "fork.h"

#include <structmember.h>

struct held {
    PyObject ob_base;
    struct holder *holder;
    struct description *what;
    uint64_t token; /* the latest that was seen, or 0 */
    struct fence_link fence;
    bool is_abandoned;
};

static PyTypeObject *held_type;

static void count_inherited_blocks(struct description *what)
{
    if (what->generation == fork_generation)
        return;
    what->generation = fork_generation;
    what->inherited_blocks += what->open_blocks;
    what->open_blocks = 0;
}

/* A later frame may get the address of one that has returned, so its code is compared as well. */
struct statement hold_statement(const struct description *what)
{
    PyFrameObject *frame = what->kind == KIND_SEMAPHORE ? PyEval_GetFrame() : NULL;
    PyCodeObject *code = frame != NULL ? PyFrame_GetCode(frame) : NULL;

    Py_XDECREF((PyObject *)code);
    return (struct statement){what, frame, code};
}

/* The locker that a hold of this description would be on, or NULL. */
static struct locker *find_locker(const struct holder *holder, const struct description *what)
{
    struct locker *locker = holds_locker_in(holder, what->pool);
    struct pool *pool;

    if (locker != NULL || what->pool != NULL || holder->lockers == NULL)
        return locker;
    pool = pool_default();
    PyErr_Clear();
    return pool != NULL ? holds_locker_in(holder, pool) : NULL;
}

static PyObject *held_new(struct holder *holder, struct description *what,
                          const struct grant *grant)
{
    struct held *held = PyObject_New(struct held, held_type);

    if (held == NULL)
        return NULL;
    held->holder = (struct holder *)Py_NewRef((PyObject *)holder);
    held->what = (struct description *)Py_NewRef((PyObject *)what);
    held->token = grant->token;
    held->is_abandoned = grant->is_abandoned;
    held->fence.locker = what->is_cluster ? find_locker(holder, what) : NULL;
    if (held->fence.locker != NULL) {
        held->fence.key = &what->key;
        held->fence.mode = what->mode;
        LIST_INSERT_HEAD(&held->fence.locker->fences, &held->fence, link);
    }
    return (PyObject *)held;
}

PyObject *hold_result(struct holder *holder, struct description *what, bool is_block,
                      enum outcome outcome, const struct grant *grant)
{
    PyObject *result;

    if (outcome == OUTCOME_ERROR)
        return NULL;
    if (!is_block)
        return PyBool_FromLong(outcome == OUTCOME_GRANTED);
    if (what->kind == KIND_LOCK)
        result = held_new(holder, what, grant);
    else if (what->kind == KIND_SEMAPHORE)
        result = PyLong_FromUnsignedLong(grant->permit);
    else
        result = Py_NewRef(Py_None);
    if (result == NULL) {
        Py_XDECREF(hold_release(holder, what, grant->permit, false));
        return NULL;
    }
    count_inherited_blocks(what);
    what->open_blocks++;
    holder->open_blocks++;
    return result;
}

static PyObject *fail_not_held(const struct description *what, const struct locker *locker)
{
    if (what->kind == KIND_TRANSACTION)
        return error_misuse("cannot end a transaction that this thread or task did not begin");
    return PyErr_Format(
        PyExc_RuntimeError,
        "cannot release un-acquired lock: this thread, task or session does not "
        "hold %R%s",
        what,
        locker != NULL && locker->depth > 1 ? ", or it belongs to an enclosing transaction" : "");
}

static PyObject *release(struct holder *holder, struct description *what, uint32_t permit,
                         const struct statement *statement, bool commit)
{
    bool is_block = statement->what != NULL;
    struct locker *locker;
    hf_status status;

    if (!request_admits(holder))
        return NULL;
    /* If a fork child has no block of its own open, this is its parent's, and releases nothing. */
    locker = is_block && what->open_blocks == 0 && what->inherited_blocks > 0
                 ? NULL
                 : find_locker(holder, what);
    if (locker != NULL && what->kind == KIND_SEMAPHORE && permit == ANY_PERMIT)
        permit = holds_choose_permit(locker, what, statement);
    status = locker != NULL ? holds_release(locker, what, permit, commit) : HF_NOT_HELD;
    if (is_block && status == HF_NOT_HELD && what->inherited_blocks > 0) {
        what->inherited_blocks--;
        Py_RETURN_NONE;
    }
    if (is_block && what->open_blocks > 0)
        what->open_blocks--;
    if (is_block && holder->open_blocks > 0)
        holder->open_blocks--;
    if (status == HF_NOT_HELD)
        return fail_not_held(what, locker);
    if (status != HF_OK)
        return holds_fail(locker, status);
    holds_settle(locker);
    Py_RETURN_NONE;
}

PyObject *hold_release(struct holder *holder, struct description *what, uint32_t permit,
                       bool commit)
{
    return release(holder, what, permit, &(struct statement){0}, commit);
}

PyObject *hold_leave_block(struct holder *holder, struct description *what,
                           const struct statement *statement, bool commit)
{
    count_inherited_blocks(what);
    return release(holder, what, ANY_PERMIT, statement, commit);
}

static PyObject *held_mark_consistent(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct held *held = (struct held *)self;
    const struct description *what = held->what;
    struct locker *locker;
    hf_status status;

    fork_check();
    if (!request_admits(held->holder))
        return NULL;
    locker = find_locker(held->holder, what);
    status = locker != NULL ? hf_mark_consistent(locker->session, what->key.value) : HF_NOT_HELD;
    if (status == HF_NOT_HELD)
        return error_misuse("mark_consistent() needs the key held in EXCLUSIVE mode or stronger");
    if (status != HF_OK)
        return holds_fail(locker, status);
    Py_RETURN_NONE;
}

static PyObject *held_token(PyObject *self, void *Py_UNUSED(closure))
{
    struct held *held = (struct held *)self;
    struct locker *locker;

    if (!held->what->is_cluster)
        Py_RETURN_NONE;
    fork_check();
    locker = held->fence.locker;
    if (locker != NULL && !locker->is_in_call) {
        hf_status status = hf_fence(locker->session, held->what->key.value, &held->token, NULL);

        if (status != HF_OK)
            return error_raise(status, error_text(locker->session));
    }
    if (held->token == 0)
        return error_raise(HF_LAPSED,
                           PyUnicode_FromFormat("%R lapsed as it was granted, because this host "
                                                "lost touch with its cluster: acquire it anew",
                                                held->what));
    return PyLong_FromUnsignedLongLong(held->token);
}

static void held_dealloc(PyObject *self)
{
    struct held *held = (struct held *)self;

    holds_end_fence(&held->fence);
    Py_DECREF(held->holder);
    Py_DECREF(held->what);
    object_free(self);
}

bool hold_init(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"mark_consistent", held_mark_consistent, METH_NOARGS,
         "mark_consistent($self, /)\n--\n\nSay that the guarded data has been mended."},
        {0}};
    static PyMemberDef members[] = {
        {"abandoned", T_BOOL, offsetof(struct held, is_abandoned), READONLY,
         "Whether an earlier robust holder ended without releasing the key."},
        {0}};
    static PyGetSetDef properties[] = {
        {"token", held_token, NULL,
         "A cluster lock's fencing token, or None. Raises Lapsed if the hold has lapsed.", NULL},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_doc, (void *)"What a with statement on a Lock binds."},
                                  {Py_tp_dealloc, held_dealloc},
                                  {Py_tp_methods, methods},
                                  {Py_tp_members, members},
                                  {Py_tp_getset, properties},
                                  {0}};
    static PyType_Spec spec = {"holdfast.Held", sizeof(struct held), 0, INTERNAL_TYPE, slots};

    return type_add(module, &spec, &held_type);
}
