#include "leases.h"

#include "convert.h"
#include "generator.h"
#include "job.h"
#include "module.h"

#define LEASE_DOC                                                                                  \
    "lease($self, /, name, count)\n--\n\n"                                                         \
    "A Generator for `count` draws, at offsets that no other lease of this name ever gets."

struct leases {
    PyObject base;
    seedd_leases *handle;
};

/* An exception from a signal handler stays set until the wait has ended. */
static bool interrupted(void *Py_UNUSED(context)) {
    PyGILState_STATE gil = PyGILState_Ensure();
    bool stop = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return stop;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *name = nullptr;
    PyObject *timeout = nullptr;
    PyObject *socket = nullptr;
    const char *job = nullptr;
    seedd_leases_options options = {.size = sizeof options, .interrupted = interrupted};
    if (!PyArg_ParseTuple(arguments, "OOO:Leases", &name, &timeout, &socket) ||
        !to_text(name, "name", &job) || !to_timeout(timeout, &options.timeout) ||
        !to_optional_text(socket, "socket", &options.socket))
        return nullptr;
    struct leases *leases = (struct leases *)PyType_GenericAlloc(type, 0);
    if (leases && !succeeded(seedd_leases_open(job, &options, &leases->handle)))
        Py_CLEAR(leases);
    return (PyObject *)leases;
}

static void destroy(PyObject *self) {
    seedd_leases_close(((struct leases *)self)->handle);
    instance_free(self);
}

static bool read_wish(PyObject *arguments, PyObject *keywords, const char **name, uint64_t *count) {
    static char *names[] = {"name", "count", nullptr};
    PyObject *name_object = nullptr;
    PyObject *count_object = nullptr;
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "OO:lease", names, &name_object,
                                       &count_object) &&
           to_text(name_object, "name", name) && to_uint64(count_object, "count", count);
}

static PyObject *own_if(bool ok, seedd_generator *generator) {
    if (ok)
        return generator_own(generator, nullptr);
    seedd_generator_close(generator);
    return nullptr;
}

static PyObject *lease(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const char *name = nullptr;
    uint64_t count = 0;
    if (!read_wish(arguments, keywords, &name, &count))
        return nullptr;
    seedd_generator *generator = nullptr;
    PyThreadState *thread = PyEval_SaveThread();
    seedd_status status =
        seedd_leases_take(((struct leases *)self)->handle, name, count, &generator);
    PyEval_RestoreThread(thread);
    return own_if(succeeded(status), generator);
}

static PyObject *job_lease(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const char *name = nullptr;
    uint64_t count = 0;
    seedd_job *job =
        read_wish(arguments, keywords, &name, &count) ? job_begin_shared(self) : nullptr;
    if (!job)
        return nullptr;
    seedd_generator *generator = nullptr;
    PyThreadState *thread = PyEval_SaveThread();
    seedd_status status = seedd_job_lease(job, name, count, &generator);
    PyEval_RestoreThread(thread);
    return own_if(job_end_shared(self, status), generator);
}

PyMethodDef job_lease_methods[] = {{"lease", WITH_KEYWORDS(job_lease), LEASE_DOC}, {0}};

PyObject *leases_type_create(void) {
    static PyMethodDef methods[] = {{"lease", WITH_KEYWORDS(lease), LEASE_DOC}, {0}};
    static PyMethodDef *const tables[] = {methods, nullptr};
    static PyGetSetDef properties[] = {{0}};
    return type_create("seedd._native.Leases", sizeof(struct leases), create, destroy, properties,
                       tables);
}
