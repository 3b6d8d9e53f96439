/* The random kernels. Each call takes one offset, whatever its size. */
#ifndef SEEDD_DRAW_H
#define SEEDD_DRAW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/generator.h>
#include <seedd/status.h>
#include <seedd/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names the samples of a batch, so that a sample gets the same values on any rank, in any
 * micro-batch and under any padding. */
typedef struct seedd_rows {
    int64_t count;       /* of samples; in a dense batch, the length of the tensor's first axis */
    const uint64_t *ids; /* one for each sample; NULL: first, first + 1, ... */
    uint64_t first;
    bool ids_on_device; /* `ids` is in the memory of the tensor's GPU */
    /* For a ragged batch, in host memory: how many entries of the first axis each sample has. A
     * packed [total, ...] gets the values of the padded [count, longest, ...]. */
    const int64_t *lengths;
} seedd_rows;

typedef struct seedd_draw_options {
    size_t size; /* sizeof(seedd_draw_options) */

    /* For a shard, ndim numbers each: the whole tensor's shape, and where this piece starts. With
     * dense rows the ids place the first axis, so its origin has no effect. */
    const int64_t *global_shape;
    const int64_t *origin;

    const seedd_rows *rows;
    const uint64_t *offset; /* draw at this offset and advance nothing */
    uint64_t *offset_used;  /* if set, receives the draw's offset */

    void *cuda_stream; /* the cudaStream_t for a device tensor; the call does not wait for it */

    /* In device memory, and read when the kernel runs, so that each replay of a CUDA graph can draw
     * anew. `offset`, if set, is added to its offset. The generator does not advance. */
    const seedd_address *device_address;
} seedd_draw_options;

/* Raw bits, in any integer dtype. */
seedd_status seedd_generator_bits(seedd_generator *generator, const seedd_tensor *out,
                                  const seedd_draw_options *options);

/* In [low, high). */
seedd_status seedd_generator_uniform(seedd_generator *generator, const seedd_tensor *out,
                                     double low, double high, const seedd_draw_options *options);

/* With a complex dtype the mean is real, and each part has variance std^2 / 2. */
seedd_status seedd_generator_normal(seedd_generator *generator, const seedd_tensor *out,
                                    double mean, double std, const seedd_draw_options *options);

/* The same with a complex mean. */
seedd_status seedd_generator_normal_complex(seedd_generator *generator, const seedd_tensor *out,
                                            double mean_real, double mean_imaginary, double std,
                                            const seedd_draw_options *options);

/* In [low, high], which are values, not multiples of std, and may be infinite. */
seedd_status seedd_generator_trunc_normal(seedd_generator *generator, const seedd_tensor *out,
                                          double mean, double std, double low, double high,
                                          const seedd_draw_options *options);

/* Positive, with mean 1 / rate. */
seedd_status seedd_generator_exponential(seedd_generator *generator, const seedd_tensor *out,
                                         double rate, const seedd_draw_options *options);

/* 1 with probability p, else 0, in any dtype that is not complex. */
seedd_status seedd_generator_bernoulli(seedd_generator *generator, const seedd_tensor *out,
                                       double p, const seedd_draw_options *options);

/* In [low, high), in i32 or i64. */
seedd_status seedd_generator_randint(seedd_generator *generator, const seedd_tensor *out,
                                     int64_t low, int64_t high, const seedd_draw_options *options);

/* Zeroes each element with probability p and scales the rest by 1 / (1 - p). `in` may be `out`. */
seedd_status seedd_generator_dropout(seedd_generator *generator, const seedd_tensor *in,
                                     const seedd_tensor *out, double p,
                                     const seedd_draw_options *options);

/* Applies the mask that the forward pass drew at `offset` to a gradient. */
seedd_status seedd_generator_dropout_backward(seedd_generator *generator, const seedd_tensor *in,
                                              const seedd_tensor *out, double p, uint64_t offset,
                                              const seedd_draw_options *options);

/* Rounds f32 to one of its two bf16 neighbours, so that the expected result is the input. */
seedd_status seedd_generator_stochastic_round(seedd_generator *generator, const seedd_tensor *in,
                                              const seedd_tensor *out,
                                              const seedd_draw_options *options);

/* A permutation of [0, n) in i32 or i64, where n is the global length of a vector. With rows, `out`
 * is a matrix and each sample gets its own permutation. */
seedd_status seedd_generator_randperm(seedd_generator *generator, const seedd_tensor *out,
                                      const seedd_draw_options *options);

/* The entries of that permutation from position `first` on, for n up to 2^63. */
seedd_status seedd_generator_permutation(seedd_generator *generator, const seedd_tensor *out,
                                         uint64_t n, uint64_t first,
                                         const seedd_draw_options *options);

typedef enum seedd_initializer {
    SEEDD_XAVIER_UNIFORM = 0,
    SEEDD_XAVIER_NORMAL = 1,
    SEEDD_KAIMING_UNIFORM = 2, /* by fan-in */
    SEEDD_KAIMING_NORMAL = 3,
    SEEDD_KAIMING_UNIFORM_FAN_OUT = 4,
    SEEDD_KAIMING_NORMAL_FAN_OUT = 5
} seedd_initializer;

/* Fans come from the global shape, [out, in, ...]; with rows, from a sample's. The gain for ReLU is
 * sqrt(2). */
seedd_status seedd_generator_initialize(seedd_generator *generator, const seedd_tensor *out,
                                        seedd_initializer initializer, double gain,
                                        const seedd_draw_options *options);

#ifdef __cplusplus
}
#endif

#endif
