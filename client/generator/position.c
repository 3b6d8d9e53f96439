/* Takes and moves offsets. */
#include <inttypes.h>
#include <stdio.h>

#include "client/generator/objects.h"
#include "proto/error.h"

#define LAST_STEP (UINT64_MAX / SEEDD_OFFSETS_PER_STEP)

static seedd_status resolve_philox(seedd_generator **generator) {
    TRY(generator_resolve(generator));
    if ((*generator)->torch)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "the torch-cpu engine is sequential and has no offsets: save and restore its "
                    "state instead");
    return SEEDD_OK;
}

static seedd_status check_owner(const seedd_generator *generator) {
    if (generator->owner && generator->owner != fork_generation)
        return FAIL(SEEDD_ERROR_FORKED,
                    "\"%s\" was inherited through fork, and its offsets are the parent's: draw at "
                    "an explicit offset, or from a clone",
                    generator->name);
    return SEEDD_OK;
}

/* NULL unless this process shows the generator on a page. Call it under the generator's mutex. */
static struct recorder *recorder_of(const seedd_generator *generator) {
    bool shown =
        generator->shared && generator->owner == fork_generation && generator->table->recorder.page;
    return shown ? &generator->table->recorder : nullptr;
}

static void show_offset(const seedd_generator *generator, struct recorder *recorder) {
    recorder->page->streams[generator->point.stream].offset = generator->position.offset;
}

__attribute__((cold)) static seedd_status fail_exhausted(const seedd_generator *generator) {
    const struct position *position = &generator->position;
    if (position->bound == BOUND_LEASE)
        return FAIL(
            SEEDD_ERROR_EXHAUSTED,
            "the lease \"%s\" has %" PRIu64 " of its %" PRIu64 " offsets left: take another",
            generator->name, position->end - position->offset, position->end - position->first);
    if (position->end == 0)
        return FAIL(SEEDD_ERROR_STATE,
                    "this rank replaced one whose offsets are unknown, so \"%s\" could repeat "
                    "them: seek, set an offset, or load the job's state",
                    generator->name);
    if (position->end == UINT64_MAX)
        return FAIL(SEEDD_ERROR_EXHAUSTED, "the offset of \"%s\" would overflow 64 bits",
                    generator->name);
    return FAIL(SEEDD_ERROR_EXHAUSTED,
                "\"%s\" would run past the %" PRIu64 " offsets of step %" PRIu64
                " into the next: seek at every step",
                generator->name, SEEDD_OFFSETS_PER_STEP, position->first / SEEDD_OFFSETS_PER_STEP);
}

static inline seedd_status take_offsets(seedd_generator *generator, uint64_t count,
                                        uint64_t *first) {
    struct position *position = &generator->position;
    TRY(check_owner(generator));
    if (count > position->end - position->offset)
        return fail_exhausted(generator);
    *first = position->offset;
    position->offset += count;
    return SEEDD_OK;
}

__attribute__((cold)) static seedd_status fail_outside_lease(const seedd_generator *generator) {
    return FAIL(SEEDD_ERROR_EXHAUSTED,
                "the lease \"%s\" holds only the offsets from %" PRIu64 " to before %" PRIu64,
                generator->name, generator->position.first, generator->position.end);
}

__attribute__((cold)) static seedd_status fail_device(const seedd_generator *generator,
                                                      seedd_device other) {
    char names[2][24] = {"the host", "the host"};
    const seedd_device devices[2] = {generator->device, other};
    for (int at = 0; at < 2; at++) {
        if (devices[at].type == SEEDD_CUDA)
            (void)snprintf(names[at], sizeof names[at], "cuda:%d", devices[at].index);
    }
    return FAIL(SEEDD_ERROR_ARGUMENT, "the generator is pinned to %s, but the tensor is on %s",
                names[0], names[1]);
}

static inline seedd_status check_device(const seedd_generator *generator, seedd_device device) {
    if (generator->pinned &&
        (device.type != generator->device.type ||
         (device.type != SEEDD_HOST && device.index != generator->device.index)))
        return fail_device(generator, device);
    return SEEDD_OK;
}

seedd_status position_check_device(seedd_generator *generator, seedd_device device) {
    quick_lock(generator->mutex);
    seedd_status status = check_device(generator, device);
    quick_unlock(generator->mutex);
    return status;
}

