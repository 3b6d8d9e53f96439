#include "refusal.h"

static PyObject *take_exception(void) {
    PyObject *type = nullptr;
    PyObject *exception = nullptr;
    PyObject *traceback = nullptr;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(traceback);
    Py_XDECREF(type);
    return exception;
}

static PyObject *call_helper(const char *name, PyObject *first, PyObject *second) {
    PyObject *helper = package_attribute("seedd._error", name);
    PyObject *result =
        helper ? PyObject_CallFunctionObjArgs(helper, first, second, nullptr) : nullptr;
    Py_XDECREF(helper);
    return result;
}

const char *refusal_begin(struct refusal *refusal, bool refused) {
    *refusal = (struct refusal){};
    if (!refused)
        return nullptr;
    refusal->exception = take_exception();
    refusal->words = call_helper("words_of", refusal->exception, nullptr);
    PyErr_Clear();
    return refusal->words ? PyBytes_AsString(refusal->words) : "its arguments cannot be read";
}

void refusal_end(struct refusal *refusal) {
    if (!refusal->exception)
        return;
    PyObject *outcome = take_exception();
    PyObject *chosen = call_helper("after_refusal", refusal->exception, outcome);
    if (chosen)
        PyErr_SetObject((PyObject *)Py_TYPE(chosen), chosen);
    Py_XDECREF(chosen);
    Py_XDECREF(outcome);
    Py_XDECREF(refusal->words);
    Py_DECREF(refusal->exception);
}
