#include "client/cli/draw_format.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/dtype.h"

enum {
    NPY_PREFIX_BYTES = 10,
    NPY_ALIGNMENT = 64
};

static void begin_npy(const struct array_writer *writer) {
    /* NumPy has no bf16, and f32 holds every bf16 exactly. */
    static const char *const codes[DTYPE_COUNT] = {
        [SEEDD_F32] = "f4",  [SEEDD_F64] = "f8",       [SEEDD_F16] = "f2",
        [SEEDD_BF16] = "f4", [SEEDD_COMPLEX64] = "c8", [SEEDD_COMPLEX128] = "c16",
        [SEEDD_I32] = "i4",  [SEEDD_I64] = "i8",       [SEEDD_U8] = "u1",
        [SEEDD_I16] = "i2"};
    char header[512];
    int used =
        snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                 BYTE_ORDER == LITTLE_ENDIAN ? '<' : '>', codes[writer->dtype]);
    for (int axis = 0; axis < writer->ndim; axis++)
        used += snprintf(header + used, sizeof header - used, "%" PRIu64 ",", writer->shape[axis]);
    used += snprintf(header + used, sizeof header - used, ")}");
    int padded = used + NPY_ALIGNMENT - (NPY_PREFIX_BYTES + used) % NPY_ALIGNMENT;
    (void)fprintf(writer->file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded % 256, padded / 256,
                  padded - 1, header);
}

void array_begin(const struct array_writer *writer) {
    if (writer->format == FORMAT_NPY)
        begin_npy(writer);
    if (writer->format != FORMAT_JSON)
        return;
    (void)fprintf(writer->file, "{\"dtype\": \"%s\", \"shape\": [", dtype_name(writer->dtype));
    for (int axis = 0; axis < writer->ndim; axis++)
        (void)fprintf(writer->file, "%s%" PRIu64, axis ? ", " : "", writer->shape[axis]);
    (void)fputs("], \"values\": [", writer->file);
}

void array_end(const struct array_writer *writer) {
    if (writer->format == FORMAT_JSON)
        (void)fputs("]}\n", writer->file);
}

static float widen_bf16(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

static float widen_f16(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    float size =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : (float)fraction * 0x1p-24F;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

/* With enough digits to read back the same value. JSON has no infinity. */
static void print_real(const struct array_writer *writer, double value, bool with_sign) {
    int digits = writer->dtype == SEEDD_F64 || writer->dtype == SEEDD_COMPLEX128 ? 17 : 9;
    if (writer->format == FORMAT_JSON && !isfinite(value))
        (void)fputs("null", writer->file);
    else
        (void)fprintf(writer->file, with_sign ? "%+.*g" : "%.*g", digits, value);
}

static void print_complex(const struct array_writer *writer, double real, double imaginary) {
    bool json = writer->format == FORMAT_JSON;
    (void)fputs(json ? "[" : "", writer->file);
    print_real(writer, real, false);
    (void)fputs(json ? ", " : "", writer->file);
    print_real(writer, imaginary, !json);
    (void)fputs(json ? "]" : "j", writer->file);
}

static void print_element(const struct array_writer *writer, const void *elements, size_t at) {
    const float *floats = elements;
    const double *doubles = elements;
    const uint16_t *halves = elements;
    switch (writer->dtype) {
    case SEEDD_F32:
        print_real(writer, floats[at], false);
        break;
    case SEEDD_F64:
        print_real(writer, doubles[at], false);
        break;
    case SEEDD_F16:
        print_real(writer, widen_f16(halves[at]), false);
        break;
    case SEEDD_BF16:
        print_real(writer, widen_bf16(halves[at]), false);
        break;
    case SEEDD_COMPLEX64:
        print_complex(writer, floats[2 * at], floats[2 * at + 1]);
        break;
    case SEEDD_COMPLEX128:
        print_complex(writer, doubles[2 * at], doubles[2 * at + 1]);
        break;
    case SEEDD_I32:
        (void)fprintf(writer->file, "%" PRId32, ((const int32_t *)elements)[at]);
        break;
    case SEEDD_I64:
        (void)fprintf(writer->file, "%" PRId64, ((const int64_t *)elements)[at]);
        break;
    case SEEDD_U8:
        (void)fprintf(writer->file, "%d", ((const uint8_t *)elements)[at]);
        break;
    case SEEDD_I16:
        (void)fprintf(writer->file, "%d", ((const int16_t *)elements)[at]);
        break;
    }
}

void array_write(struct array_writer *writer, const void *elements, size_t count) {
    enum format format = writer->format;
    if (format == FORMAT_RAW || (format == FORMAT_NPY && writer->dtype != SEEDD_BF16)) {
        (void)fwrite(elements, dtype_bytes(writer->dtype), count, writer->file);
        return;
    }
    uint64_t line = writer->ndim > 1 ? writer->shape[writer->ndim - 1] : 1;
    for (size_t at = 0; at < count; at++, writer->written++) {
        if (format == FORMAT_NPY) {
            float wide = widen_bf16(((const uint16_t *)elements)[at]);
            (void)fwrite(&wide, sizeof wide, 1, writer->file);
            continue;
        }
        if (format == FORMAT_JSON && writer->written > 0)
            (void)fputs(", ", writer->file);
        print_element(writer, elements, at);
        if (format == FORMAT_TEXT)
            (void)fputc((writer->written + 1) % line ? ' ' : '\n', writer->file);
    }
}
