#include "array.h"

#include <string.h>

#include "framework.h"

/* What each way to see an array yields, besides the view. */
struct found {
    DLDataType dtype;
    bool read_only;
};

/* Replaces the framework's own exception with one that says what to do. */
static bool explain_refusal(const struct array *array, const char *role) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyObject *type = nullptr;
    PyObject *cause = nullptr;
    PyObject *traceback = nullptr;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    PyObject *explain = package_attribute("seedd._frameworks", "explain_refusal");
    PyObject *error =
        explain ? PyObject_CallFunction(explain, "sOO", role, array->object, cause) : nullptr;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(explain);
    Py_XDECREF(traceback);
    Py_XDECREF(cause);
    Py_XDECREF(type);
    return false;
}

static bool set_ndim(struct array *array, const char *role, int ndim) {
    array->tensor.ndim = ndim;
    return ndim <= SEEDD_MAX_DIMS ||
           raise_error(SEEDD_ERROR_LIMIT, "%s has %d axes and the limit is %d: reshape it", role,
                       ndim, SEEDD_MAX_DIMS);
}

/* Leaves `dtype` with no lanes if the format is not one number in this machine's byte order. */
static void parse_format(const Py_buffer *buffer, DLDataType *dtype) {
    static const struct {
        const char *letters;
        uint8_t code;
    } families[] = {
        {"fde", kDLFloat}, {"bhilqn", kDLInt}, {"BHILQN", kDLUInt}, {"?", DLPACK_CODE_BOOL}};
    const char *format = buffer->format ? buffer->format : "B";
    format += *format == '@' || *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>');
    bool is_complex = *format == 'Z';
    format += is_complex;
    if (!format[0] || format[1])
        return;
    for (size_t i = 0; i < sizeof families / sizeof *families && !dtype->lanes; i++) {
        if (strchr(families[i].letters, *format))
            *dtype = (DLDataType){is_complex ? kDLComplex : families[i].code,
                                  (uint8_t)(8 * buffer->itemsize), 1};
    }
}

static bool view_buffer(struct array *array, const char *role, struct found *found) {
    Py_buffer *buffer = &array->buffer;
    if (!PyObject_CheckBuffer(array->object))
        return raise_wrong_type(role, "an array (DLPack or the buffer protocol)", array->object);
    if (PyObject_GetBuffer(array->object, buffer, PyBUF_RECORDS_RO) < 0)
        return explain_refusal(array, role);
    if (!set_ndim(array, role, buffer->ndim))
        return false;
    found->read_only = buffer->readonly;
    parse_format(buffer, &found->dtype);
    array->tensor.data = buffer->buf;
    array->tensor.strides = buffer->strides ? array->strides : nullptr;
    for (int axis = 0; found->dtype.lanes && axis < buffer->ndim; axis++) {
        array->tensor.shape[axis] = buffer->shape[axis];
        if (!buffer->strides)
            continue;
        array->strides[axis] = buffer->strides[axis] / buffer->itemsize;
        if (buffer->strides[axis] % buffer->itemsize && buffer->shape[axis] > 1)
            return raise_error(SEEDD_ERROR_UNSUPPORTED,
                               "the strides of %s are not whole elements: pass a contiguous copy",
                               role);
    }
    return true;
}

static bool view_tensor(struct array *array, const char *role, const DLTensor *tensor,
                        struct found *found) {
    DLDeviceType type = tensor->device.device_type;
    if (type == kDLCUDA || type == kDLCUDAManaged)
        array->tensor.device = (seedd_device){SEEDD_CUDA, tensor->device.device_id};
    else if (type != kDLCPU && type != kDLCUDAHost)
        return raise_error(SEEDD_ERROR_UNSUPPORTED,
                           "%s is on DLPack device type %d: move it to the host or a CUDA device",
                           role, (int)type);
    if (!set_ndim(array, role, tensor->ndim))
        return false;
    found->dtype = tensor->dtype;
    array->tensor.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : nullptr;
    array->tensor.strides = tensor->strides ? array->strides : nullptr;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        array->tensor.shape[axis] = tensor->shape[axis];
        array->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
    }
    return true;
}

static bool view_managed(struct array *array, const char *role,
                         const struct dlpack_managed *managed, struct found *found) {
    if (managed->version.major != DLPACK_ABI_MAJOR)
        return raise_error(SEEDD_ERROR_UNSUPPORTED, "%s uses DLPack %u, and seedd reads DLPack %d",
                           role, managed->version.major, DLPACK_ABI_MAJOR);
    found->read_only = managed->flags & (DLPACK_READ_ONLY | DLPACK_COPIED);
    return view_tensor(array, role, &managed->tensor, found);
}