static inline seedd_status take_locked(seedd_generator *generator,
                                       const struct draw_request *request, seedd_address *address) {
    const struct position *position = &generator->position;
    const seedd_draw_options *options = &request->options;
    TRY(check_device(generator, request->out->device));

    uint64_t offset = options->offset ? *options->offset : 0;
    if (!options->offset && !options->device_address)
        TRY(take_offsets(generator, 1, &offset));
    else if (position->bound == BOUND_LEASE &&
             (options->device_address || offset < position->first || offset >= position->end))
        return fail_outside_lease(generator);
    *address = (seedd_address){{position->key.low, position->key.high}, offset};

    struct recorder *recorder = recorder_of(generator);
    if (recorder) {
        show_offset(generator, recorder);
        recorder_draw(recorder, &generator->point, request, offset);
    }
    return SEEDD_OK;
}

seedd_status generator_take(seedd_generator *generator, const struct draw_request *request,
                            seedd_address *address) {
    quick_lock(generator->mutex);
    seedd_status status = take_locked(generator, request, address);
    quick_unlock(generator->mutex);
    return status;
}

seedd_status seedd_generator_advance(seedd_generator *generator, uint64_t count, uint64_t *first) {
    TRY(generator_check_result(first, "first"));
    TRY(resolve_philox(&generator));
    quick_lock(generator->mutex);
    seedd_status status = take_offsets(generator, count, first);
    struct recorder *recorder = recorder_of(generator);
    if (status == SEEDD_OK && recorder && count > 0) {
        show_offset(generator, recorder);
        recorder_advance(recorder, &generator->point, *first, count);
    }
    quick_unlock(generator->mutex);
    return status;
}

struct position position_of(seedd_generator *generator) {
    quick_lock(generator->mutex);
    struct position position = generator->position;
    quick_unlock(generator->mutex);
    return position;
}

seedd_status seedd_generator_get_address(seedd_generator *generator, seedd_address *address) {
    TRY(generator_check_result(address, "address"));
    TRY(resolve_philox(&generator));
    struct position position = position_of(generator);
    *address = (seedd_address){{position.key.low, position.key.high}, position.offset};
    return SEEDD_OK;
}

seedd_status seedd_generator_get_offset(seedd_generator *generator, uint64_t *offset) {
    TRY(generator_check_result(offset, "offset"));
    TRY(resolve_philox(&generator));
    *offset = position_of(generator).offset;
    return SEEDD_OK;
}

seedd_status position_begin_change(seedd_generator *generator) {
    TRY(check_owner(generator));
    fork_block();
    quick_lock(generator->mutex);
    return SEEDD_OK;
}

void position_end_change(seedd_generator *generator) {
    struct recorder *recorder = recorder_of(generator);
    if (recorder) {
        show_offset(generator, recorder);
        if (generator->position.bound == BOUND_STEP)
            recorder->page->header.step = generator->position.first / SEEDD_OFFSETS_PER_STEP;
    }
    quick_unlock(generator->mutex);
    fork_allow();
}

void position_enter_step(struct position *position, uint64_t step) {
    position->bound = BOUND_STEP;
    position->offset = position->first = step * SEEDD_OFFSETS_PER_STEP;
    position->end = step < LAST_STEP ? position->first + SEEDD_OFFSETS_PER_STEP : UINT64_MAX;
}

void position_hold(struct position *position) {
    position->bound = BOUND_STEP;
    position->offset = position->first = position->end = 0;
}

seedd_status seedd_generator_set_offset(seedd_generator *generator, uint64_t offset) {
    TRY(resolve_philox(&generator));
    TRY(position_begin_change(generator));
    struct position *position = &generator->position;
    if (position->bound == BOUND_STEP)
        position_enter_step(position, offset / SEEDD_OFFSETS_PER_STEP);
    seedd_status status = SEEDD_OK;
    if (offset < position->first || offset > position->end)
        status = fail_outside_lease(generator);
    else
        position->offset = offset;
    position_end_change(generator);
    return status;
}

seedd_status seedd_generator_seek(seedd_generator *generator, uint64_t step) {
    TRY(resolve_philox(&generator));
    if (step > LAST_STEP)
        return FAIL(SEEDD_ERROR_ARGUMENT, "step %" PRIu64 " is past the last, %" PRIu64, step,
                    LAST_STEP);
    TRY(position_begin_change(generator));
    bool lease = generator->position.bound == BOUND_LEASE;
    if (!lease)
        position_enter_step(&generator->position, step);
    position_end_change(generator);
    if (lease)
        return FAIL(SEEDD_ERROR_UNSUPPORTED, "the lease \"%s\" has no steps", generator->name);
    if (generator->shared)
        stream_table_report_seek(generator->table);
    return SEEDD_OK;
}
