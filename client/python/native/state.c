#include "state.h"

#include <stdlib.h>

#include "convert.h"
#include "job.h"

static PyObject *save_state(PyObject *self, PyObject *Py_UNUSED(none)) {
    seedd_job *job = job_begin_wait(self);
    void *state = nullptr;
    size_t size = 0;
    bool ok = job && job_end_wait(self, seedd_job_save_state(job, &state, &size));
    PyObject *bytes = ok ? PyBytes_FromStringAndSize(state, (Py_ssize_t)size) : nullptr;
    free(state);
    return bytes;
}

static PyObject *load_state(PyObject *self, PyObject *bytes) {
    char *state = nullptr;
    Py_ssize_t size = 0;
    seedd_job *job =
        PyBytes_AsStringAndSize(bytes, &state, &size) == 0 ? job_begin_wait(self) : nullptr;
    return none_if(job && job_end_wait(self, seedd_job_load_state(job, state, (size_t)size)));
}

static PyObject *adopt_seed(PyObject *self, PyObject *seed_object) {
    uint64_t seed = 0;
    seedd_job *job = to_uint64(seed_object, "seed", &seed) ? job_begin_wait(self) : nullptr;
    return none_if(job && job_end_wait(self, seedd_job_adopt_seed(job, seed)));
}

PyMethodDef state_methods[] = {
    {"_save_state", save_state, METH_NOARGS, nullptr},
    {"_load_state", load_state, METH_O, nullptr},
    {"adopt_seed", adopt_seed, METH_O,
     "adopt_seed($self, seed, /)\n--\n\n"
     "Replaces a drawn seed with a saved one, on this rank alone. Streams keep their offsets."},
    {},
};
