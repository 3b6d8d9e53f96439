#include "client/draw/run.h"

#include <stdlib.h>

#include "client/device/draw.h"
#include "client/draw/plan.h"
#include "client/generator/generator.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/walk.h"
#include "kernels/float_modes.h"

/* Enough work to repay starting a thread. */
static const int64_t elements_per_thread = 1 << 19;

static seedd_status check_host(const struct draw_plan *plan, int *threads) {
    if (isa_selected() == ISA_COUNT)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "SEEDD_ISA names no instruction set that this processor runs: unset it, or "
                    "choose from scalar, avx2, avx512 and neon");
    int64_t useful = plan->elements / elements_per_thread;
    int limit = useful > 1 ? parallel_thread_limit() : 1;
    if (limit == 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "SEEDD_THREADS must be a positive whole number");
    *threads = useful > 1 && useful < limit ? (int)useful : limit;
    return SEEDD_OK;
}

static void draw_part(void *plan, int part, int parts) {
    walk_part(plan, isa_selected(), part, parts);
}

static __attribute__((noinline)) seedd_status run(seedd_generator *generator,
                                                  const struct draw_request *request) {
    struct draw_plan plan;
    TRY(plan_create(request, &plan));
    TRY(device_check_memory(request));
    if (generator_engine(generator) == SEEDD_ENGINE_TORCH_CPU)
        return generator_draw_torch(generator, request);

    bool on_host = request->out->device.type == SEEDD_HOST;
    int threads = 1;
    TRY(on_host ? check_host(&plan, &threads) : device_check_draw(request));
    seedd_address address;
    TRY(generator_take(generator, request, &address));
    plan.key = (struct stream_key){address.key[0], address.key[1]};
    plan.offset = address.offset;
    if (request->options.offset_used)
        *request->options.offset_used = address.offset;

    if (plan.elements == 0)
        return SEEDD_OK;
    if (!on_host)
        return device_draw(&plan, request);
    parallel_run(draw_part, &plan, threads);
    return SEEDD_OK;
}

seedd_status draw_run(seedd_generator *generator, const struct draw_request *request) {
    TRY(generator_resolve(&generator));
    unsigned modes = float_modes_enter();
    seedd_status status = run(generator, request);
    float_modes_leave(modes);
    return status;
}