static bool view_exchanged(struct array *array, const char *role, struct found *found) {
    const struct dlpack_exchange *api = array->framework->exchange_api;
    bool borrow = array->framework->always_writable && api->export_borrowed;
    DLTensor borrowed;
    if (borrow ? api->export_borrowed(array->object, &borrowed)
               : api->export_managed(array->object, &array->managed))
        return explain_refusal(array, role);
    if (!(borrow ? view_tensor(array, role, &borrowed, found)
                 : view_managed(array, role, array->managed, found)))
        return false;
    const seedd_device *device = &array->tensor.device;
    return device->type == SEEDD_HOST ||
           api->current_stream(kDLCUDA, device->index, &array->cuda_stream) == 0;
}

/* The capsule is never marked as used, so its own destructor releases the tensor. */
static bool view_capsule(struct array *array, const char *role, struct found *found) {
    PyObject *exported =
        PyObject_CallFunctionObjArgs(array->framework->export, array->object, nullptr);
    if (!exported)
        return explain_refusal(array, role);
    array->capsule = Py_NewRef(PyTuple_GetItem(exported, 0));
    array->cuda_stream = PyLong_AsVoidPtr(PyTuple_GetItem(exported, 1));
    Py_DECREF(exported);
    if (PyErr_Occurred())
        return false;
    if (PyCapsule_IsValid(array->capsule, "dltensor_versioned"))
        return view_managed(array, role, PyCapsule_GetPointer(array->capsule, "dltensor_versioned"),
                            found);
    const DLManagedTensor *legacy = PyCapsule_GetPointer(array->capsule, "dltensor");
    return legacy ? view_tensor(array, role, &legacy->dl_tensor, found)
                  : explain_refusal(array, role);
}

static bool view(struct array *array, const char *role, struct found *found) {
    if (array->framework->exchange_api)
        return view_exchanged(array, role, found);
    return array->framework->export ? view_capsule(array, role, found)
                                    : view_buffer(array, role, found);
}

static bool set_dtype(struct array *array, const char *role, DLDataType dtype, unsigned elements) {
    static const struct {
        uint8_t code, bits;
        seedd_dtype dtype;
        enum element element;
    } table[] = {
        {kDLFloat, 32, SEEDD_F32, ELEMENT_EXACT},
        {kDLBfloat, 16, SEEDD_BF16, ELEMENT_EXACT},
        {kDLFloat, 16, SEEDD_F16, ELEMENT_EXACT},
        {kDLFloat, 64, SEEDD_F64, ELEMENT_EXACT},
        {kDLInt, 64, SEEDD_I64, ELEMENT_EXACT},
        {kDLInt, 32, SEEDD_I32, ELEMENT_EXACT},
        {kDLInt, 16, SEEDD_I16, ELEMENT_EXACT},
        {kDLUInt, 8, SEEDD_U8, ELEMENT_EXACT},
        {kDLComplex, 64, SEEDD_COMPLEX64, ELEMENT_EXACT},
        {kDLComplex, 128, SEEDD_COMPLEX128, ELEMENT_EXACT},
        {DLPACK_CODE_BOOL, 8, SEEDD_U8, ELEMENT_BOOL},
        {kDLUInt, 64, SEEDD_I64, ELEMENT_OTHER_SIGN},
        {kDLUInt, 32, SEEDD_I32, ELEMENT_OTHER_SIGN},
        {kDLUInt, 16, SEEDD_I16, ELEMENT_OTHER_SIGN},
        {kDLInt, 8, SEEDD_U8, ELEMENT_OTHER_SIGN},
    };
    array->tensor.dtype = SEEDD_U8;
    array->element = dtype.code > DLPACK_CODE_BOOL && dtype.bits == 8 ? ELEMENT_OPAQUE : 0;
    for (size_t i = 0; i < sizeof table / sizeof *table && !array->element; i++) {
        if (table[i].code == dtype.code && table[i].bits == dtype.bits) {
            array->tensor.dtype = table[i].dtype;
            array->element = table[i].element;
        }
    }
    if (dtype.lanes == 1 && (array->element & elements))
        return true;
    PyObject *name = PyObject_GetAttrString(array->object, "dtype");
    PyErr_Clear();
    raise_error(SEEDD_ERROR_UNSUPPORTED,
                "%s has a dtype (%S) that this call does not take: convert it", role,
                name ? name : (PyObject *)Py_TYPE(array->object));
    Py_XDECREF(name);
    return false;
}

