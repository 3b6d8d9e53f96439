#include "job.h"

#include <pthread.h>

#include "broadcast.h"
#include "collectives.h"
#include "convert.h"
#include "generator.h"
#include "leases.h"
#include "module.h"
#include "refusal.h"
#include "state.h"

struct job {
    PyObject base;
    seedd_job *handle;
    PyObject *collectives; /* what was lent, for as long as there is a handle */
    bool closed;           /* if a thread is waiting, that one closes the handle */
    PyThreadState *waiter; /* the thread inside a call that waits */
    size_t sharers;        /* threads inside calls that may wait side by side */
};

static pthread_rwlock_t held = PTHREAD_RWLOCK_INITIALIZER;

void jobs_hold(void) {
    pthread_rwlock_rdlock(&held);
}

void jobs_let_go(void) {
    pthread_rwlock_unlock(&held);
}

/* The threads that held it do not exist in a forked child. */
static void forget_holders(void) {
    held = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static void close_handle(struct job *job) {
    pthread_rwlock_wrlock(&held);
    seedd_job_close(job->handle);
    pthread_rwlock_unlock(&held);
    job->handle = nullptr;
    Py_CLEAR(job->collectives);
}

static bool check_open(const struct job *job) {
    return !job->closed || raise_error(SEEDD_ERROR_ARGUMENT, "the job is closed");
}

seedd_job *job_handle(PyObject *self) {
    struct job *job = (struct job *)self;
    return check_open(job) ? job->handle : nullptr;
}

/* An exception from a signal handler stays set until the wait has ended. */
static bool interrupted(void *context) {
    const struct job *job = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    bool stop = job->closed || PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return stop;
}

static void begin_wait(struct job *job) {
    job->waiter = PyThreadState_Get();
    PyEval_SaveThread();
}

seedd_job *job_begin_wait(PyObject *self) {
    struct job *job = (struct job *)self;
    if (!check_open(job))
        return nullptr;
    if (job->waiter) {
        raise_error(SEEDD_ERROR_ARGUMENT,
                    "another call is waiting on this job: a rank makes one collective at a time");
        return nullptr;
    }
    begin_wait(job);
    return job->handle;
}

static bool finish_call(struct job *job, seedd_status status) {
    if (job->closed && !job->waiter && job->sharers == 0)
        close_handle(job);
    if (job->closed && status != SEEDD_OK && !PyErr_Occurred())
        return raise_error(SEEDD_ERROR_INTERRUPTED, "the job was closed during this call");
    return succeeded(status);
}

bool job_end_wait(PyObject *self, seedd_status status) {
    struct job *job = (struct job *)self;
    PyEval_RestoreThread(job->waiter);
    job->waiter = nullptr;
    return finish_call(job, status);
}

seedd_job *job_begin_shared(PyObject *self) {
    seedd_job *handle = job_handle(self);
    ((struct job *)self)->sharers += handle != nullptr;
    return handle;
}

bool job_end_shared(PyObject *self, seedd_status status) {
    struct job *job = (struct job *)self;
    job->sharers--;
    return finish_call(job, status);
}

/* `axes` is a tuple of (name, size). The caller frees the mesh whatever this returns. */
static bool read_mesh(PyObject *axes, seedd_axis **mesh, size_t *count) {
    if (!axes)
        return false;
    *count = (size_t)PyTuple_Size(axes);
    if (PyErr_Occurred())
        return false;
    *mesh = PyMem_Calloc(*count, sizeof **mesh);
    if (!*mesh)
        return PyErr_NoMemory();
    for (size_t i = 0; i < *count; i++) {
        PyObject *name = nullptr;
        PyObject *size = nullptr;
        if (!PyArg_ParseTuple(PyTuple_GetItem(axes, (Py_ssize_t)i), "OO", &name, &size) ||
            !to_text(name, "an axis name", &(*mesh)[i].name) ||
            !to_int32(size, "an axis size", &(*mesh)[i].size))
            return false;
    }
    return true;
}

static bool read_rank(PyObject *rank, PyObject *world_size, seedd_job_options *options) {
    if (given(rank) != given(world_size))
        return raise_error(SEEDD_ERROR_ARGUMENT,
                           "pass both rank and world_size, or neither to take the launcher's");
    /* The library would read a world size of 0 as neither. */
    return !given(rank) || (to_int32(rank, "rank", &options->rank) &&
                            to_int32(world_size, "world_size", &options->world_size) &&
                            (options->world_size != 0 ||
                             raise_error(SEEDD_ERROR_ARGUMENT, "world_size must be at least 1")));
}

static PyObject *join(PyTypeObject *type, seedd_job_options *options) {
    struct job *job = (struct job *)PyType_GenericAlloc(type, 0);
    if (!job)
        return nullptr;
    job->collectives = options->collectives ? Py_NewRef(options->collectives->context) : nullptr;
    options->interrupted = interrupted;
    options->interrupted_context = job;
    begin_wait(job);
    if (!job_end_wait(&job->base, seedd_job_join(options, &job->handle)))
        Py_CLEAR(job);
    return (PyObject *)job;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    struct {
        PyObject *name, *seed, *mesh, *rank, *world_size, *timeout, *socket, *collectives;
        int replace;
    } in;
    if (!PyArg_ParseTuple(arguments, "OOOOOOOpO:Job", &in.name, &in.seed, &in.mesh, &in.rank,
                          &in.world_size, &in.timeout, &in.socket, &in.replace, &in.collectives))
        return nullptr;
    uint64_t seed = 0;
    PyObject *axes = nullptr;
    seedd_axis *mesh = nullptr;
    seedd_job_options options = {
        .size = sizeof options, .seed = given(in.seed) ? &seed : nullptr, .replace = in.replace};
    seedd_collectives collectives;
    if (given(in.collectives)) {
        if (!collectives_read(in.collectives, &collectives))
            return nullptr;
        options.collectives = &collectives;
    }
    bool ok = to_timeout(in.timeout, &options.timeout) &&
              to_optional_text(in.name, "name", &options.name) &&
              (!given(in.seed) || to_uint64(in.seed, "seed", &seed)) &&
              (!given(in.mesh) ||
               read_mesh(axes = PyObject_CallNoArgs(in.mesh), &mesh, &options.axis_count)) &&
              read_rank(in.rank, in.world_size, &options) &&
              to_optional_text(in.socket, "socket", &options.socket);
    options.mesh = mesh;
    struct refusal refusal;
    options.refusal = refusal_begin(&refusal, !ok);
    PyObject *job = join(type, &options);
    refusal_end(&refusal);
    PyMem_Free(mesh);
    Py_XDECREF(axes);
    return job;
}

static void destroy(PyObject *self) {
    close_handle((struct job *)self);
    instance_free(self);
}

static PyObject *close_job(PyObject *self, PyObject *Py_UNUSED(none)) {
    struct job *job = (struct job *)self;
    job->closed = true;
    if (!job->waiter && job->sharers == 0)
        close_handle(job);
    Py_RETURN_NONE;
}

static PyObject *get_closed(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((struct job *)self)->closed);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    const seedd_job *job = job_handle(self);
    return job ? PyUnicode_FromString(seedd_job_name(job)) : nullptr;
}

