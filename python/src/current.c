#include "current.h"

#include "errors.h"
#include "fork.h"
#include "holder.h"

/* A function, or other member, of a module that is used only if the program has imported it. */
struct optional {
    const char *module, *name;
    PyObject *module_name, *value;
};

static struct optional running_loop = {.module = "asyncio", .name = "_get_running_loop"};
static struct optional running_task = {.module = "asyncio", .name = "current_task"};
/*
 * Before 3.12 current_task is written in Python, as a look-up in this dictionary. A signal handler
 * could raise inside it, and so make an __exit__ fail before it has released anything.
 */
static struct optional task_of_loop = {.module = "asyncio.tasks", .name = "_current_tasks"};
static struct optional *task_source;
static struct optional standard_loop = {.module = "asyncio", .name = "BaseEventLoop"};
static struct optional running_greenlet = {.module = "greenlet", .name = "getcurrent"};

static PyTypeObject *thread_type, *holder_type;
static PyObject *thread_id_name;
static PyObject *modules; /* sys.modules */
static PyObject *tasks;   /* from a task's address to its holder, without keeping the task alive */

static PyObject *optional_find(struct optional *optional)
{
    PyObject *module;

    if (optional->value != NULL)
        return optional->value;
    module = PyDict_GetItemWithError(modules, optional->module_name);
    if (module == NULL)
        return NULL;
    optional->value = PyObject_GetAttrString(module, optional->name);
    if (optional->value == NULL)
        PyErr_Clear(); /* It is still being imported, so nothing of it runs yet. */
    return optional->value;
}

/* task is None for the thread itself. */
static struct holder *make_holder(enum holder_kind kind, PyObject *task)
{
    static PyObject *make_label;
    struct holder *holder;
    PyObject *label;

    if (make_label == NULL) {
        PyObject *module = PyImport_ImportModule("holdfast._labels");

        make_label = module != NULL ? PyObject_GetAttrString(module, "label") : NULL;
        Py_XDECREF(module);
    }
    label = make_label != NULL ? PyObject_CallFunctionObjArgs(make_label, task, NULL) : NULL;
    holder = label != NULL ? holder_new(holder_type, kind, label) : NULL;
    Py_XDECREF(label);
    return holder;
}

static void thread_dealloc(PyObject *self)
{
    struct thread *thread = (struct thread *)self;

    /*
     * At shutdown the interpreter frees the states of daemon threads that may still be waiting, or
     * at work without the GIL. Their holders are left to go with the process.
     */
    if (thread->holder != NULL && Py_IsInitialized()) {
        holder_end(thread->holder);
        Py_DECREF(thread->holder);
        Py_XDECREF((PyObject *)thread->last_task);
    }
    object_free(self);
}

static struct thread *find_thread(PyObject *state)
{
    return (struct thread *)PyDict_GetItemWithError(state, (PyObject *)thread_type);
}

static struct thread *add_thread(PyObject *state)
{
    struct holder *holder = make_holder(HOLDER_THREAD, Py_None);
    struct thread *thread;

    if (holder == NULL)
        return NULL;
    /* Making the label ran Python code, and a signal handler may have come here meanwhile. */
    thread = find_thread(state);
    if (thread != NULL || (thread = object_new(thread_type)) == NULL) {
        Py_DECREF(holder);
        return thread;
    }
    holder->thread = holder->serial;
    thread->holder = holder;
    PyDict_SetItem(state, (PyObject *)thread_type, (PyObject *)thread);
    Py_DECREF(thread);
    return PyErr_Occurred() == NULL ? find_thread(state) : NULL;
}

struct thread *current_thread(void)
{
    PyObject *state = PyThreadState_GetDict();
    struct thread *thread;

    fork_check();
    if (state == NULL)
        return (struct thread *)PyErr_NoMemory();
    thread = find_thread(state);
    return thread != NULL ? thread : add_thread(state);
}

/* A wait would block every greenlet of the thread, so only the thread's own may be a holder. */
static bool admit_greenlet(struct thread *thread)
{
    PyObject *getcurrent = optional_find(&running_greenlet);
    PyObject *greenlet, *parent;
    bool is_main;

    if (getcurrent == NULL)
        return true;
    greenlet = PyObject_CallNoArgs(getcurrent);
    if (greenlet == NULL) {
        /* greenlet refuses to answer late in shutdown, when it no longer switches either. */
        if (!Py_IsInitialized())
            PyErr_Clear();
        return !Py_IsInitialized();
    }
    if (greenlet != thread->main_greenlet) {
        parent = PyObject_GetAttrString(greenlet, "parent");
        if (parent == Py_None)
            thread->main_greenlet = greenlet;
        else if (parent != NULL)
            error_misuse("a greenlet cannot hold a holdfast lock: use threads or asyncio tasks, or "
                         "give each greenlet a holdfast.Session");
        Py_XDECREF(parent);
    }
    is_main = greenlet == thread->main_greenlet;
    Py_DECREF(greenlet);
    return is_main;
}

