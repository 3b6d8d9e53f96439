#include "kernels/cpu/batch.h"

#include <stdatomic.h>

#include "kernels/address.h"
#include "kernels/transforms/ties.h"

/* An output this large would only push other data out of the cache, and reading each line before
 * overwriting it would double the traffic. */
static const int64_t streaming_bytes = INT64_C(32) << 20;

static bool steps_are_unit(const struct batch *batch) {
    return batch->step.out == batch->plan->out_bytes && batch->step.in == batch->plan->in_bytes;
}

static void empty(struct batch *batch) {
    batch->pieces = batch->blocks = batch->elements = 0;
    batch->packed = steps_are_unit(batch);
}

void batch_start(struct batch *batch, const struct draw_plan *plan, enum isa isa) {
    const struct recipe *recipe = &plan->recipe;
    batch->plan = plan;
    batch->backend = backend_for(isa);
    batch->transform = backend_transform(batch->backend, recipe);
    batch->key = draw_key_derive(plan->key, plan->offset, plan->kind, plan->rows.present, false);
    batch->shift = recipe->block_shift;
    batch->step = plan->box.axes[plan->box.rank - 1].step;
    batch->streaming = plan->elements * plan->out_bytes >= streaming_bytes && plan->in != plan->out;
    empty(batch);
}

static uint64_t index_of_slot(const struct batch *batch, size_t piece, size_t slot) {
    size_t first_slot = batch->piece[piece].slot >> batch->shift << batch->shift;
    return (batch->runs[piece].first << batch->shift) + (slot - first_slot);
}

static void settle_ties(struct batch *batch, size_t word_bytes) {
    const struct draw_plan *plan = batch->plan;
    size_t slots = batch->blocks << batch->shift;
    size_t slot = batch->backend->find_tie(&plan->recipe, batch->random, 0, slots);
    if (slot == slots)
        return;
    struct draw_key key =
        draw_key_derive(plan->key, plan->offset, plan->kind, plan->rows.present, true);
    for (size_t piece = 0; slot < slots;
         slot = batch->backend->find_tie(&plan->recipe, batch->random, slot + 1, slots)) {
        /* A slot that no element wants is settled at a wrong address, harmlessly. */
        while (piece + 1 < batch->pieces && batch->piece[piece + 1].slot <= slot)
            piece++;
        uint64_t further = tie_bits(key, index_of_slot(batch, piece, slot), batch->runs[piece].row);
        uint32_t tied = (uint32_t)load_integer(batch->random, slot, word_bytes);
        store_integer(batch->random, slot, word_bytes,
                      settle_tie(&plan->recipe.parameters, tied, word_bytes, further));
    }
}

static void find_entries(struct batch *batch) {
    const struct permutation_shape *shape = &batch->plan->recipe.parameters.permutation;
    for (size_t i = 0; i < batch->pieces; i++) {
        const struct piece *piece = &batch->piece[i];
        uint32_t key[4];
        draw_block(batch->key, shape->n, batch->runs[i].row, key);
        batch->backend->permute(shape, key, index_of_slot(batch, i, piece->slot), piece->count,
                                (uint64_t *)batch->random + piece->slot);
    }
}

/* Moves elements between a tensor and a staging buffer. It goes across the pieces first: in a
 * transposed tensor, that is the direction in which memory is contiguous. */
LANES_INLINE void move_strided(struct batch *batch, bool outward, size_t bytes) {
    const struct piece *end = batch->piece + batch->pieces;
    char *tensor = outward ? batch->plan->out : (char *)batch->plan->in;
    char *staged = outward ? batch->staged_out : batch->staged_in;
    int64_t step = outward ? batch->step.out : batch->step.in;
    for (const struct piece *first = batch->piece, *last = first; first < end; first = last) {
        size_t count = first->count;
        while (last < end && last->count == count)
            last++;
        for (size_t i = 0; i < count; i++) {
            for (const struct piece *piece = first; piece < last; piece++) {
                char *element = tensor + ((outward ? piece->out : piece->in) + (int64_t)i * step);
                char *slot = staged + (piece->slot + i) * bytes;
                memcpy(outward ? element : slot, outward ? slot : element, bytes);
            }
        }
    }
}

LANES_INLINE void move(struct batch *batch, bool outward) {
    const struct draw_plan *plan = batch->plan;
    size_t bytes = (size_t)(outward ? plan->out_bytes : plan->in_bytes);
    if ((outward ? batch->step.out : batch->step.in) == (int64_t)bytes) {
        for (const struct piece *p = batch->piece; p < batch->piece + batch->pieces; p++) {
            if (outward)
                memcpy(plan->out + p->out, batch->staged_out + p->slot * bytes, p->count * bytes);
            else
                memcpy(batch->staged_in + p->slot * bytes, plan->in + p->in, p->count * bytes);
        }
        return;
    }
    /* A constant size makes each copy one instruction. */
    UNROLLED
    for (size_t size = 1; size <= 16; size *= 2) {
        if (size == bytes)
            move_strided(batch, outward, size);
    }
}

static void transform_staged(struct batch *batch) {
    size_t slots = batch->blocks << batch->shift;
    if (batch->plan->in)
        move(batch, false);
    batch->transform(&batch->plan->recipe.parameters, batch->random, batch->staged_in,
                     batch->staged_out, slots + -slots % TRANSFORM_STEP);
    move(batch, true);
}

static void transform_packed(struct batch *batch) {
    const struct draw_plan *plan = batch->plan;
    const struct parameters *parameters = &plan->recipe.parameters;
    const char *in = plan->in ? plan->in + batch->piece[0].in : NULL;
    char *out = plan->out + batch->piece[0].out;
    size_t tail = batch->elements % TRANSFORM_STEP;
    size_t whole = batch->elements - tail;
    batch->transform(parameters, batch->random, in, batch->streaming ? batch->staged_out : out,
                     whole);
    if (batch->streaming)
        batch->backend->stream(out, batch->staged_out, whole * (size_t)plan->out_bytes);
    if (tail == 0)
        return;
    if (in)
        memcpy(batch->staged_in, in + whole * (size_t)plan->in_bytes,
               tail * (size_t)plan->in_bytes);
    batch->transform(parameters, batch->random + 4 * (whole >> batch->shift), batch->staged_in,
                     batch->staged_out, TRANSFORM_STEP);
    memcpy(out + whole * (size_t)plan->out_bytes, batch->staged_out,
           tail * (size_t)plan->out_bytes);
}

void batch_flush(struct batch *batch) {
    if (batch->pieces == 0)
        return;
    enum transform transform = batch->plan->recipe.transform;
    if (transform == TRANSFORM_permutation)
        find_entries(batch);
    else
        batch->backend->philox(batch->key, batch->runs, batch->pieces, batch->random);
    if (tie_word_bytes(transform) != 0)
        settle_ties(batch, tie_word_bytes(transform));
    if (batch->packed)
        transform_packed(batch);
    else
        transform_staged(batch);
    empty(batch);
}

void batch_finish(struct batch *batch) {
    batch_flush(batch);
    /* Streamed stores are not ordered with others. */
    if (batch->streaming)
        atomic_thread_fence(memory_order_seq_cst);
}
