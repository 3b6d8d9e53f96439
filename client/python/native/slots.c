#include "slots.h"

#include "convert.h"
#include "integers.h"

static PyObject *slot_starts(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *lengths_object = nullptr;
    PyObject *bytes_object = nullptr;
    int64_t bytes_per_row = 0;
    if (!PyArg_ParseTuple(arguments, "OO", &lengths_object, &bytes_object) ||
        !to_int64(bytes_object, "bytes_per_row", &bytes_per_row))
        return nullptr;
    struct integers lengths;
    void *words = nullptr;
    PyObject *starts = integers_read(lengths_object, "lengths", &lengths)
                           ? words_create(lengths.count + 1, &words)
                           : nullptr;
    if (starts) {
        PyThreadState *thread = PyEval_SaveThread();
        seedd_status status = seedd_slots_starts((const int64_t *)lengths.values, lengths.count,
                                                 bytes_per_row, nullptr, words);
        PyEval_RestoreThread(thread);
        if (!succeeded(status))
            Py_CLEAR(starts);
    }
    integers_release(&lengths);
    return starts;
}

static bool find_indices(const struct integers *lengths, int64_t first, int64_t rows, void *slots,
                         void *indices) {
    PyThreadState *thread = PyEval_SaveThread();
    seedd_status status = seedd_slots_indices((const int64_t *)lengths->values, lengths->count,
                                              first, rows, slots, indices);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

static PyObject *slot_indices(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *lengths_object = nullptr;
    PyObject *first_object = nullptr;
    PyObject *rows_object = nullptr;
    int64_t first = 0;
    int64_t rows = 0;
    if (!PyArg_ParseTuple(arguments, "OOO", &lengths_object, &first_object, &rows_object) ||
        !to_int64(first_object, "first", &first) || !to_int64(rows_object, "rows", &rows))
        return nullptr;
    struct integers lengths;
    /* The library judges the window before any memory is spent on it. */
    bool valid = integers_read(lengths_object, "lengths", &lengths) &&
                 find_indices(&lengths, first, rows, nullptr, nullptr);
    void *slot_words = nullptr;
    void *index_words = nullptr;
    PyObject *slots = valid ? words_create(rows, &slot_words) : nullptr;
    PyObject *indices = slots ? words_create(rows, &index_words) : nullptr;
    PyObject *result = indices && find_indices(&lengths, first, rows, slot_words, index_words)
                           ? PyTuple_Pack(2, slots, indices)
                           : nullptr;
    Py_XDECREF(indices);
    Py_XDECREF(slots);
    integers_release(&lengths);
    return result;
}

PyMethodDef slots_functions[] = {
    {"slot_starts", slot_starts, METH_VARARGS, nullptr},
    {"slot_indices", slot_indices, METH_VARARGS, nullptr},
    {},
};
