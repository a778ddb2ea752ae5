/* Who is calling: the running asyncio task, or else the thread. */
#ifndef PYTHON_CURRENT_H
#define PYTHON_CURRENT_H

#include "holds.h"

/* It lives in the thread state's dictionary, so it is freed when the thread ends. */
struct thread {
    PyObject ob_base;
    struct holder *holder;
    struct holder *last_task; /* the holder of the last task that called, or NULL */
    uint64_t last_generation; /* fork_generation when asyncio last named that task */
    const void *main_greenlet;
    size_t lost_blocks; /* see current_is_closing_lost_task */
};

bool current_init(PyObject *module);

/* Both are borrowed references, or NULL with an exception. */
struct thread *current_thread(void);
struct holder *current_holder(struct thread *thread);

/* current_holder for "async with", whose caller should be a task. */
struct holder *current_async_holder(struct thread *thread);

/*
 * Whether a with statement that is being left by this exception is that of a task which was freed
 * while pending. Its holds are gone by then, and whoever is running must not lose one in their
 * place. It says yes once for each with statement that such a task had open.
 */
bool current_is_closing_lost_task(struct thread *thread, PyObject *exception_type);

/* Ends the holders of this thread's tasks that are done, but whose callbacks have yet to run. */
bool current_end_done_tasks(const struct thread *thread, const struct pool *pool);

#endif
