#include "framework.h"

/* Borrowed from the description. */
static PyObject *field(PyObject *description, const char *name) {
    PyObject *value = PyDict_GetItemString(description, name);
    return value == Py_None ? nullptr : value;
}

static const struct dlpack_exchange *find_exchange_api(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
        return nullptr;
    const struct dlpack_exchange *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (api && api->version.major != DLPACK_ABI_MAJOR)
        api = api->older;
    return api;
}

/* A capsule of a new framework, with the description, which it never releases, as its context. */
static PyObject *describe(PyObject *type) {
    PyObject *function = package_attribute("seedd._frameworks", "describe");
    PyObject *record = function ? PyObject_CallFunctionObjArgs(function, type, nullptr) : nullptr;
    PyObject *description = record ? PyObject_CallMethod(record, "_asdict", nullptr) : nullptr;
    Py_XDECREF(record);
    Py_XDECREF(function);
    if (!description)
        return nullptr;
    struct framework *framework = PyMem_Malloc(sizeof *framework);
    PyObject *capsule = framework ? PyCapsule_New(framework, nullptr, nullptr) : PyErr_NoMemory();
    if (!capsule) {
        PyMem_Free(framework);
        Py_DECREF(description);
        return nullptr;
    }
    *framework = (struct framework){
        .exchange_api = find_exchange_api(field(description, "exchange_api")),
        .export = field(description, "export"),
        .immutable = field(description, "immutable") == Py_True,
        .always_writable = field(description, "always_writable") == Py_True,
        .tracks_gradient = field(description, "tracks_gradient"),
        .gradients_enabled = field(description, "gradients_enabled"),
        .is_negated = field(description, "is_negated"),
        .is_conjugated = field(description, "is_conjugated"),
        .storage_offset = field(description, "storage_offset"),
        .mark_changed = field(description, "mark_changed"),
    };
    PyCapsule_SetContext(capsule, description);
    return capsule;
}

static const struct framework *look_up(PyObject *type) {
    static PyObject *by_type; /* it keeps each type alive, so that no other gets its address */
    if (!by_type && !(by_type = PyDict_New()))
        return nullptr;
    PyObject *capsule = Py_XNewRef(PyDict_GetItemWithError(by_type, type));
    if (!capsule && !PyErr_Occurred()) {
        capsule = describe(type);
        if (capsule && PyDict_SetItem(by_type, type, capsule) < 0)
            Py_CLEAR(capsule);
    }
    const struct framework *framework = capsule ? PyCapsule_GetPointer(capsule, nullptr) : nullptr;
    Py_XDECREF(capsule);
    return framework;
}

const struct framework *framework_of(PyObject *object) {
    static const PyTypeObject *latest_type;
    static const struct framework *latest;
    PyTypeObject *type = Py_TYPE(object);
    if (type != latest_type) {
        const struct framework *found = look_up((PyObject *)type);
        if (!found)
            return nullptr;
        latest = found;
        latest_type = type;
    }
    return latest;
}