static void end_task(struct holder *holder)
{
    PyObject *address;

    if (holder->task == NULL)
        return;
    address = PyLong_FromVoidPtr((void *)holder->task);
    holder->task = NULL;
    Py_INCREF((PyObject *)holder);
    if (address == NULL || PyDict_DelItem(tasks, address) < 0)
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(address);
    Py_CLEAR(holder->task_reference);
    holder_end(holder);
    Py_DECREF(holder);
}

/* A task's holder is its done callback, and the callback of the weak reference to it. */
static PyObject *holder_call(PyObject *self, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct holder *holder = (struct holder *)self;
    PyObject *cause;

    if (!PyArg_ParseTuple(args, "O", &cause))
        return NULL;
    if (cause == holder->task_reference && holder->lockers != NULL) {
        struct thread *thread = current_thread();

        if (thread != NULL)
            thread->lost_blocks += holder->open_blocks;
        PyErr_Clear();
    }
    end_task(holder);
    Py_RETURN_NONE;
}

bool current_is_closing_lost_task(struct thread *thread, PyObject *exception_type)
{
    if (thread->lost_blocks == 0 || exception_type != PyExc_GeneratorExit)
        return false;
    thread->lost_blocks--;
    return true;
}

/* Returns a new reference. */
static struct holder *add_task(PyObject *task, PyObject *address)
{
    struct holder *holder = make_holder(HOLDER_TASK, task);
    PyObject *result = NULL;
    PyObject *first;

    if (holder == NULL)
        return NULL;
    holder->task_reference = PyWeakref_NewRef(task, (PyObject *)holder);
    if (holder->task_reference != NULL)
        result = PyObject_CallMethod(task, "add_done_callback", "O", holder);
    Py_XDECREF(result);
    /* As in add_thread, a signal handler may have been quicker. */
    first = result != NULL ? PyDict_GetItemWithError(tasks, address) : NULL;
    if (result != NULL && first == NULL &&
        PyDict_SetItem(tasks, address, (PyObject *)holder) == 0) {
        holder->task = task;
        return holder;
    }
    Py_XINCREF(first);
    Py_CLEAR(holder->task_reference);
    Py_DECREF(holder);
    return (struct holder *)first;
}

static struct holder *task_holder(struct thread *thread, PyObject *task)
{
    struct holder *last = thread->last_task;
    struct holder *holder;
    PyObject *address;

    if (last != NULL && last->task == task)
        return last;
    address = PyLong_FromVoidPtr(task);
    if (address == NULL)
        return NULL;
    holder = (struct holder *)Py_XNewRef(PyDict_GetItemWithError(tasks, address));
    if (holder == NULL)
        holder = add_task(task, address);
    Py_DECREF(address);
    if (holder == NULL)
        return NULL;
    holder->thread = thread->holder->serial;
    last = thread->last_task;
    thread->last_task = holder;
    Py_XDECREF((PyObject *)last);
    return holder;
}

/* The running task or None, as a new reference. */
static PyObject *find_task(void)
{
    PyObject *loop, *task;

    if (optional_find(&running_loop) == NULL || optional_find(task_source) == NULL)
        Py_RETURN_NONE;
    loop = PyObject_CallNoArgs(running_loop.value);
    if (loop == NULL || loop == Py_None)
        return loop;
    if (task_source == &running_task) {
        task = PyObject_CallFunctionObjArgs(running_task.value, loop, NULL);
    } else {
        task = Py_XNewRef(PyDict_GetItemWithError(task_of_loop.value, loop));
        if (task == NULL && PyErr_Occurred() == NULL)
            task = Py_NewRef(Py_None);
    }
    Py_DECREF(loop);
    return task;
}

struct holder *current_holder(struct thread *thread)
{
    PyObject *task = admit_greenlet(thread) ? find_task() : NULL;
    struct holder *holder;

    if (task == NULL)
        return NULL;
    holder = task == Py_None ? thread->holder : task_holder(thread, task);
    if (task != Py_None && holder != NULL)
        thread->last_generation = fork_generation;
    Py_DECREF(task);
    return holder;
}

