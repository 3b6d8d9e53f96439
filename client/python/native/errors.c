#include "errors.h"

#include <string.h>

PyObject *package_attribute(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *attribute = imported ? PyObject_GetAttrString(imported, name) : nullptr;
    Py_XDECREF(imported);
    return attribute;
}

bool raise_error(seedd_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *type = message ? package_attribute("seedd._error", "Error") : nullptr;
    PyObject *error = type ? PyObject_CallFunction(type, "Oi", message, (int)status) : nullptr;
    if (error)
        PyErr_SetObject(type, error);
    Py_XDECREF(error);
    Py_XDECREF(type);
    Py_XDECREF(message);
    return false;
}

bool raise_wrong_type(const char *role, const char *expected, PyObject *found) {
    PyObject *name = PyType_GetName(Py_TYPE(found));
    if (name)
        PyErr_Format(PyExc_TypeError, "%s must be %s, not %U", role, expected, name);
    Py_XDECREF(name);
    return false;
}

bool succeeded(seedd_status status) {
    if (PyErr_Occurred())
        return false;
    return status == SEEDD_OK || raise_error(status, "%s", seedd_error_message());
}

PyObject *none_if(bool success) {
    return success ? Py_NewRef(Py_None) : nullptr;
}

PyObject *status_type_create(void) {
#define FORMAT(name, number, text) "(si)"
#define MEMBER(name, number, text) , &#name[(number) == SEEDD_OK ? 0 : strlen("ERROR_")], number
    PyObject *arguments =
        Py_BuildValue("s[" SEEDD_STATUS_TABLE(FORMAT) "]", "Status" SEEDD_STATUS_TABLE(MEMBER));
    PyObject *keywords = arguments ? Py_BuildValue("{ss}", "module", "seedd") : nullptr;
    PyObject *factory = keywords ? package_attribute("enum", "IntEnum") : nullptr;
    PyObject *type = factory ? PyObject_Call(factory, arguments, keywords) : nullptr;
    Py_XDECREF(factory);
    Py_XDECREF(keywords);
    Py_XDECREF(arguments);
    return type;
}
