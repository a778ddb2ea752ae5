#include "arguments.h"

#include <math.h>

enum {
    NAME_MAX_BYTES = 4096,
    CLUSTER_NAME_MAX_BYTES = 1024,
    PERMITS_MAX = 65536,
};

#define TIMEOUT_MAX_SECONDS 9223372036.0 /* threading.TIMEOUT_MAX */

static int wrong_type(const char *what, const char *wanted, PyObject *object)
{
    PyErr_Format(PyExc_TypeError, "%s must be %s, not %R", what, wanted, Py_TYPE(object));
    return 0;
}

/* A bool is refused, since it is nearly always an argument in the wrong place. */
static bool is_integer(PyObject *object)
{
    return PyIndex_Check(object) && !PyBool_Check(object);
}

static int read_integer(PyObject *object, const char *what, unsigned long long least,
                        unsigned long long most, uint64_t *out)
{
    PyObject *integer;

    if (!is_integer(object))
        return wrong_type(what, "an int", object);
    integer = PyNumber_Index(object);
    if (integer == NULL)
        return 0;
    *out = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (PyErr_Occurred() == NULL && *out >= least && *out <= most)
        return 1;
    PyErr_Clear();
    PyErr_Format(PyExc_ValueError, "%s must be from %llu to %llu", what, least, most);
    return 0;
}

static int read_name(PyObject *object, struct key *key)
{
    Py_ssize_t length;

    if (PyBytes_Check(object)) {
        key->name = PyBytes_AsString(object);
        length = PyBytes_Size(object);
    } else {
        key->name = PyUnicode_AsUTF8AndSize(object, &length);
        if (key->name == NULL)
            return 0;
        if (strlen(key->name) != (size_t)length) {
            PyErr_SetString(PyExc_ValueError, "a str key cannot contain NUL: pass bytes instead");
            return 0;
        }
    }
    if (length < 1 || length > NAME_MAX_BYTES) {
        PyErr_Format(PyExc_ValueError, "a key has 1 to %d bytes, not %zd", NAME_MAX_BYTES, length);
        return 0;
    }
    key->number = (uint64_t)length;
    key->value = hf_bytes(key->name, (size_t)length);
    return 1;
}

int convert_key(PyObject *object, void *out)
{
    struct key *key = out;

    *key = (struct key){.object = object};
    if (PyUnicode_Check(object) || PyBytes_Check(object))
        return read_name(object, key);
    if (!is_integer(object))
        return wrong_type("a key", "str, bytes or int", object);
    if (!read_integer(object, "an int key", 0, UINT64_MAX, &key->number))
        return 0;
    key->value = hf_id(key->number);
    return 1;
}

bool key_move_to_cluster(struct key *key)
{
    if (key->name == NULL)
        return wrong_type("a cluster key", "str or bytes", key->object);
    if (key->number > CLUSTER_NAME_MAX_BYTES) {
        PyErr_Format(PyExc_ValueError, "a cluster key has 1 to %d bytes, not %zu",
                     CLUSTER_NAME_MAX_BYTES, (size_t)key->number);
        return false;
    }
    key->value = hf_cluster_bytes(key->name, key->number);
    return true;
}

int convert_mode(PyObject *object, void *mode)
{
    uint64_t value;

    if (!read_integer(object, "the mode, such as holdfast.SHARE,", HF_ACCESS_SHARE,
                      HF_ACCESS_EXCLUSIVE, &value))
        return 0;
    *(hf_mode *)mode = (hf_mode)value;
    return 1;
}

static int read_small(PyObject *object, const char *what, uint32_t least, uint32_t *out)
{
    uint64_t value;

    if (!read_integer(object, what, least, least + PERMITS_MAX - 1, &value))
        return 0;
    *out = (uint32_t)value;
    return 1;
}

int convert_limit(PyObject *object, void *limit)
{
    return read_small(object, "the limit", 1, limit);
}

int convert_permit(PyObject *object, void *permit)
{
    return read_small(object, "a permit", 0, permit);
}

int convert_xid(PyObject *object, void *xid)
{
    return read_integer(object, "a transaction id", 1, UINT64_MAX, xid);
}

static int to_milliseconds(double seconds, const char *forever, int64_t *timeout_ms)
{
    if (isnan(seconds) || seconds < 0) {
        PyErr_Format(PyExc_ValueError,
                     "timeout value must be a non-negative number, or %s to wait for ever",
                     forever);
        return 0;
    }
    if (seconds > TIMEOUT_MAX_SECONDS) {
        PyErr_SetString(PyExc_OverflowError, "timeout value is too large");
        return 0;
    }
    *timeout_ms = (int64_t)ceil(seconds * 1000);
    return 1;
}

int convert_timeout(PyObject *object, void *timeout_ms)
{
    double seconds;

    if (object == Py_None) {
        *(int64_t *)timeout_ms = HF_FOREVER;
        return 1;
    }
    if (!PyNumber_Check(object))
        return wrong_type("the timeout", "a number of seconds or None", object);
    seconds = PyFloat_AsDouble(object);
    return PyErr_Occurred() == NULL && to_milliseconds(seconds, "None", timeout_ms);
}

bool parse_acquire(PyObject *args, PyObject *keywords, int64_t *timeout_ms)
{
    static const char *names[] = {"blocking", "timeout", NULL};
    int is_blocking = 1;
    double seconds = -1;

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|pd:acquire", (char **)names, &is_blocking,
                                     &seconds))
        return false;
    if (seconds == -1) {
        *timeout_ms = is_blocking ? HF_FOREVER : 0;
        return true;
    }
    if (is_blocking)
        return to_milliseconds(seconds, "-1", timeout_ms);
    PyErr_SetString(PyExc_ValueError, "can't specify a timeout for a non-blocking call");
    return false;
}
