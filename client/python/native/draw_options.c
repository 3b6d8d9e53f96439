#include "draw_options.h"

const char *const option_names[OPTION_COUNT] = {
    [OPTION_SHARD] = "shard",
    [OPTION_ROWS] = "rows",
    [OPTION_LENGTHS] = "lengths",
    [OPTION_OFFSET] = "offset",
    [OPTION_DEVICE_ADDRESS] = "device_address",
    [OPTION_CUDA_STREAM] = "cuda_stream",
};

enum {
    ANY_INTEGER = ELEMENT_EXACT | ELEMENT_OTHER_SIGN
};

/* The number of 64-bit words, or -1 unless a kernel that writes `out` can read them in place. */
static int64_t words_beside(const struct array *array, const struct array *out) {
    bool usable = array->tensor.dtype == SEEDD_I64 && array_same_device(array, out) &&
                  array->tensor.data && (uintptr_t)array->tensor.data % sizeof(uint64_t) == 0;
    return usable ? array_contiguous_length(array) : -1;
}

/* Consecutive ids need no array, which spares a device draw a copy. */
static void use_host_ids(struct draw_options *parsed) {
    const struct integers *ids = &parsed->ids;
    parsed->rows.count = ids->count;
    parsed->rows.first = ids->count ? ids->values[0] : 0;
    for (int64_t i = 1; i < ids->count && !parsed->rows.ids; i++) {
        if (ids->values[i] != ids->values[i - 1] + 1 || ids->values[i] == 0) {
            parsed->rows.ids = ids->values;
            parsed->rows.first = 0;
        }
    }
}

/* 1 if the object is a range in steps of one, which is then read; else 0, or -1 on failure. */
static int read_unit_range(PyObject *object, seedd_rows *rows) {
    if (!PyRange_Check(object))
        return 0;
    PyObject *step = PyObject_GetAttrString(object, "step");
    int overflow = 0;
    int result = step ? PyLong_AsLongAndOverflow(step, &overflow) == 1 : -1;
    Py_XDECREF(step);
    if (result <= 0)
        return result;
    PyObject *start = PyObject_GetAttrString(object, "start");
    bool ok = start && to_uint64(start, "the first of rows", &rows->first);
    Py_XDECREF(start);
    if (ok && (rows->count = PyObject_Size(object)) < 0) {
        PyErr_Clear();
        ok = raise_error(SEEDD_ERROR_ARGUMENT, "rows is a range of 2**63 ids or more");
    }
    return ok ? 1 : -1;
}

static bool read_ids(struct draw_options *parsed, PyObject *object, const struct array *out) {
    int range = read_unit_range(object, &parsed->rows);
    if (range)
        return range > 0;
    if (is_python_sequence(object)) {
        if (!integers_read(object, "rows", &parsed->ids))
            return false;
        use_host_ids(parsed);
        return true;
    }
    if (PyLong_Check(object))
        return raise_wrong_type("rows", "one id for each sample, such as a range", object);
    struct array *ids = &parsed->id_array;
    parsed->ids_open = array_open(ids, object, "rows", ACCESS_READ, ANY_INTEGER);
    if (!parsed->ids_open)
        return false;
    if (ids->tensor.device.type == SEEDD_HOST) {
        if (!integers_copy(ids, "rows", &parsed->ids))
            return false;
        use_host_ids(parsed);
        return true;
    }
    parsed->rows.count = array_contiguous_length(ids) == 0 ? 0 : words_beside(ids, out);
    parsed->rows.ids = ids->tensor.data;
    parsed->rows.ids_on_device = parsed->rows.count > 0;
    return parsed->rows.count >= 0 ||
           raise_error(SEEDD_ERROR_ARGUMENT,
                       "rows on a GPU must be a contiguous int64 vector on the array's device");
}

static bool read_lengths(struct draw_options *parsed, PyObject *object) {
    if (!parsed->options.rows)
        return raise_error(SEEDD_ERROR_ARGUMENT, "lengths needs rows, one id for each sample");
    if (!integers_read(object, "lengths", &parsed->lengths))
        return false;
    parsed->rows.lengths = (const int64_t *)parsed->lengths.values;
    return parsed->lengths.count == parsed->rows.count ||
           raise_error(SEEDD_ERROR_ARGUMENT, "there are %lld lengths, but %lld rows",
                       (long long)parsed->lengths.count, (long long)parsed->rows.count);
}

static bool read_address(struct draw_options *parsed, PyObject *object, const struct array *out) {
    struct array *address = &parsed->address_array;
    parsed->address_open = array_open(address, object, "device_address", ACCESS_READ, ANY_INTEGER);
    if (!parsed->address_open)
        return false;
    parsed->options.device_address = address->tensor.data;
    return words_beside(address, out) == sizeof(seedd_address) / sizeof(uint64_t) ||
           raise_error(SEEDD_ERROR_ARGUMENT, "device_address must be the three int64 of "
                                             "get_address(), contiguous on the array's device");
}

bool draw_options_read(struct draw_options *parsed, PyObject *const values[OPTION_COUNT],
                       const struct array *out) {
    /* Clearing the whole structure would show in the time of a small draw. */
    seedd_draw_options *options = &parsed->options;
    *options = (seedd_draw_options){.size = sizeof *options, .cuda_stream = out->cuda_stream};
    parsed->ids = parsed->lengths = (struct integers){};
    parsed->ids_open = parsed->address_open = false;

    if (given(values[OPTION_SHARD])) {
        options->global_shape = parsed->shard.global_shape;
        options->origin = parsed->shard.origin;
        if (!to_shard(values[OPTION_SHARD], out->tensor.ndim, &parsed->shard))
            return false;
    }
    if (given(values[OPTION_OFFSET])) {
        options->offset = &parsed->offset;
        if (!to_uint64(values[OPTION_OFFSET], "offset", &parsed->offset))
            return false;
    }
    if (given(values[OPTION_ROWS])) {
        parsed->rows = (seedd_rows){};
        options->rows = &parsed->rows;
        if (!read_ids(parsed, values[OPTION_ROWS], out))
            return false;
    }
    return (!given(values[OPTION_LENGTHS]) || read_lengths(parsed, values[OPTION_LENGTHS])) &&
           (!given(values[OPTION_DEVICE_ADDRESS]) ||
            read_address(parsed, values[OPTION_DEVICE_ADDRESS], out)) &&
           to_pointer(values[OPTION_CUDA_STREAM], "cuda_stream", &options->cuda_stream);
}

void draw_options_release(struct draw_options *parsed) {
    if (parsed->address_open)
        array_close(&parsed->address_array);
    if (parsed->ids_open)
        array_close(&parsed->id_array);
    integers_release(&parsed->lengths);
    integers_release(&parsed->ids);
}
