#include "client/cli/draw_kinds.h"

#define REAL(name) (piece->parameters[PARAMETER_##name].real)

static seedd_status bits(const struct piece *piece) {
    return seedd_generator_bits(piece->generator, &piece->out, &piece->options);
}

static seedd_status uniform(const struct piece *piece) {
    return seedd_generator_uniform(piece->generator, &piece->out, REAL(LOW), REAL(HIGH),
                                   &piece->options);
}

static seedd_status normal(const struct piece *piece) {
    return seedd_generator_normal_complex(piece->generator, &piece->out, REAL(MEAN),
                                          REAL(MEAN_IMAGINARY), REAL(STD), &piece->options);
}

static seedd_status trunc_normal(const struct piece *piece) {
    return seedd_generator_trunc_normal(piece->generator, &piece->out, REAL(MEAN), REAL(STD),
                                        REAL(LOW), REAL(HIGH), &piece->options);
}

static seedd_status exponential(const struct piece *piece) {
    return seedd_generator_exponential(piece->generator, &piece->out, REAL(RATE), &piece->options);
}

static seedd_status bernoulli(const struct piece *piece) {
    return seedd_generator_bernoulli(piece->generator, &piece->out, REAL(P), &piece->options);
}

static seedd_status randint(const struct piece *piece) {
    return seedd_generator_randint(piece->generator, &piece->out,
                                   piece->parameters[PARAMETER_LOW].whole,
                                   piece->parameters[PARAMETER_HIGH].whole, &piece->options);
}

static seedd_status dropout(const struct piece *piece) {
    /* A sure Bernoulli draw gives ones in any dtype. It has a generator of its own, since it would
     * move a sequential one. */
    seedd_generator *ones = nullptr;
    seedd_status status = seedd_generator_create(0, nullptr, &ones);
    if (status == SEEDD_OK)
        status = seedd_generator_bernoulli(ones, &piece->out, 1, nullptr);
    seedd_generator_close(ones);
    if (status != SEEDD_OK)
        return status;
    return seedd_generator_dropout(piece->generator, &piece->out, &piece->out, REAL(P),
                                   &piece->options);
}

static seedd_status stochastic_round(const struct piece *piece) {
    seedd_tensor in = piece->out;
    in.dtype = SEEDD_F32;
    in.data = piece->input;
    for (size_t at = 0; at < piece->elements; at++)
        piece->input[at] = (float)REAL(VALUE);
    return seedd_generator_stochastic_round(piece->generator, &in, &piece->out, &piece->options);
}

static seedd_status permutation(const struct piece *piece) {
    seedd_draw_options options = piece->options;
    options.global_shape = options.origin = nullptr;
    return seedd_generator_permutation(piece->generator, &piece->out, piece->length, piece->first,
                                       &options);
}

static seedd_status initialize(const struct piece *piece) {
    return seedd_generator_initialize(piece->generator, &piece->out, piece->kind->initializer,
                                      REAL(GAIN), &piece->options);
}

#define INITIALIZER(text, which, gain)                                                             \
    {text, initialize, .defaults = {[PARAMETER_GAIN] = (gain)}, .initializer = (which)}
#define RELU_GAIN "1.4142135623730951"

const struct kind draw_kinds[] = {
    {"bits", bits, .dtype = SEEDD_I32},
    {"uniform", uniform, .defaults = {[PARAMETER_LOW] = "0", [PARAMETER_HIGH] = "1"}},
    {"normal", normal,
     .defaults = {[PARAMETER_MEAN] = "0", [PARAMETER_MEAN_IMAGINARY] = "0", [PARAMETER_STD] = "1"}},
    {"trunc_normal", trunc_normal,
     .defaults = {[PARAMETER_LOW] = "-2",
                  [PARAMETER_HIGH] = "2",
                  [PARAMETER_MEAN] = "0",
                  [PARAMETER_STD] = "1"}},
    {"exponential", exponential, .defaults = {[PARAMETER_RATE] = "1"}},
    {"bernoulli", bernoulli, SEEDD_U8, .defaults = {[PARAMETER_P] = "0.5"}},
    {"randint", randint, SEEDD_I64, .defaults = {[PARAMETER_LOW] = "0", [PARAMETER_HIGH] = ""},
     .whole_parameters = true},
    {"dropout", dropout, .defaults = {[PARAMETER_P] = "0.5"}},
    {"round", stochastic_round, SEEDD_BF16, .defaults = {[PARAMETER_VALUE] = ""}},
    {"randperm", permutation, SEEDD_I64, .permutes = true},
    {"permutation", permutation, SEEDD_I64, .permutes = true},
    INITIALIZER("xavier_uniform", SEEDD_XAVIER_UNIFORM, "1"),
    INITIALIZER("xavier_normal", SEEDD_XAVIER_NORMAL, "1"),
    INITIALIZER("kaiming_uniform", SEEDD_KAIMING_UNIFORM, RELU_GAIN),
    INITIALIZER("kaiming_normal", SEEDD_KAIMING_NORMAL, RELU_GAIN),
    INITIALIZER("kaiming_uniform_fan_out", SEEDD_KAIMING_UNIFORM_FAN_OUT, RELU_GAIN),
    INITIALIZER("kaiming_normal_fan_out", SEEDD_KAIMING_NORMAL_FAN_OUT, RELU_GAIN),
    {},
};