static PyObject *get_seed(PyObject *self, void *Py_UNUSED(closure)) {
    const seedd_job *job = job_handle(self);
    return job ? PyLong_FromUnsignedLongLong(seedd_job_seed(job)) : nullptr;
}

static PyObject *get_rank(PyObject *self, void *Py_UNUSED(closure)) {
    const seedd_job *job = job_handle(self);
    return job ? PyLong_FromLong(seedd_job_rank(job)) : nullptr;
}

static PyObject *get_world_size(PyObject *self, void *Py_UNUSED(closure)) {
    const seedd_job *job = job_handle(self);
    return job ? PyLong_FromLong(seedd_job_world_size(job)) : nullptr;
}

static PyObject *get_mesh(PyObject *self, void *Py_UNUSED(closure)) {
    /* Making a dict can start a collection, and so run Python code: it comes before the handle. */
    PyObject *mesh = PyDict_New();
    const seedd_job *job = mesh ? job_handle(self) : nullptr;
    size_t count = 0;
    const seedd_axis *axes = job ? seedd_job_mesh(job, &count) : nullptr;
    bool ok = job;
    for (size_t i = 0; ok && i < count; i++) {
        PyObject *size = PyLong_FromLong(axes[i].size);
        ok = size && PyDict_SetItemString(mesh, axes[i].name, size) == 0;
        Py_XDECREF(size);
    }
    if (!ok)
        Py_CLEAR(mesh);
    return mesh;
}

