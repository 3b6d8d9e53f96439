#include "kernels/cpu/batch.h"

#include <stdatomic.h>

#include "kernels/address.h"
#include "kernels/cpu/staging.h"
#include "kernels/transforms/ties.h"

/* An output this large would only push other data out of the cache, and reading each line before
 * overwriting it would double the traffic. */
static const int64_t streaming_bytes = INT64_C(32) << 20;
/* A smaller one is likely to be in a near cache. */
static const int64_t prefetching_bytes = INT64_C(4) << 20;

static void empty(struct batch *batch) {
    batch->runs.count = batch->runs.blocks = batch->elements = 0;
    batch->contiguous =
        batch->step.out == batch->plan->out_bytes && batch->step.in == batch->plan->in_bytes;
}

void batch_start(struct batch *batch, const struct draw_plan *plan, enum isa isa) {
    const struct recipe *recipe = &plan->recipe;
    batch->plan = plan;
    batch->backend = backend_for(isa);
    batch->transform = backend_transform(batch->backend, recipe);
    batch->key = draw_key_derive(plan->key, plan->offset, plan->kind, plan->rows.present, false);
    batch->runs.shift = recipe->block_shift;
    batch->step = plan->box.axes[plan->box.rank - 1].step;
    batch->prefetching = plan->elements * plan->out_bytes >= prefetching_bytes;
    batch->streaming = plan->elements * plan->out_bytes >= streaming_bytes && plan->in != plan->out;
    batch->unwritten = (struct streamed_copy){plan->out, batch->staged_out, 0};
    empty(batch);
}

/* Every run gets the same number of blocks, so that no run waits for the last one's end. */
static void add_fitting_runs(struct batch *batch, struct place at, struct place across,
                             size_t count, uint32_t length, size_t blocks_each) {
    struct runs *runs = &batch->runs;
    const struct plan_rows rows = batch->plan->rows;
    const size_t first = runs->count;
    const uint32_t within = (1U << runs->shift) - 1;
    const uint32_t slots_each = (uint32_t)blocks_each << runs->shift;
    uint32_t slot = (uint32_t)runs->blocks << runs->shift;
    struct place next = at;
    for (size_t run = first; run < first + count; run++, slot += slots_each) {
        runs->index[run] = next.index;
        runs->slot[run] = slot + ((uint32_t)next.index & within);
        batch->out[run] = next.out;
        batch->in[run] = next.in;
        batch->length[run] = length;
        next = place_moved(next, &across, 1);
    }
    for (size_t run = first, sample = (size_t)at.sample; run < first + count; run++) {
        runs->row[run] = plan_row(&rows, (int64_t)sample);
        sample += (size_t)across.sample;
    }
    batch->contiguous &= batch_continues_at(batch, &at) && across.out == length * batch->step.out &&
                         across.in == length * batch->step.in;
    runs->count += count;
    runs->blocks += count * blocks_each;
    batch->elements += count * length;
}

void batch_add_runs(struct batch *batch, struct place at, const struct place *across, int64_t count,
                    int64_t length) {
    const struct runs *runs = &batch->runs;
    const uint64_t within = (1U << runs->shift) - 1;
    uint64_t most_skipped = across->index & within ? within : at.index & within;
    size_t blocks_each = ((most_skipped + (uint64_t)length - 1) >> runs->shift) + 1;
    while (count > 0) {
        int64_t fitting = (int64_t)((BATCH_BLOCKS - runs->blocks) / blocks_each);
        int64_t taken = fitting < count ? fitting : count;
        if (taken > 0)
            add_fitting_runs(batch, at, *across, (size_t)taken, (uint32_t)length, blocks_each);
        if (taken == fitting)
            batch_flush(batch);
        count -= taken;
        at = place_moved(at, across, taken);
    }
}

static void settle_ties(struct batch *batch, size_t word_bytes) {
    const struct draw_plan *plan = batch->plan;
    const struct runs *runs = &batch->runs;
    size_t slots = runs->blocks << runs->shift;
    size_t slot = batch->backend->find_tie(&plan->recipe, batch->random, 0, slots);
    if (slot == slots)
        return;
    struct draw_key key =
        draw_key_derive(plan->key, plan->offset, plan->kind, plan->rows.present, true);
    for (size_t run = 0; slot < slots;
         slot = batch->backend->find_tie(&plan->recipe, batch->random, slot + 1, slots)) {
        /* A slot that no element wants is settled at a wrong address, harmlessly. */
        while (run + 1 < runs->count && runs->slot[run + 1] <= slot)
            run++;
        uint64_t further = tie_bits(key, runs->index[run] + slot - runs->slot[run], runs->row[run]);
        uint32_t tied = (uint32_t)load_integer(batch->random, slot, word_bytes);
        store_integer(batch->random, slot, word_bytes,
                      settle_tie(&plan->recipe.parameters, tied, word_bytes, further));
    }
}