/*
 * Before 3.12, _get_running_loop makes a system call to notice a fork. There is no need to ask it
 * if the only task that runs in the process is this thread's last one, on a loop that says that it
 * runs in this thread. Returns 1 if that is so, 0, or -1 with an exception.
 */
static int last_task_runs_here(const struct thread *thread)
{
    PyObject *loop, *task, *thread_id;
    Py_ssize_t position = 0;
    bool is_here;

    if (task_source != &task_of_loop || thread->last_task == NULL ||
        thread->last_generation != fork_generation || optional_find(&standard_loop) == NULL)
        return 0;
    if (PyDict_Size(task_of_loop.value) != 1 ||
        !PyDict_Next(task_of_loop.value, &position, &loop, &task) ||
        task != thread->last_task->task ||
        !PyObject_TypeCheck(loop, (PyTypeObject *)standard_loop.value))
        return 0;
    thread_id = PyObject_GetAttr(loop, thread_id_name);
    if (thread_id == NULL)
        return -1;
    is_here = PyLong_Check(thread_id) &&
              PyLong_AsUnsignedLongMask(thread_id) == PyThread_get_thread_ident();
    Py_DECREF(thread_id);
    return is_here;
}

struct holder *current_async_holder(struct thread *thread)
{
    int is_last = last_task_runs_here(thread);

    if (is_last == 0)
        return current_holder(thread);
    return is_last > 0 && admit_greenlet(thread) ? thread->last_task : NULL;
}

/* 1, 0, or -1 with an exception. */
static int task_is_done(const struct holder *holder)
{
    PyObject *task, *answer;
    int is_done;

    if (holder->task_reference == NULL)
        return 0;
    task = PyObject_CallNoArgs(holder->task_reference);
    if (task == NULL)
        return -1;
    answer = task == Py_None ? Py_NewRef(Py_False) : PyObject_CallMethod(task, "done", NULL);
    is_done = answer != NULL ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    Py_DECREF(task);
    return is_done;
}

bool current_end_done_tasks(const struct thread *thread, const struct pool *pool)
{
    PyObject *holders;
    int result = 0;

    if (thread->last_task == NULL)
        return true;
    /* Asking a task runs Python code, during which the pool's list may change. */
    holders = PyList_New(0);
    if (holders == NULL)
        return false;
    for (const struct locker *locker = LIST_FIRST(&pool->lent); locker != NULL && result == 0;
         locker = LIST_NEXT(locker, in_pool)) {
        struct holder *holder = locker->holder;

        if (holder->kind == HOLDER_TASK && holder->thread == thread->holder->serial &&
            holder->request == NULL)
            result = PyList_Append(holders, (PyObject *)holder);
    }
    for (Py_ssize_t i = 0; result >= 0 && i < PyList_Size(holders); i++) {
        struct holder *holder = (struct holder *)PyList_GetItem(holders, i);

        result = task_is_done(holder);
        if (result > 0)
            end_task(holder);
    }
    Py_DECREF(holders);
    return result >= 0;
}

static bool optional_init(struct optional *optional)
{
    optional->module_name = PyUnicode_InternFromString(optional->module);
    return optional->module_name != NULL;
}

bool current_init(PyObject *module)
{
    static PyType_Slot thread_slots[] = {{Py_tp_dealloc, thread_dealloc}, {0}};
    static PyType_Slot holder_slots[] = {
        {Py_tp_dealloc, holder_dealloc}, {Py_tp_call, holder_call}, {0}};
    static PyType_Spec thread_spec = {"holdfast._core.Thread", sizeof(struct thread), 0,
                                      INTERNAL_TYPE, thread_slots};
    static PyType_Spec holder_spec = {"holdfast._core.Holder", sizeof(struct holder), 0,
                                      INTERNAL_TYPE, holder_slots};

    if (tasks == NULL) {
        task_source = python_is_at_least("3.12") ? &running_task : &task_of_loop;
        if (!optional_init(&running_loop) || !optional_init(task_source) ||
            !optional_init(&standard_loop) || !optional_init(&running_greenlet) ||
            (thread_id_name = PyUnicode_InternFromString("_thread_id")) == NULL)
            return false;
        modules = Py_NewRef(PyImport_GetModuleDict());
        tasks = PyDict_New();
    }
    return tasks != NULL && type_add(module, &thread_spec, &thread_type) &&
           type_add(module, &holder_spec, &holder_type);
}
