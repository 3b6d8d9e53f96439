#include "broadcast.h"

#include <inttypes.h>
#include <stdio.h>

#include "array.h"
#include "convert.h"
#include "job.h"
#include "refusal.h"

struct held_array {
    struct array array;
    struct shard shard;
};

struct named_arrays {
    struct held_array *held;
    seedd_named_tensor *tensors;
    size_t count; /* of those that are open */
};

/* `item` is (name, array, shard or None). */
static bool open_next(struct named_arrays *arrays, PyObject *item, enum access access) {
    struct held_array *held = &arrays->held[arrays->count];
    seedd_named_tensor *named = &arrays->tensors[arrays->count];
    PyObject *name = nullptr;
    PyObject *object = nullptr;
    PyObject *shard = nullptr;
    if (!PyArg_ParseTuple(item, "OOO", &name, &object, &shard) ||
        !to_text(name, "an array's name", &named->name))
        return false;
    PyObject *quoted = PyObject_Repr(name);
    const char *role = quoted ? PyUnicode_AsUTF8AndSize(quoted, nullptr) : nullptr;
    bool opened = role && array_open(&held->array, object, role, access, ELEMENT_ANY);
    Py_XDECREF(quoted);
    if (!opened)
        return false;
    arrays->count++;
    named->tensor = held->array.tensor;
    if (!given(shard))
        return true;
    named->global_shape = held->shard.global_shape;
    named->origin = held->shard.origin;
    return to_shard(shard, named->tensor.ndim, &held->shard);
}

/* Close the arrays whatever this returns. The first device array gives the stream. */
static bool open_all(struct named_arrays *arrays, PyObject *items, enum access access,
                     void **cuda_stream) {
    size_t count = (size_t)PyTuple_Size(items);
    arrays->held = PyMem_Calloc(count, sizeof *arrays->held);
    arrays->tensors = PyMem_Calloc(count, sizeof *arrays->tensors);
    if (!arrays->held || !arrays->tensors)
        return PyErr_NoMemory();
    for (size_t i = 0; i < count; i++) {
        if (!open_next(arrays, PyTuple_GetItem(items, (Py_ssize_t)i), access))
            return false;
        if (!*cuda_stream)
            *cuda_stream = arrays->held[i].array.cuda_stream;
    }
    return true;
}

static void close_all(struct named_arrays *arrays) {
    for (size_t i = 0; i < arrays->count; i++)
        array_close(&arrays->held[i].array);
    PyMem_Free(arrays->tensors);
    PyMem_Free(arrays->held);
}

/* It comes before the call, because one that fails may already have written some of them. */
static bool mark_all_changed(const struct named_arrays *arrays) {
    for (size_t i = 0; i < arrays->count; i++) {
        if (!array_mark_changed(&arrays->held[i].array))
            return false;
    }
    return true;
}

struct arguments {
    PyObject *list_items; /* is called here, so that the group hears of its failure too */
    PyObject *over, *timeout, *communicator;
};

static bool run(PyObject *self, const struct arguments *in, enum access access,
                seedd_broadcast_options *options) {
    struct axis_names over;
    struct named_arrays arrays = {};
    PyObject *items = nullptr;
    bool ok = axis_names_read(in->over, "over", &over);
    /* Axes that cannot be read must not pass for the default ones. */
    options->over = ok ? over.names : nullptr;
    options->over_count = ok ? over.count : 1;
    ok = ok && to_timeout(in->timeout, &options->timeout) &&
         to_pointer(in->communicator, "nccl_comm", &options->nccl_comm) &&
         (items = PyObject_CallNoArgs(in->list_items)) &&
         open_all(&arrays, items, access, &options->cuda_stream) &&
         (access == ACCESS_READ || mark_all_changed(&arrays));
    struct refusal refusal;
    options->refusal = refusal_begin(&refusal, !ok);
    seedd_job *job = job_begin_wait(self);
    ok = job &&
         job_end_wait(self, access == ACCESS_READ
                                ? seedd_job_verify(job, arrays.tensors, arrays.count, options)
                                : seedd_job_broadcast(job, arrays.tensors, arrays.count, options));
    refusal_end(&refusal);
    close_all(&arrays);
    Py_XDECREF(items);
    axis_names_release(&over);
    return ok;
}

static PyObject *broadcast(PyObject *self, PyObject *arguments) {
    struct arguments in;
    int force = 0;
    if (!PyArg_ParseTuple(arguments, "OOOpO", &in.list_items, &in.over, &in.timeout, &force,
                          &in.communicator))
        return nullptr;
    uint64_t sent = 0;
    seedd_broadcast_options options = {.size = sizeof options, .force = force, .bytes_sent = &sent};
    return run(self, &in, ACCESS_WRITE, &options) ? PyLong_FromUnsignedLongLong(sent) : nullptr;
}

static PyObject *verify(PyObject *self, PyObject *arguments) {
    struct arguments in = {};
    seedd_broadcast_options options = {.size = sizeof options};
    return none_if(PyArg_ParseTuple(arguments, "OOO", &in.list_items, &in.over, &in.timeout) &&
                   run(self, &in, ACCESS_READ, &options));
}

static PyObject *fingerprint(PyObject *Py_UNUSED(module), PyObject *object) {
    struct array array;
    if (!array_open(&array, object, "x", ACCESS_READ, ELEMENT_ANY))
        return nullptr;
    uint64_t words[2];
    PyThreadState *thread = PyEval_SaveThread();
    seedd_status status = seedd_tensor_fingerprint(&array.tensor, array.cuda_stream, words);
    PyEval_RestoreThread(thread);
    bool ok = succeeded(status);
    array_close(&array);
    if (!ok)
        return nullptr;
    char digits[33];
    snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, words[0], words[1]);
    return PyLong_FromString(digits, nullptr, 16);
}

PyMethodDef broadcast_methods[] = {
    {"_broadcast", broadcast, METH_VARARGS, nullptr},
    {"_verify", verify, METH_VARARGS, nullptr},
    {},
};

PyMethodDef broadcast_functions[] = {
    {"fingerprint", fingerprint, METH_O,
     "fingerprint(x, /)\n--\n\n"
     "A 128-bit hash of the elements in row-major order, equal on CPU and GPU."},
    {},
};
