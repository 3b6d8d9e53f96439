/* The public draws. Each only says what to draw. */
#include <seedd/draw.h>

#include "client/draw/run.h"

static seedd_status fill(seedd_generator *generator, const seedd_tensor *out,
                         const seedd_draw_options *options, struct distribution distribution) {
    struct draw_request request;
    TRY(request_create(&request, distribution, nullptr, out, options));
    return draw_run(generator, &request);
}

seedd_status seedd_generator_bits(seedd_generator *generator, const seedd_tensor *out,
                                  const seedd_draw_options *options) {
    return fill(generator, out, options, (struct distribution){.kind = KIND_BITS});
}

seedd_status seedd_generator_uniform(seedd_generator *generator, const seedd_tensor *out,
                                     double low, double high, const seedd_draw_options *options) {
    return fill(generator, out, options,
                (struct distribution){.kind = KIND_UNIFORM, .low = low, .high = high});
}

seedd_status seedd_generator_normal(seedd_generator *generator, const seedd_tensor *out,
                                    double mean, double std, const seedd_draw_options *options) {
    return seedd_generator_normal_complex(generator, out, mean, 0, std, options);
}

seedd_status seedd_generator_normal_complex(seedd_generator *generator, const seedd_tensor *out,
                                            double mean_real, double mean_imaginary, double std,
                                            const seedd_draw_options *options) {
    struct distribution normal = {
        .kind = KIND_NORMAL, .mean = mean_real, .mean_imaginary = mean_imaginary, .std = std};
    return fill(generator, out, options, normal);
}

seedd_status seedd_generator_trunc_normal(seedd_generator *generator, const seedd_tensor *out,
                                          double mean, double std, double low, double high,
                                          const seedd_draw_options *options) {
    struct distribution truncated = {
        .kind = KIND_TRUNC_NORMAL, .mean = mean, .std = std, .low = low, .high = high};
    return fill(generator, out, options, truncated);
}

seedd_status seedd_generator_exponential(seedd_generator *generator, const seedd_tensor *out,
                                         double rate, const seedd_draw_options *options) {
    return fill(generator, out, options,
                (struct distribution){.kind = KIND_EXPONENTIAL, .rate = rate});
}

seedd_status seedd_generator_bernoulli(seedd_generator *generator, const seedd_tensor *out,
                                       double p, const seedd_draw_options *options) {
    return fill(generator, out, options, (struct distribution){.kind = KIND_BERNOULLI, .p = p});
}

seedd_status seedd_generator_randint(seedd_generator *generator, const seedd_tensor *out,
                                     int64_t low, int64_t high, const seedd_draw_options *options) {
    struct distribution range = {.kind = KIND_RANDINT, .integer_low = low, .integer_high = high};
    return fill(generator, out, options, range);
}

static seedd_status drop(seedd_generator *generator, const seedd_tensor *in,
                         const seedd_tensor *out, double p, const uint64_t *offset,
                         const seedd_draw_options *options) {
    struct draw_request request;
    TRY(request_create(&request, (struct distribution){.kind = KIND_DROPOUT, .p = p}, in, out,
                       options));
    if (offset)
        request.options.offset = offset;
    return draw_run(generator, &request);
}

seedd_status seedd_generator_dropout(seedd_generator *generator, const seedd_tensor *in,
                                     const seedd_tensor *out, double p,
                                     const seedd_draw_options *options) {
    return drop(generator, in, out, p, nullptr, options);
}

seedd_status seedd_generator_dropout_backward(seedd_generator *generator, const seedd_tensor *in,
                                              const seedd_tensor *out, double p, uint64_t offset,
                                              const seedd_draw_options *options) {
    return drop(generator, in, out, p, &offset, options);
}

seedd_status seedd_generator_stochastic_round(seedd_generator *generator, const seedd_tensor *in,
                                              const seedd_tensor *out,
                                              const seedd_draw_options *options) {
    struct draw_request request;
    TRY(request_create(&request, (struct distribution){.kind = KIND_ROUND}, in, out, options));
    return draw_run(generator, &request);
}
