/* The module holdfast._core. */
#include "awaiting.h"
#include "current.h"
#include "errors.h"
#include "fork.h"
#include "guard.h"
#include "hold.h"
#include "holder.h"
#include "poller.h"
#include "ready.h"
#include "session.h"
#include "snapshot.h"
#include "types.h"

static PyObject *fill_pool(PyObject *Py_UNUSED(module), PyObject *args)
{
    struct pool *pool;
    const char *path;
    Py_ssize_t wanted;

    fork_check();
    if (!PyArg_ParseTuple(args, "yn", &path, &wanted) || (pool = pool_named(path)) == NULL ||
        !pool_fill(pool, (size_t)wanted))
        return NULL;
    return PyLong_FromSize_t(pool->idle_count);
}

/* What the main thread holds is left for the process's end, since later exit code may need it. */
static PyObject *at_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    struct thread *thread = current_thread();

    if (thread == NULL)
        return NULL;
    holder_warn_if_holding(thread->holder);
    pools_close_idle();
    Py_RETURN_NONE;
}

/* Pools and holders are the process's, and contain objects of the interpreter that made them. */
static bool admit_interpreter(void)
{
    static int64_t first = -1;
    int64_t id = PyInterpreterState_GetID(PyInterpreterState_Get());

    if (first < 0)
        first = id;
    if (id != first)
        PyErr_SetString(PyExc_ImportError, "holdfast works in only one interpreter of a process");
    return id == first;
}

static int execute(PyObject *module)
{
    bool is_ready = admit_interpreter() && fork_init() && errors_init(module) &&
                    current_init(module) && hold_init(module) && poller_init(module) &&
                    awaiting_init(module) && ready_init(module) && guard_init(module) &&
                    types_init(module) && snapshot_init(module) && session_init(module);

    return is_ready ? 0 : -1;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyMethodDef functions[] = {
        {"fill_pool", fill_pool, METH_VARARGS, NULL}, {"at_exit", at_exit, METH_NOARGS, NULL}, {0}};
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "holdfast._core",
                                     .m_methods = functions, .m_slots = slots};

    return PyModuleDef_Init(&definition);
}
