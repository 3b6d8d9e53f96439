#include "generator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "convert.h"
#include "draws.h"
#include "job.h"
#include "module.h"

struct generator {
    PyObject base;
    seedd_generator *own; /* NULL for a default generator, which its job owns */
    PyObject *job;
};

static const char *const engines[] = {
    [SEEDD_ENGINE_PHILOX] = "philox", [SEEDD_ENGINE_TORCH_CPU] = "torch-cpu", nullptr};

static PyObject *wrap(PyTypeObject *type, seedd_generator *own, PyObject *job) {
    struct generator *self = type ? (struct generator *)PyType_GenericAlloc(type, 0) : nullptr;
    if (!self) {
        seedd_generator_close(own);
        return nullptr;
    }
    self->own = own;
    self->job = Py_XNewRef(job);
    return &self->base;
}

PyObject *generator_own(seedd_generator *handle, PyObject *job) {
    PyObject *type = package_attribute("seedd._generator", "Generator");
    PyObject *self = wrap((PyTypeObject *)type, handle, job);
    Py_XDECREF(type);
    return self;
}

PyObject *generator_borrow(PyObject *job) {
    return generator_own(nullptr, job);
}

bool generator_handle(PyObject *self, seedd_generator **handle) {
    const struct generator *generator = (struct generator *)self;
    *handle = generator->own;
    if (generator->own || !generator->job)
        return true;
    seedd_job *job = job_handle(generator->job);
    *handle = job ? seedd_job_generator(job) : nullptr;
    return job;
}

PyThreadState *generator_release_gil(PyObject *self) {
    if (!((struct generator *)self)->own)
        jobs_hold();
    return PyEval_SaveThread();
}

void generator_take_gil(PyObject *self, PyThreadState *thread) {
    if (!((struct generator *)self)->own)
        jobs_let_go();
    PyEval_RestoreThread(thread);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"seed", "name", "engine", nullptr};
    PyObject *seed_object = nullptr;
    PyObject *name_object = nullptr;
    PyObject *engine_object = nullptr;
    uint64_t seed = 0;
    const char *name = nullptr;
    int engine = SEEDD_ENGINE_PHILOX;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O$O:Generator", names, &seed_object,
                                     &name_object, &engine_object) ||
        !to_uint64(seed_object, "seed", &seed) || !to_optional_text(name_object, "name", &name) ||
        (engine_object && !to_choice(engine_object, "engine", engines, &engine)))
        return nullptr;
    if (name && engine == SEEDD_ENGINE_TORCH_CPU) {
        raise_error(SEEDD_ERROR_UNSUPPORTED, "the torch-cpu engine has no named streams");
        return nullptr;
    }
    seedd_generator *handle = nullptr;
    seedd_status status = engine == SEEDD_ENGINE_PHILOX
                              ? seedd_generator_create(seed, name, &handle)
                              : seedd_generator_create_torch(seed, &handle);
    return succeeded(status) ? wrap(type, handle, nullptr) : nullptr;
}

static void destroy(PyObject *self) {
    struct generator *generator = (struct generator *)self;
    seedd_generator_close(generator->own);
    Py_XDECREF(generator->job);
    instance_free(self);
}

static PyObject *clone_generator(PyObject *self, PyObject *Py_UNUSED(none)) {
    seedd_generator *handle = nullptr;
    seedd_generator *copy = nullptr;
    if (!generator_handle(self, &handle) || !succeeded(seedd_generator_clone(handle, &copy)))
        return nullptr;
    return wrap(Py_TYPE(self), copy, nullptr);
}

static PyObject *get_number(PyObject *self, seedd_status (*get)(seedd_generator *, uint64_t *)) {
    seedd_generator *handle = nullptr;
    uint64_t value = 0;
    if (!generator_handle(self, &handle) || !succeeded(get(handle, &value)))
        return nullptr;
    return PyLong_FromUnsignedLongLong(value);
}

static bool check_not_deleted(const PyObject *value, const char *role) {
    return value || PyErr_Format(PyExc_AttributeError, "%s cannot be deleted", role);
}

static bool set_number(PyObject *self, PyObject *object, const char *role,
                       seedd_status (*set)(seedd_generator *, uint64_t)) {
    seedd_generator *handle = nullptr;
    uint64_t value = 0;
    return check_not_deleted(object, role) && to_uint64(object, role, &value) &&
           generator_handle(self, &handle) && succeeded(set(handle, value));
}

static PyObject *get_seed(PyObject *self, void *Py_UNUSED(closure)) {
    return get_number(self, seedd_generator_get_seed);
}

static int set_seed(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    return set_number(self, value, "seed", seedd_generator_set_seed) ? 0 : -1;
}

static PyObject *get_offset(PyObject *self, void *Py_UNUSED(closure)) {
    return get_number(self, seedd_generator_get_offset);
}

static int set_offset(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    return set_number(self, value, "offset", seedd_generator_set_offset) ? 0 : -1;
}

static PyObject *seek(PyObject *self, PyObject *step) {
    return none_if(set_number(self, step, "step", seedd_generator_seek));
}

static PyObject *advance(PyObject *self, PyObject *count_object) {
    seedd_generator *handle = nullptr;
    uint64_t count = 0;
    uint64_t first = 0;
    if (!to_uint64(count_object, "count", &count) || !generator_handle(self, &handle) ||
        !succeeded(seedd_generator_advance(handle, count, &first)))
        return nullptr;
    return PyLong_FromUnsignedLongLong(first);
}