/* 1 or 0, which is also the answer of a framework that has no such question; -1 on failure. */
static int ask(PyObject *function, PyObject *argument) {
    if (!function)
        return 0;
    PyObject *answer = PyObject_CallFunctionObjArgs(function, argument, nullptr);
    if (!answer)
        return -1;
    int yes = answer == Py_True;
    Py_DECREF(answer);
    return yes;
}

/* DLPack shows the memory of these views, which holds other values than they do. */
static bool check_not_lazy(const struct array *array, const char *role) {
    seedd_dtype dtype = array->tensor.dtype;
    int lazy = ask(array->framework->is_negated, array->object);
    if (!lazy && (dtype == SEEDD_COMPLEX64 || dtype == SEEDD_COMPLEX128))
        lazy = ask(array->framework->is_conjugated, array->object);
    if (lazy > 0)
        raise_error(SEEDD_ERROR_UNSUPPORTED,
                    "%s is a lazily conjugated or negated view: pass "
                    "its .resolve_conj().resolve_neg()",
                    role);
    return !lazy;
}

/* A view of storage that was freed, as FSDP does, points to its offset from address 0. */
static bool check_has_storage(const struct array *array, const char *role, DLDataType dtype) {
    const uint64_t beyond_any_offset = UINT64_C(1) << 42;
    uintptr_t address = (uintptr_t)array->tensor.data;
    PyObject *function = array->framework->storage_offset;
    if (!function || address == 0 || address >= beyond_any_offset)
        return true;
    PyObject *answer = PyObject_CallFunctionObjArgs(function, array->object, nullptr);
    size_t offset = answer ? PyLong_AsSize_t(answer) : 0;
    Py_XDECREF(answer);
    return !PyErr_Occurred() &&
           (address != offset * (dtype.bits / 8) ||
            raise_error(SEEDD_ERROR_ARGUMENT, "the storage of %s was freed: restore it first",
                        role));
}

static bool check_no_gradient(const struct array *array, const char *role) {
    int tracked = ask(array->framework->tracks_gradient, array->object);
    if (tracked > 0)
        tracked = ask(array->framework->gradients_enabled, nullptr);
    if (tracked > 0)
        raise_error(SEEDD_ERROR_ARGUMENT,
                    "%s requires grad, and autograd cannot see this call: make it under no_grad(), "
                    "or use seedd.torch for dropout that has a backward pass",
                    role);
    return !tracked;
}

static bool check_writable(const struct array *array, const char *role, bool read_only) {
    return (!read_only && !array->framework->immutable) ||
           raise_error(SEEDD_ERROR_ARGUMENT, "%s is read-only: pass a writable copy", role);
}

bool array_open(struct array *array, PyObject *object, const char *role, enum access access,
                unsigned elements) {
    /* Clearing the whole structure would show in the time of a small draw. */
    array->tensor.device = (seedd_device){SEEDD_HOST, 0};
    array->cuda_stream = nullptr;
    array->object = object;
    array->buffer.obj = array->capsule = nullptr;
    array->managed = nullptr;
    array->framework = framework_of(object);
    struct found found = {};
    bool ok = array->framework && view(array, role, &found) &&
              set_dtype(array, role, found.dtype, elements) && check_not_lazy(array, role) &&
              check_has_storage(array, role, found.dtype) &&
              (!(access & ACCESS_WRITE) || check_writable(array, role, found.read_only)) &&
              (!(access & ACCESS_UNTRACKED) || check_no_gradient(array, role));
    if (!ok)
        array_close(array);
    return ok;
}

void array_close(struct array *array) {
    if (array->buffer.obj)
        PyBuffer_Release(&array->buffer);
    if (array->managed && array->managed->deleter)
        array->managed->deleter(array->managed);
    array->managed = nullptr;
    Py_CLEAR(array->capsule);
}

bool array_mark_changed(const struct array *array) {
    if (!array->framework->mark_changed)
        return true;
    PyObject *arrays = PyTuple_Pack(1, array->object);
    bool ok = arrays && ask(array->framework->mark_changed, arrays) >= 0;
    Py_XDECREF(arrays);
    return ok;
}

int64_t array_contiguous_length(const struct array *array) {
    const seedd_tensor *tensor = &array->tensor;
    if (tensor->ndim != 1 || (tensor->strides && tensor->shape[0] > 1 && tensor->strides[0] != 1))
        return -1;
    return tensor->shape[0];
}

bool array_same_device(const struct array *a, const struct array *b) {
    return a->tensor.device.type == b->tensor.device.type &&
           a->tensor.device.index == b->tensor.device.index;
}