static PyObject *get_generator(PyObject *self, void *Py_UNUSED(closure)) {
    return job_handle(self) ? generator_borrow(self) : nullptr;
}

static PyObject *coordinate(PyObject *self, PyObject *axis_object) {
    const char *axis = nullptr;
    const seedd_job *job = to_text(axis_object, "axis", &axis) ? job_handle(self) : nullptr;
    int32_t value = 0;
    return job && succeeded(seedd_job_coordinate(job, axis, &value)) ? PyLong_FromLong(value)
                                                                     : nullptr;
}

static PyObject *stream(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"name", "varies", nullptr};
    PyObject *name_object = nullptr;
    PyObject *varies_object = nullptr;
    const char *name = nullptr;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO:stream", names, &name_object,
                                     &varies_object) ||
        !to_text(name_object, "name", &name))
        return nullptr;
    struct axis_names varies;
    seedd_job *job = axis_names_read(varies_object, "varies", &varies) ? job_handle(self) : nullptr;
    seedd_generator *handle = nullptr;
    bool ok = job && succeeded(seedd_job_stream(job, name, varies.names, varies.count, &handle));
    axis_names_release(&varies);
    return ok ? generator_own(handle, self) : nullptr;
}

static PyObject *bind_thread(PyObject *self, PyObject *Py_UNUSED(none)) {
    seedd_job *job = job_handle(self);
    if (job)
        seedd_job_bind_thread(job);
    return none_if(job);
}

static PyObject *unbind_thread(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    seedd_job_bind_thread(nullptr);
    Py_RETURN_NONE;
}

static PyObject *default_generator(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return generator_borrow(nullptr);
}

PyMethodDef job_functions[] = {
    {"default_generator", default_generator, METH_NOARGS,
     "default_generator()\n--\n\nThe default generator of whichever rank uses it."},
    {"unbind_thread", unbind_thread, METH_NOARGS,
     "unbind_thread()\n--\n\nUndoes Job.bind_thread for the calling thread."},
    {},
};

static PyMethodDef methods[] = {
    {"stream", WITH_KEYWORDS(stream),
     "stream($self, /, name, varies)\n--\n\n"
     "Opens a named stream. Ranks that differ on an axis in `varies` get different values."},
    {"coordinate", coordinate, METH_O,
     "coordinate($self, axis, /)\n--\n\nThis rank's position on a mesh axis."},
    {"bind_thread", bind_thread, METH_NOARGS,
     "bind_thread($self, /)\n--\n\nMakes this the rank whose default generator the thread uses."},
    {"close", close_job, METH_NOARGS,
     "close($self, /)\n--\n\nLeaves the job, and ends any wait on it. Streams stay usable."},
    {},
};

static PyGetSetDef properties[] = {
    {"name", get_name, nullptr, "The job's name.", nullptr},
    {"seed", get_seed, nullptr, "The root seed, given or drawn.", nullptr},
    {"rank", get_rank, nullptr, "This rank.", nullptr},
    {"world_size", get_world_size, nullptr, "The number of ranks.", nullptr},
    {"mesh", get_mesh, nullptr, "Each axis's size, slowest first.", nullptr},
    {"generator", get_generator, nullptr, "The default generator, which varies over every axis.",
     nullptr},
    {"closed", get_closed, nullptr, "Whether close has been called.", nullptr},
    {},
};

PyObject *job_type_create(void) {
    if (pthread_atfork(nullptr, nullptr, forget_holders))
        return PyErr_NoMemory();
    static PyMethodDef *const tables[] = {methods, broadcast_methods, job_lease_methods,
                                          state_methods, nullptr};
    return type_create("seedd._native.Job", sizeof(struct job), create, destroy, properties,
                       tables);
}
