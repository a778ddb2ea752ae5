/* Converters for PyArg_Parse's "O&". Each returns 1, or 0 with TypeError or ValueError raised. */
#ifndef PYTHON_ARGUMENTS_H
#define PYTHON_ARGUMENTS_H

#include "core.h"

struct key {
    PyObject *object; /* owns the bytes that value and name borrow */
    hf_key value;
    const char *name; /* NULL for an id */
    uint64_t number;  /* the id, or the name's length */
};

static inline bool key_equals(const struct key *a, const struct key *b)
{
    if (a->number != b->number || a->name == NULL || b->name == NULL)
        return a->number == b->number && a->name == b->name;
    return memcmp(a->name, b->name, a->number) == 0;
}

int convert_key(PyObject *object, void *out);       /* struct key, whose object is borrowed */
int convert_mode(PyObject *object, void *mode);     /* hf_mode */
int convert_limit(PyObject *object, void *limit);   /* uint32_t */
int convert_permit(PyObject *object, void *permit); /* uint32_t */
int convert_xid(PyObject *object, void *xid);       /* hf_xid */

/* Makes a converted key the cluster key of the same name. */
bool key_move_to_cluster(struct key *key);

/* Seconds to int64_t milliseconds, rounded up. None is HF_FOREVER. */
int convert_timeout(PyObject *object, void *timeout_ms);

/* Reads the arguments of threading.RLock.acquire, by its rules. */
bool parse_acquire(PyObject *args, PyObject *keywords, int64_t *timeout_ms);

#endif
