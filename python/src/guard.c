#include "guard.h"

#include "fork.h"
#include "hold.h"

/* What stands in the type's dictionary in place of the method. */
struct binder {
    PyObject ob_base;
    PyObject *method;
    exit_function *function;
    PyTypeObject *type;
};

struct guard {
    PyObject ob_base;
    struct description *what;
    exit_function *function;
    struct holder *holder; /* from the grant until the call */
};

static PyTypeObject *binder_type, *guard_type;

/* No other thread or signal handler runs between a statement's binding and its __enter__. */
static struct guard *unclaimed;

bool guard_is_needed(void)
{
    return python_is_at_least("3.14");
}

static PyObject *binder_get(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type))
{
    struct binder *binder = (struct binder *)self;
    struct guard *guard;

    if (instance == NULL || Py_TYPE(instance) != binder->type)
        return Py_NewRef(binder->method);
    guard = PyObject_New(struct guard, guard_type);
    if (guard == NULL)
        return NULL;
    guard->what = (struct description *)Py_NewRef(instance);
    guard->function = binder->function;
    guard->holder = NULL;
    unclaimed = guard;
    return (PyObject *)guard;
}

static void binder_dealloc(PyObject *self)
{
    Py_XDECREF(((struct binder *)self)->method);
    object_free(self);
}

bool guard_install(PyTypeObject *type, const char *name, exit_function *function)
{
    struct binder *binder = object_new(binder_type);
    bool is_installed;

    if (binder == NULL)
        return false;
    binder->type = type;
    binder->function = function;
    binder->method = PyObject_GetAttrString((PyObject *)type, name);
    is_installed = binder->method != NULL &&
                   PyObject_SetAttrString((PyObject *)type, name, (PyObject *)binder) == 0;
    Py_DECREF(binder);
    return is_installed;
}

struct guard *guard_claim(const struct description *what)
{
    struct guard *guard = unclaimed;

    unclaimed = NULL;
    if (guard == NULL || guard->what != what)
        return NULL;
    return (struct guard *)Py_NewRef((PyObject *)guard);
}

void guard_arm(struct guard *guard, struct holder *holder)
{
    if (guard == NULL)
        return;
    guard->holder = (struct holder *)Py_XNewRef((PyObject *)holder);
    Py_DECREF(guard);
}

static PyObject *guard_call(PyObject *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct guard *guard = (struct guard *)self;
    PyObject *exception_type = PyTuple_Size(args) > 0 ? PyTuple_GetItem(args, 0) : Py_None;

    if (unclaimed == guard)
        unclaimed = NULL;
    Py_CLEAR(guard->holder);
    return guard->function((PyObject *)guard->what, &exception_type, 1);
}

static void guard_dealloc(PyObject *self)
{
    struct guard *guard = (struct guard *)self;

    if (unclaimed == guard)
        unclaimed = NULL;
    if (guard->holder != NULL && PyErr_Occurred() != NULL) {
        PyObject *type, *value, *traceback;
        struct statement statement;

        PyErr_Fetch(&type, &value, &traceback);
        statement = hold_statement(guard->what);
        fork_check();
        Py_XDECREF(hold_leave_block(guard->holder, guard->what, &statement, false));
        PyErr_Restore(type, value, traceback);
    }
    Py_XDECREF((PyObject *)guard->holder);
    Py_DECREF(guard->what);
    object_free(self);
}

bool guard_init(PyObject *module)
{
    static PyType_Slot binder_slots[] = {
        {Py_tp_descr_get, binder_get}, {Py_tp_dealloc, binder_dealloc}, {0}};
    static PyType_Slot guard_slots[] = {
        {Py_tp_call, guard_call}, {Py_tp_dealloc, guard_dealloc}, {0}};
    static PyType_Spec binder_spec = {"holdfast._core.Binder", sizeof(struct binder), 0,
                                      INTERNAL_TYPE, binder_slots};
    static PyType_Spec guard_spec = {"holdfast._core.Guard", sizeof(struct guard), 0, INTERNAL_TYPE,
                                     guard_slots};

    return type_add(module, &binder_spec, &binder_type) &&
           type_add(module, &guard_spec, &guard_type);
}
