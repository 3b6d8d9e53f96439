#include "seed.h"

#include "array.h"
#include "convert.h"

/* It keeps the GIL, so no thread can close the job whose stream it reads. */
static PyObject *make_seed(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object = nullptr;
    PyObject *seed = nullptr;
    PyObject *stream = nullptr;
    int deterministic = 0;
    seedd_seed_options options = {.size = sizeof options};
    struct array out;
    if (!PyArg_ParseTuple(arguments, "OOpO", &object, &seed, &deterministic, &stream) ||
        !to_int64(seed, "seed", &options.seed) ||
        !to_optional_text(stream, "stream", &options.stream) ||
        !array_open(&out, object, "out", ACCESS_FILL, ELEMENT_EXACT))
        return nullptr;
    options.deterministic = deterministic;
    options.cuda_stream = out.cuda_stream;
    bool ok = succeeded(seedd_seed_make(&out.tensor, &options)) && array_mark_changed(&out);
    array_close(&out);
    return none_if(ok);
}

PyMethodDef seed_functions[] = {
    {"make_seed", make_seed, METH_VARARGS, nullptr},
    {},
};
