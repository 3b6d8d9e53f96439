#include "module.h"

#include "broadcast.h"
#include "generator.h"
#include "job.h"
#include "leases.h"
#include "sampler.h"
#include "seed.h"
#include "slots.h"

static bool add_methods(PyObject *type, PyMethodDef *methods) {
    bool ok = true;
    for (PyMethodDef *method = methods; ok && method->ml_name; method++) {
        PyObject *descriptor = PyDescr_NewMethod((PyTypeObject *)type, method);
        ok = descriptor && PyObject_SetAttrString(type, method->ml_name, descriptor) == 0;
        Py_XDECREF(descriptor);
    }
    return ok;
}

PyObject *type_create(const char *name, size_t size, newfunc create, destructor destroy,
                      PyGetSetDef *properties, PyMethodDef *const *tables) {
    PyType_Slot slots[] = {
        {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_getset, properties}, {0}};
    PyType_Spec spec = {.name = name,
                        .basicsize = (int)size,
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                        .slots = slots};
    PyObject *type = PyType_FromSpec(&spec);
    for (; type && *tables; tables++) {
        if (!add_methods(type, *tables))
            Py_CLEAR(type);
    }
    return type;
}

void instance_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* Takes the reference to `value`, which may be a failure's NULL. */
static bool add(PyObject *module, const char *name, PyObject *value) {
    bool ok = PyModule_AddObjectRef(module, name, value) == 0;
    Py_XDECREF(value);
    return ok;
}

#define ADD_CONSTANT(module, name) add(module, #name, PyLong_FromUnsignedLongLong(SEEDD_##name))

static bool add_constants(PyObject *module) {
    return add(module, "__version__", PyUnicode_FromString(SEEDD_VERSION)) &&
           ADD_CONSTANT(module, OFFSETS_PER_STEP) && ADD_CONSTANT(module, FIRST_FILLER_ROW) &&
           ADD_CONSTANT(module, XAVIER_UNIFORM) && ADD_CONSTANT(module, XAVIER_NORMAL) &&
           ADD_CONSTANT(module, KAIMING_UNIFORM) && ADD_CONSTANT(module, KAIMING_NORMAL) &&
           ADD_CONSTANT(module, KAIMING_UNIFORM_FAN_OUT) &&
           ADD_CONSTANT(module, KAIMING_NORMAL_FAN_OUT);
}

static bool add_types(PyObject *module) {
    return add(module, "Status", status_type_create()) &&
           add(module, "Generator", generator_type_create()) &&
           add(module, "Job", job_type_create()) && add(module, "Leases", leases_type_create()) &&
           add(module, "Sampler", sampler_type_create());
}

static bool add_functions(PyObject *module) {
    return PyModule_AddFunctions(module, broadcast_functions) == 0 &&
           PyModule_AddFunctions(module, job_functions) == 0 &&
           PyModule_AddFunctions(module, seed_functions) == 0 &&
           PyModule_AddFunctions(module, slots_functions) == 0;
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT,
        .m_name = "seedd._native",
        .m_doc = "The binding of libseedd.",
        .m_size = -1,
    };
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_constants(module) && add_types(module) && add_functions(module)))
        Py_CLEAR(module);
    return module;
}
