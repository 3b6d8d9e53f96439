#include "collectives.h"

#include <stdio.h>

#include "convert.h"

static PyObject *view_of(const void *data, size_t bytes, int access) {
    return PyMemoryView_FromMemory((char *)data, (Py_ssize_t)bytes, access);
}

/* The Lender answers with a status and its cause. Only what is no Exception, such as Ctrl-C, comes
 * as one, and it stays set until the library's call has ended. */
static seedd_status read_answer(PyObject *answer, const seedd_collective *collective) {
    int status = SEEDD_ERROR_INTERRUPTED;
    const char *cause = "";
    if (answer)
        PyArg_ParseTuple(answer, "iy", &status, &cause);
    snprintf(collective->cause, collective->cause_size, "%s", cause);
    Py_XDECREF(answer);
    return (seedd_status)status;
}

/* `mine` is NULL for a broadcast. */
static seedd_status call_lender(PyObject *lender, const seedd_collective *collective,
                                int32_t source, const void *mine, void *data, size_t bytes) {
    PyGILState_STATE gil = PyGILState_Ensure();
    /* A rank that was interrupted still tells the others so. */
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    PyObject *ranks = view_of(collective->ranks, collective->count * sizeof(int32_t), PyBUF_READ);
    PyObject *answer =
        mine ? PyObject_CallMethod(lender, "all_gather", "NdNN", ranks, collective->timeout,
                                   view_of(mine, bytes, PyBUF_READ),
                                   view_of(data, bytes * collective->count, PyBUF_WRITE))
             : PyObject_CallMethod(lender, "broadcast", "NdiN", ranks, collective->timeout,
                                   collective->ranks[source], view_of(data, bytes, PyBUF_WRITE));
    seedd_status status = read_answer(answer, collective);
    if (pending[0])
        PyErr_Restore(pending[0], pending[1], pending[2]);
    PyGILState_Release(gil);
    return status;
}

static seedd_status all_gather(void *lender, const seedd_collective *collective, const void *mine,
                               void *all, size_t bytes) {
    return call_lender(lender, collective, 0, mine, all, bytes);
}

static seedd_status broadcast(void *lender, const seedd_collective *collective, int32_t source,
                              void *data, size_t bytes) {
    return call_lender(lender, collective, source, nullptr, data, bytes);
}

static bool read_count(PyObject *lender, const char *name, int32_t *count) {
    PyObject *value = PyObject_GetAttrString(lender, name);
    bool ok = value && to_int32(value, name, count);
    Py_XDECREF(value);
    return ok;
}

bool collectives_read(PyObject *lender, seedd_collectives *collectives) {
    *collectives = (seedd_collectives){.size = sizeof *collectives,
                                       .all_gather = all_gather,
                                       .broadcast = broadcast,
                                       .context = lender};
    return read_count(lender, "rank", &collectives->rank) &&
           read_count(lender, "world_size", &collectives->world_size);
}
