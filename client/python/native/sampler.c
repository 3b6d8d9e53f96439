#include "sampler.h"

#include "convert.h"
#include "module.h"

struct sampler {
    PyObject base;
    seedd_sampler *handle;
};

static const char *const last_batches[] = {[SEEDD_LAST_BATCH_UNEVEN] = "uneven",
                                           [SEEDD_LAST_BATCH_DROP] = "drop",
                                           [SEEDD_LAST_BATCH_PAD] = "pad",
                                           nullptr};

static seedd_sampler *handle_of(PyObject *self) {
    return ((struct sampler *)self)->handle;
}

/* The library would read 0 as its default. */
static bool check_not_zero(int64_t value, const char *role) {
    return value != 0 || raise_error(SEEDD_ERROR_ARGUMENT, "%s must be at least 1", role);
}

static bool read_options(PyObject *arguments, uint64_t *seed, seedd_sampler_options *options) {
    struct {
        PyObject *seed, *samples, *global_batch, *micro_batch, *rank, *world_size, *last_batch;
        int shuffle;
        PyObject *stream;
    } in;
    int last_batch = 0;
    if (!PyArg_ParseTuple(arguments, "OOOOOOOpO:Sampler", &in.seed, &in.samples, &in.global_batch,
                          &in.micro_batch, &in.rank, &in.world_size, &in.last_batch, &in.shuffle,
                          &in.stream) ||
        !to_choice(in.last_batch, "last_batch", last_batches, &last_batch))
        return false;
    options->last_batch = (seedd_last_batch)last_batch;
    options->in_order = !in.shuffle;
    return to_uint64(in.seed, "seed", seed) && to_int64(in.samples, "samples", &options->samples) &&
           to_int64(in.global_batch, "global_batch", &options->global_batch) &&
           (!given(in.micro_batch) ||
            (to_int64(in.micro_batch, "micro_batch", &options->micro_batch) &&
             check_not_zero(options->micro_batch, "micro_batch"))) &&
           to_int32(in.rank, "rank", &options->rank) &&
           to_int32(in.world_size, "world_size", &options->world_size) &&
           check_not_zero(options->world_size, "world_size") &&
           to_optional_text(in.stream, "stream", &options->stream);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    uint64_t seed = 0;
    seedd_sampler_options options = {.size = sizeof options};
    if (!read_options(arguments, &seed, &options))
        return nullptr;
    struct sampler *self = (struct sampler *)PyType_GenericAlloc(type, 0);
    if (self && !succeeded(seedd_sampler_create(seed, &options, &self->handle)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void destroy(PyObject *self) {
    seedd_sampler_close(handle_of(self));
    instance_free(self);
}

static PyObject *get_micro_batches(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(seedd_sampler_micro_batches(handle_of(self)));
}

static PyObject *get_capacity(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(seedd_sampler_capacity(handle_of(self)));
}

static PyObject *steps_left(PyObject *self, PyObject *cursor_object) {
    uint64_t cursor = 0;
    int64_t steps = 0;
    if (!to_uint64(cursor_object, "cursor", &cursor) ||
        !succeeded(seedd_sampler_steps_left(handle_of(self), cursor, &steps)))
        return nullptr;
    return PyLong_FromLongLong(steps);
}

static PyObject *skip(PyObject *self, PyObject *arguments) {
    PyObject *cursor_object = nullptr;
    PyObject *steps_object = nullptr;
    uint64_t cursor = 0;
    uint64_t steps = 0;
    uint64_t later = 0;
    if (!PyArg_ParseTuple(arguments, "OO", &cursor_object, &steps_object) ||
        !to_uint64(cursor_object, "cursor", &cursor) || !to_uint64(steps_object, "steps", &steps) ||
        !succeeded(seedd_sampler_skip(handle_of(self), cursor, steps, &later)))
        return nullptr;
    return PyLong_FromUnsignedLongLong(later);
}

/* Each batch's place in the two arrays, and its other fields. */
static PyObject *list_batches(const seedd_micro_batch *batches, int64_t count, int64_t capacity) {
    PyObject *list = PyList_New(count);
    for (int64_t i = 0; list && i < count; i++) {
        const seedd_micro_batch *batch = &batches[i];
        PyObject *entry =
            Py_BuildValue("LL(LddKKLK)", i * capacity, i * capacity + batch->count, batch->real,
                          batch->loss_weight, batch->sample_weight, batch->epoch, batch->first_row,
                          batch->global_count, batch->next_cursor);
        if (!entry || PyList_SetItem(list, i, entry) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static bool read_in_turn(const seedd_sampler *sampler, uint64_t cursor, int64_t micro,
                         int64_t count, seedd_micro_batch *batches, int64_t *indices,
                         uint64_t *rows) {
    int64_t capacity = seedd_sampler_capacity(sampler);
    seedd_status status = SEEDD_OK;
    PyThreadState *thread = PyEval_SaveThread();
    for (int64_t i = 0; status == SEEDD_OK && i < count; i++, micro++) {
        if (i > 0 && micro == seedd_sampler_micro_batches(sampler)) {
            cursor = batches[i - 1].next_cursor;
            micro = 0;
        }
        status = seedd_sampler_read(sampler, cursor, micro, &batches[i], indices + i * capacity,
                                    rows + i * capacity);
    }
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

/* Reads `count` micro-batches, from number `micro` of the step at `cursor` on. */
static PyObject *read_batches(PyObject *self, PyObject *arguments) {
    PyObject *cursor_object = nullptr;
    PyObject *micro_object = nullptr;
    uint64_t cursor = 0;
    int64_t micro = 0;
    unsigned char count = 0;
    seedd_micro_batch batches[UCHAR_MAX];
    if (!PyArg_ParseTuple(arguments, "OOb", &cursor_object, &micro_object, &count) ||
        !to_uint64(cursor_object, "cursor", &cursor) || !to_int64(micro_object, "micro", &micro))
        return nullptr;
    int64_t capacity = seedd_sampler_capacity(handle_of(self));
    void *index_words = nullptr;
    void *row_words = nullptr;
    PyObject *indices = words_create(count * capacity, &index_words);
    PyObject *rows = indices ? words_create(count * capacity, &row_words) : nullptr;
    PyObject *result = nullptr;
    if (rows &&
        read_in_turn(handle_of(self), cursor, micro, count, batches, index_words, row_words))
        result = Py_BuildValue("OON", indices, rows, list_batches(batches, count, capacity));
    Py_XDECREF(rows);
    Py_XDECREF(indices);
    return result;
}

static PyMethodDef methods[] = {
    {"steps_left", steps_left, METH_O, nullptr},
    {"skip", skip, METH_VARARGS, nullptr},
    {"read", read_batches, METH_VARARGS, nullptr},
    {},
};

static PyGetSetDef properties[] = {
    {"micro_batches", get_micro_batches, nullptr, nullptr, nullptr},
    {"capacity", get_capacity, nullptr, nullptr, nullptr},
    {},
};

PyObject *sampler_type_create(void) {
    static PyMethodDef *const tables[] = {methods, nullptr};
    return type_create("seedd._native.Sampler", sizeof(struct sampler), create, destroy, properties,
                       tables);
}
