#include "draw_call.h"

#include <string.h>

#include "draw_options.h"
#include "generator.h"

/* Handing the GIL to another thread and waiting for it back costs more than a draw this small. */
enum {
    SMALL_DRAW_ELEMENTS = 2048
};

struct arguments {
    int count; /* of the method's parameters */
    PyObject *parameters[MAX_PARAMETERS];
    PyObject *options[OPTION_COUNT];
};

static PyObject **find_keyword(const struct draw_method *method, struct arguments *sorted,
                               const char *keyword) {
    for (int i = 0; i < sorted->count; i++) {
        if (strcmp(keyword, method->parameters[i].name) == 0)
            return &sorted->parameters[i];
    }
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (strcmp(keyword, option_names[i]) == 0)
            return &sorted->options[i];
    }
    return nullptr;
}

static bool sort_arguments(const struct draw_method *method, PyObject *const *values,
                           Py_ssize_t positional, PyObject *keywords, struct arguments *sorted) {
    while (sorted->count < MAX_PARAMETERS && method->parameters[sorted->count].name)
        sorted->count++;
    if (positional > sorted->count)
        return PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, not %zd",
                            method->name, sorted->count, positional);
    for (Py_ssize_t i = 0; i < positional; i++)
        sorted->parameters[i] = values[i];
    for (Py_ssize_t i = 0, count = keywords ? PyTuple_Size(keywords) : 0; i < count; i++) {
        const char *keyword = nullptr;
        if (!to_text(PyTuple_GetItem(keywords, i), "a keyword", &keyword))
            return false;
        PyObject **place = find_keyword(method, sorted, keyword);
        if (!place || *place)
            return PyErr_Format(PyExc_TypeError, "%s() got %s argument '%s'", method->name,
                                place ? "two values for the" : "the unknown", keyword);
        *place = values[positional + i];
    }
    const char *missing = method->needs_offset && !given(sorted->options[OPTION_OFFSET])
                              ? option_names[OPTION_OFFSET]
                              : nullptr;
    for (int i = method->required - 1; i >= 0; i--) {
        if (!sorted->parameters[i])
            missing = method->parameters[i].name;
    }
    return !missing ||
           PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", method->name, missing);
}

static bool read_number(const struct parameter *parameter, PyObject *object, union number *number) {
    switch (parameter->type) {
    case REAL:
        number->real = parameter->otherwise;
        return !object || to_double(object, parameter->name, &number->real);
    case COMPLEX:
        *number = (union number){.real = parameter->otherwise};
        return !object || to_complex(object, parameter->name, &number->real, &number->imaginary);
    case SIGNED:
        return to_int64(object, parameter->name, &number->integer);
    case UNSIGNED:
        number->natural = (uint64_t)parameter->otherwise;
        return !object || to_uint64(object, parameter->name, &number->natural);
    default:
        return true;
    }
}

static bool is_small(const seedd_tensor *tensor) {
    double elements = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        elements *= (double)tensor->shape[axis];
    return tensor->device.type == SEEDD_HOST && elements <= SMALL_DRAW_ELEMENTS;
}

static bool run(const struct draw_method *method, PyObject *self, struct draw *draw) {
    if (!generator_handle(self, &draw->generator))
        return false;
    if (is_small(draw->out))
        return succeeded(method->run(draw));
    PyThreadState *thread = generator_release_gil(self);
    seedd_status status = method->run(draw);
    generator_take_gil(self, thread);
    return succeeded(status);
}

static bool fill(const struct draw_method *method, PyObject *self, const struct arguments *sorted,
                 int output, struct draw *draw) {
    struct array out;
    if (!array_open(&out, sorted->parameters[output], method->parameters[output].name, ACCESS_FILL,
                    ELEMENT_EXACT | method->other_elements))
        return false;
    struct draw_options parsed;
    draw->out = &out.tensor;
    draw->options = &parsed.options;
    bool ok = draw_options_read(&parsed, sorted->options, &out) && run(method, self, draw) &&
              array_mark_changed(&out);
    draw->out = nullptr;
    draw->options = nullptr;
    draw_options_release(&parsed);
    array_close(&out);
    return ok;
}

PyObject *draw_call(const struct draw_method *method, PyObject *self, PyObject *const *arguments,
                    Py_ssize_t positional, PyObject *keywords) {
    struct arguments sorted = {};
    if (!sort_arguments(method, arguments, positional, keywords, &sorted))
        return nullptr;
    struct draw draw;
    int output = 0;
    for (int i = 0; i < sorted.count; i++) {
        if (method->parameters[i].type == OUTPUT)
            output = i;
        if (!read_number(&method->parameters[i], sorted.parameters[i], &draw.numbers[i]))
            return nullptr;
    }
    struct array in;
    draw.in = method->parameters[0].type == INPUT ? &in.tensor : nullptr;
    if (draw.in && !array_open(&in, sorted.parameters[0], method->parameters[0].name,
                               ACCESS_UNTRACKED, ELEMENT_EXACT))
        return nullptr;
    bool ok = fill(method, self, &sorted, output, &draw);
    if (draw.in)
        array_close(&in);
    return ok ? Py_NewRef(sorted.parameters[output]) : nullptr;
}
