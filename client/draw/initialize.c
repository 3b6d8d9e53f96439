/* Xavier and Kaiming initialisers: a uniform or normal draw whose spread comes from the fans. */
#include <math.h>

#include "client/draw/run.h"
#include "kernels/float_modes.h"

/* `shape` is [out, in, ...]. */
static __attribute__((noinline)) struct distribution
spread_by_fan(seedd_initializer initializer, double gain, const int64_t *shape, int ndim) {
    double field = 1;
    for (int axis = 2; axis < ndim; axis++)
        field *= (double)shape[axis];
    double fan_out = (double)shape[0] * field;
    double fan_in = (double)shape[1] * field;
    double fan = initializer <= SEEDD_XAVIER_NORMAL    ? (fan_in + fan_out) / 2
                 : initializer <= SEEDD_KAIMING_NORMAL ? fan_in
                                                       : fan_out;
    fan = fan > 0 ? fan : 1; /* an empty tensor */
    if (initializer % 2 == SEEDD_XAVIER_NORMAL)
        return (struct distribution){.kind = KIND_NORMAL, .std = gain / sqrt(fan)};
    double bound = gain * sqrt(3 / fan);
    return (struct distribution){.kind = KIND_UNIFORM, .low = 0 - bound, .high = bound};
}

seedd_status seedd_generator_initialize(seedd_generator *generator, const seedd_tensor *out,
                                        seedd_initializer initializer, double gain,
                                        const seedd_draw_options *options) {
    if ((unsigned)initializer > SEEDD_KAIMING_NORMAL_FAN_OUT)
        return FAIL(SEEDD_ERROR_ARGUMENT, "there is no initializer %d", initializer);
    if (!(gain >= 0 && isfinite(gain)))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the gain must be finite and not negative, not %g", gain);
    seedd_engine engine;
    TRY(seedd_generator_get_engine(generator, &engine));
    /* PyTorch rounds its bounds in other steps, so they can differ in the last bit. */
    if (engine == SEEDD_ENGINE_TORCH_CPU)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "the torch-cpu engine cannot reproduce an initializer: "
                    "draw a uniform with PyTorch's bounds");
    struct draw_request request;
    TRY(request_create(&request, (struct distribution){.kind = KIND_UNIFORM}, nullptr, out,
                       options));
    int first = request.options.rows ? 1 : 0;
    if (out->ndim - first < 2)
        return FAIL(SEEDD_ERROR_ARGUMENT, "fans need a weight of at least 2 axes, not %d",
                    out->ndim - first);
    unsigned modes = float_modes_enter();
    request.distribution =
        spread_by_fan(initializer, gain, request_global_shape(&request) + first, out->ndim - first);
    float_modes_leave(modes);
    return draw_run(generator, &request);
}
