/* A permutation is a draw whose index is the position. */
#include <inttypes.h>

#include "client/draw/run.h"

static seedd_status create(struct draw_request *request, const seedd_tensor *out,
                           const seedd_draw_options *options) {
    TRY(request_create(request, (struct distribution){.kind = KIND_PERMUTATION}, nullptr, out,
                       options));
    const seedd_rows *rows = request->options.rows;
    if (rows && rows->lengths)
        return FAIL(SEEDD_ERROR_UNSUPPORTED, "a permutation cannot fill a ragged batch");
    if (out->ndim != (rows ? 2 : 1))
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "a permutation fills a vector, or a matrix with rows, but out has %d axes",
                    out->ndim);
    request->distribution.n = (uint64_t)request_global_shape(request)[out->ndim - 1];
    return SEEDD_OK;
}

seedd_status seedd_generator_randperm(seedd_generator *generator, const seedd_tensor *out,
                                      const seedd_draw_options *options) {
    struct draw_request request;
    TRY(create(&request, out, options));
    return draw_run(generator, &request);
}

seedd_status seedd_generator_permutation(seedd_generator *generator, const seedd_tensor *out,
                                         uint64_t n, uint64_t first,
                                         const seedd_draw_options *options) {
    struct draw_request request;
    TRY(create(&request, out, options));
    uint64_t count = request.distribution.n;
    if (count > n || first > n - count)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "%" PRIu64 " entries from position %" PRIu64
                    " lie outside a permutation of %" PRIu64,
                    count, first, n);
    request.distribution.n = n;
    request.distribution.first = first;
    return draw_run(generator, &request);
}
