#include "draws.h"

#include "array.h"
#include "draw_call.h"

static seedd_status run_bits_(const struct draw *draw) {
    return seedd_generator_bits(draw->generator, draw->out, draw->options);
}

static seedd_status run_uniform_(const struct draw *draw) {
    return seedd_generator_uniform(draw->generator, draw->out, draw->numbers[1].real,
                                   draw->numbers[2].real, draw->options);
}

static seedd_status run_normal_(const struct draw *draw) {
    union number mean = draw->numbers[1];
    double std = draw->numbers[2].real;
    if (mean.imaginary == 0)
        return seedd_generator_normal(draw->generator, draw->out, mean.real, std, draw->options);
    return seedd_generator_normal_complex(draw->generator, draw->out, mean.real, mean.imaginary,
                                          std, draw->options);
}

static seedd_status run_trunc_normal_(const struct draw *draw) {
    return seedd_generator_trunc_normal(draw->generator, draw->out, draw->numbers[1].real,
                                        draw->numbers[2].real, draw->numbers[3].real,
                                        draw->numbers[4].real, draw->options);
}

static seedd_status run_exponential_(const struct draw *draw) {
    return seedd_generator_exponential(draw->generator, draw->out, draw->numbers[1].real,
                                       draw->options);
}

static seedd_status run_bernoulli_(const struct draw *draw) {
    return seedd_generator_bernoulli(draw->generator, draw->out, draw->numbers[1].real,
                                     draw->options);
}

static seedd_status run_randint_(const struct draw *draw) {
    return seedd_generator_randint(draw->generator, draw->out, draw->numbers[1].integer,
                                   draw->numbers[2].integer, draw->options);
}

static seedd_status run_randperm_(const struct draw *draw) {
    return seedd_generator_randperm(draw->generator, draw->out, draw->options);
}

static seedd_status run_permutation_(const struct draw *draw) {
    return seedd_generator_permutation(draw->generator, draw->out, draw->numbers[1].natural,
                                       draw->numbers[2].natural, draw->options);
}

static seedd_status run_dropout(const struct draw *draw) {
    return seedd_generator_dropout(draw->generator, draw->in, draw->out, draw->numbers[1].real,
                                   draw->options);
}

static seedd_status run_dropout_backward(const struct draw *draw) {
    seedd_draw_options options = *draw->options;
    options.offset = nullptr;
    return seedd_generator_dropout_backward(draw->generator, draw->in, draw->out,
                                            draw->numbers[1].real, *draw->options->offset,
                                            &options);
}

static seedd_status run_stochastic_round(const struct draw *draw) {
    return seedd_generator_stochastic_round(draw->generator, draw->in, draw->out, draw->options);
}

static seedd_status run__initialize(const struct draw *draw) {
    return seedd_generator_initialize(draw->generator, draw->out,
                                      (seedd_initializer)draw->numbers[1].integer,
                                      draw->numbers[2].real, draw->options);
}

/* Defines call_METHOD, from run_METHOD and the remaining fields of its draw_method. */
#define DRAW(method, ...)                                                                          \
    static PyObject *call_##method(PyObject *self, PyObject *const *arguments,                     \
                                   Py_ssize_t positional, PyObject *keywords) {                    \
        static const struct draw_method description = {#method, run_##method, __VA_ARGS__};        \
        return draw_call(&description, self, arguments, positional, keywords);                     \
    }

DRAW(bits_, .other_elements = ELEMENT_OTHER_SIGN, .required = 1, .parameters = {{"x", OUTPUT}})
DRAW(uniform_, .required = 1, .parameters = {{"x", OUTPUT}, {"low", REAL, 0}, {"high", REAL, 1}})
DRAW(normal_, .required = 1, .parameters = {{"x", OUTPUT}, {"mean", COMPLEX, 0}, {"std", REAL, 1}})
DRAW(trunc_normal_, .required = 1,
     .parameters = {
         {"x", OUTPUT}, {"mean", REAL, 0}, {"std", REAL, 1}, {"a", REAL, -2}, {"b", REAL, 2}})
DRAW(exponential_, .required = 1, .parameters = {{"x", OUTPUT}, {"rate", REAL, 1}})
DRAW(bernoulli_, .other_elements = ELEMENT_OTHER_SIGN | ELEMENT_BOOL, .required = 1,
     .parameters = {{"x", OUTPUT}, {"p", REAL, 0.5}})
DRAW(randint_, .required = 3, .parameters = {{"x", OUTPUT}, {"low", SIGNED}, {"high", SIGNED}})
DRAW(randperm_, .required = 1, .parameters = {{"x", OUTPUT}})
DRAW(permutation_, .required = 2,
     .parameters = {{"x", OUTPUT}, {"n", UNSIGNED}, {"first", UNSIGNED, 0}})
DRAW(dropout, .required = 3, .parameters = {{"x", INPUT}, {"p", REAL}, {"out", OUTPUT}})
DRAW(dropout_backward, .needs_offset = true, .required = 3,
     .parameters = {{"grad", INPUT}, {"p", REAL}, {"out", OUTPUT}})
DRAW(stochastic_round, .required = 2, .parameters = {{"x", INPUT}, {"out", OUTPUT}})
DRAW(_initialize, .required = 3,
     .parameters = {{"x", OUTPUT}, {"initializer", SIGNED}, {"gain", REAL}})

/* clang-format off */
#define METHOD(method, parameters, text)                                                           \
    {#method, (PyCFunction)(void (*)(void))call_##method, METH_FASTCALL | METH_KEYWORDS,           \
     #method "($self, /, " parameters ", **options)\n--\n\n" text}
/* clang-format on */

PyMethodDef draw_methods[] = {
    METHOD(bits_, "x", "Raw bits, in any integer dtype."),
    METHOD(uniform_, "x, low=0.0, high=1.0", "Uniform in [low, high)."),
    METHOD(normal_, "x, mean=0.0, std=1.0",
           "Normal. In a complex array each part has variance std**2 / 2."),
    METHOD(trunc_normal_, "x, mean=0.0, std=1.0, a=-2.0, b=2.0",
           "Normal within [a, b], which are values, not multiples of std."),
    METHOD(exponential_, "x, rate=1.0", "Positive, with mean 1 / rate."),
    METHOD(bernoulli_, "x, p=0.5", "1 with probability p, else 0."),
    METHOD(randint_, "x, low, high", "Integers in [low, high), in int32 or int64."),
    METHOD(randperm_, "x", "A permutation of range(len(x)); with rows, one for each sample."),
    METHOD(permutation_, "x, n, first=0",
           "The entries of a permutation of range(n), from position `first` on."),
    METHOD(dropout, "x, p, out",
           "Zeroes each element with probability p and scales the rest. `out` may be `x`."),
    METHOD(dropout_backward, "grad, p, out, *, offset",
           "Applies to a gradient the mask that dropout drew at `offset`."),
    METHOD(stochastic_round, "x, out", "Rounds float32 to bfloat16 without bias."),
    METHOD(_initialize, "x, initializer, gain", "Runs one of the library's initialisers."),
    {},
};