static void find_entries(struct batch *batch) {
    const struct permutation_shape *shape = &batch->plan->recipe.parameters.permutation;
    const struct runs *runs = &batch->runs;
    for (size_t run = 0; run < runs->count; run++) {
        uint32_t key[4];
        draw_block(batch->key, shape->n, runs->row[run], key);
        batch->backend->permute(shape, key, runs->index[run], batch->length[run],
                                (uint64_t *)batch->random + runs->slot[run]);
    }
}

static void make_words(struct batch *batch) {
    const struct draw_plan *plan = batch->plan;
    struct traffic traffic = {{plan->out, 0}, {plan->out, 0}, batch->unwritten};
    if (batch->prefetching && batch->contiguous) {
        size_t each = batch->elements / batch->runs.blocks;
        if (plan->in && plan->in != plan->out)
            traffic.in = (struct prefetch){plan->in + batch->in[0], each * (size_t)plan->in_bytes};
        if (!batch->streaming)
            traffic.out =
                (struct prefetch){plan->out + batch->out[0], each * (size_t)plan->out_bytes};
    }
    batch->backend->philox(batch->key, &batch->runs, &traffic, batch->random);
    batch->unwritten.bytes = 0;
}

static void write_unwritten(struct batch *batch) {
    if (batch->unwritten.bytes > 0)
        batch->backend->stream(batch->unwritten);
    batch->unwritten.bytes = 0;
}

static void transform_staged(struct batch *batch) {
    size_t slots = batch->runs.blocks << batch->runs.shift;
    if (batch->plan->in)
        staging_load(batch);
    batch->transform(&batch->plan->recipe.parameters, batch->random, batch->staged_in,
                     batch->staged_out, slots + -slots % TRANSFORM_STEP);
    staging_store(batch);
}

/* For a batch that wants every slot, in the order of memory. */
static void transform_packed(struct batch *batch) {
    const struct draw_plan *plan = batch->plan;
    const struct parameters *parameters = &plan->recipe.parameters;
    const char *in = plan->in ? plan->in + batch->in[0] : nullptr;
    char *out = plan->out + batch->out[0];
    size_t tail = batch->elements % TRANSFORM_STEP;
    size_t whole = batch->elements - tail;
    batch->transform(parameters, batch->random, in, batch->streaming ? batch->staged_out : out,
                     whole);
    if (batch->streaming)
        batch->unwritten =
            (struct streamed_copy){out, batch->staged_out, whole * (size_t)plan->out_bytes};
    if (tail == 0)
        return;
    write_unwritten(batch);
    if (in)
        memcpy(batch->staged_in, in + whole * (size_t)plan->in_bytes,
               tail * (size_t)plan->in_bytes);
    batch->transform(parameters, batch->random + 4 * (whole >> batch->runs.shift), batch->staged_in,
                     batch->staged_out, TRANSFORM_STEP);
    memcpy(out + whole * (size_t)plan->out_bytes, batch->staged_out,
           tail * (size_t)plan->out_bytes);
}

void batch_flush(struct batch *batch) {
    if (batch->runs.count == 0)
        return;
    enum transform transform = batch->plan->recipe.transform;
    if (transform == TRANSFORM_permutation) {
        write_unwritten(batch);
        find_entries(batch);
    } else {
        make_words(batch);
    }
    if (tie_word_bytes(transform) != 0)
        settle_ties(batch, tie_word_bytes(transform));
    size_t last = batch->runs.count - 1;
    if (batch->contiguous && batch->runs.slot[last] + batch->length[last] == batch->elements)
        transform_packed(batch);
    else
        transform_staged(batch);
    empty(batch);
}

void batch_finish(struct batch *batch) {
    batch_flush(batch);
    write_unwritten(batch);
    /* Streamed stores are not ordered with others. */
    if (batch->streaming)
        atomic_thread_fence(memory_order_seq_cst);
}