static PyObject *get_engine(PyObject *self, void *Py_UNUSED(closure)) {
    seedd_generator *handle = nullptr;
    seedd_engine engine = SEEDD_ENGINE_PHILOX;
    if (!generator_handle(self, &handle) || !succeeded(seedd_generator_get_engine(handle, &engine)))
        return nullptr;
    return PyUnicode_FromString(engines[engine]);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    seedd_generator *handle = nullptr;
    bool pinned = false;
    seedd_device device = {};
    if (!generator_handle(self, &handle) ||
        !succeeded(seedd_generator_get_device(handle, &pinned, &device)))
        return nullptr;
    if (!pinned)
        Py_RETURN_NONE;
    return device.type == SEEDD_HOST ? PyUnicode_FromString("cpu")
                                     : PyUnicode_FromFormat("cuda:%d", (int)device.index);
}

static bool to_device(PyObject *object, seedd_device *device) {
    const char *text = nullptr;
    if (!to_text(object, "device", &text))
        return false;
    if (strcmp(text, "cpu") == 0)
        return true;
    char digits[10];
    int used = 0;
    if (sscanf(text, "cuda:%9[0-9]%n", digits, &used) != 1 || text[used])
        return raise_error(SEEDD_ERROR_ARGUMENT, "device is %R; it must be 'cpu', 'cuda:N' or None",
                           object);
    *device = (seedd_device){SEEDD_CUDA, (int32_t)strtol(digits, nullptr, 10)};
    return true;
}

static int set_device(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    seedd_generator *handle = nullptr;
    seedd_device device = {};
    bool ok = check_not_deleted(value, "device") && (!given(value) || to_device(value, &device)) &&
              generator_handle(self, &handle) &&
              succeeded(seedd_generator_set_device(handle, given(value) ? &device : nullptr));
    return ok ? 0 : -1;
}

static PyObject *get_state(PyObject *self, PyObject *Py_UNUSED(none)) {
    seedd_generator *handle = nullptr;
    size_t size = 0;
    if (!generator_handle(self, &handle) ||
        !succeeded(seedd_generator_get_state(handle, nullptr, 0, &size)))
        return nullptr;
    PyObject *state = PyBytes_FromStringAndSize(nullptr, (Py_ssize_t)size);
    if (state &&
        !succeeded(seedd_generator_get_state(handle, PyBytes_AsString(state), size, &size)))
        Py_CLEAR(state);
    return state;
}

static PyObject *set_state(PyObject *self, PyObject *object) {
    struct array state;
    if (!array_open(&state, object, "state", ACCESS_READ, ELEMENT_EXACT))
        return nullptr;
    int64_t size = array_contiguous_length(&state);
    bool bytes =
        size >= 0 && state.tensor.dtype == SEEDD_U8 && state.tensor.device.type == SEEDD_HOST;
    seedd_generator *handle = nullptr;
    bool ok = (bytes || raise_error(SEEDD_ERROR_STATE, "state must be bytes in host memory")) &&
              generator_handle(self, &handle) &&
              succeeded(seedd_generator_set_state(handle, state.tensor.data, (size_t)size));
    array_close(&state);
    return none_if(ok);
}

static PyObject *get_address(PyObject *self, PyObject *Py_UNUSED(none)) {
    seedd_generator *handle = nullptr;
    seedd_address address;
    if (!generator_handle(self, &handle) ||
        !succeeded(seedd_generator_get_address(handle, &address)))
        return nullptr;
    return PyBytes_FromStringAndSize((const char *)&address, sizeof address);
}

static PyObject *philox_pair(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"offset", nullptr};
    PyObject *object = nullptr;
    uint64_t offset = 0;
    seedd_generator *handle = nullptr;
    seedd_philox_pair pair;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:philox_pair", names, &object) ||
        (given(object) && !to_uint64(object, "offset", &offset)) ||
        !generator_handle(self, &handle) ||
        !succeeded(seedd_generator_philox_pair(handle, given(object) ? &offset : nullptr, &pair)))
        return nullptr;
    return Py_BuildValue("KK", pair.seed, pair.offset);
}

static PyMethodDef methods[] = {
    {"clone", clone_generator, METH_NOARGS,
     "clone($self, /)\n--\n\nA generator in the same state that advances on its own."},
    {"seek", seek, METH_O, "seek($self, step, /)\n--\n\nMoves to the first offset of a step."},
    {"advance", advance, METH_O,
     "advance($self, count, /)\n--\n\nTakes `count` offsets for offset=, and returns the first."},
    {"get_state", get_state, METH_NOARGS, "get_state($self, /)\n--\n\nThe whole state, as bytes."},
    {"set_state", set_state, METH_O,
     "set_state($self, state, /)\n--\n\nRestores bytes from get_state."},
    {"philox_pair", WITH_KEYWORDS(philox_pair),
     "philox_pair($self, /, offset=None)\n--\n\n"
     "Takes an offset, and returns a (seed, offset) for a kernel with its own Philox."},
    {"_address", get_address, METH_NOARGS, nullptr},
    {},
};

static PyGetSetDef properties[] = {
    {"seed", get_seed, set_seed, "The root seed. Setting it starts again at offset 0.", nullptr},
    {"offset", get_offset, set_offset, "The offset of the next draw.", nullptr},
    {"engine", get_engine, nullptr, "'philox' or 'torch-cpu'.", nullptr},
    {"device", get_device, set_device, "None, or the one device served: 'cpu' or 'cuda:N'.",
     nullptr},
    {},
};

PyObject *generator_type_create(void) {
    static PyMethodDef *const tables[] = {methods, draw_methods, nullptr};
    return type_create("seedd._native.Generator", sizeof(struct generator), create, destroy,
                       properties, tables);
}
