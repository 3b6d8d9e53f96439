/* How a training job uses seedd. */
#include <math.h>
#include <seedd.h>
#include <string.h>

#include "allreduce.h"
#include "buffer.h"
#include "check.h"
#include "launch.h"
#include "network.h"
#include "run.h"

#define TENSORS 4
#define DROPOUT 0.2
#define FIRST_LEARNING_RATE 0.3F

struct rank {
    const struct settings *settings;
    struct run *run;
    int number;
    seedd_device device;
    seedd_job *job;
    seedd_generator *dropout;
    seedd_sampler *sampler;
    struct network network;
    struct buffer parameters, hidden;
    seedd_named_tensor tensors[TENSORS];
    float *gradients; /* followed by the loss, so that one all-reduce averages both */
};

static seedd_tensor matrix(const struct rank *rank, float *data, int64_t rows, int64_t columns) {
    return (seedd_tensor){
        .data = data, .device = rank->device, .ndim = 2, .shape = {rows, columns}};
}

static struct hash hash_floats(float *values, int64_t count) {
    struct hash hash;
    seedd_tensor tensor = {.data = values, .ndim = 1, .shape = {count}};
    check(seedd_tensor_fingerprint(&tensor, nullptr, hash.words));
    return hash;
}

static void join(struct rank *rank) {
    const struct settings *settings = rank->settings;
    seedd_job_options job = {.size = sizeof job,
                             .name = rank->run->job,
                             .seed = &settings->seed,
                             .rank = rank->number,
                             .world_size = rank->run->ranks};
    check(seedd_job_join(&job, &rank->job));

    /* A stream that varies over no axis has one key on all ranks. Rows tell the samples apart. */
    const char *varies[] = {"dp"};
    size_t varies_count = settings->masks_by_rank ? 1 : 0;
    check(seedd_job_stream(rank->job, "dropout", varies, varies_count, &rank->dropout));

    seedd_sampler_options sampler = {.size = sizeof sampler,
                                     .samples = settings->train.samples,
                                     .global_batch = GLOBAL_BATCH,
                                     .rank = rank->number,
                                     .world_size = rank->run->ranks};
    check(seedd_sampler_create(seedd_job_seed(rank->job), &sampler, &rank->sampler));
}

/* All start from NaN, so that a rank that the broadcast missed cannot pass. */
static void place_parameters(struct rank *rank) {
    const struct network *net = &rank->network;
    rank->parameters = buffer_create(rank->device, net->size);
    buffer_fill(&rank->parameters, NAN);
    float *at = rank->parameters.placed;
    seedd_named_tensor tensors[TENSORS] = {
        {"hidden.weight", .tensor = matrix(rank, at + net->hidden_weight, net->pixels, HIDDEN)},
        {"hidden.bias", .tensor = matrix(rank, at + net->hidden_bias, 1, HIDDEN)},
        {"output.weight", .tensor = matrix(rank, at + net->output_weight, HIDDEN, net->classes)},
        {"output.bias", .tensor = matrix(rank, at + net->output_bias, 1, net->classes)},
    };
    memcpy(rank->tensors, tensors, sizeof tensors);
}

/* With a stream for each tensor, adding a layer changes no other layer's weights. */
static void initialize(struct rank *rank) {
    for (int i = 0; i < TENSORS; i++) {
        const seedd_tensor *tensor = &rank->tensors[i].tensor;
        seedd_generator *stream = nullptr;
        check(seedd_job_stream(rank->job, rank->tensors[i].name, nullptr, 0, &stream));
        if (strstr(rank->tensors[i].name, "bias"))
            check(seedd_generator_normal(stream, tensor, 0, 0.01, nullptr));
        else
            check(seedd_generator_initialize(stream, tensor, SEEDD_XAVIER_UNIFORM, 1, nullptr));
        seedd_generator_close(stream);
    }
}

static void broadcast(struct rank *rank) {
    seedd_broadcast_options options = {
        .size = sizeof options, .bytes_sent = rank->number == 0 ? &rank->run->bytes_sent : nullptr};
    if (!rank->settings->no_broadcast)
        check(seedd_job_broadcast(rank->job, rank->tensors, TENSORS, &options));
    buffer_to_host(&rank->parameters);
    rank->run->first_weights[rank->number] = hash_floats(rank->parameters.host, rank->network.size);
}

/* Returns the draw's offset, which is all that is kept of the mask. */
static uint64_t dropout_forward(struct rank *rank, const seedd_rows *rows) {
    uint64_t offset = 0;
    seedd_draw_options options = {.size = sizeof options, .rows = rows, .offset_used = &offset};
    seedd_tensor hidden = matrix(rank, rank->hidden.placed, rows->count, HIDDEN);
    buffer_to_device(&rank->hidden);
    check(seedd_generator_dropout(rank->dropout, &hidden, &hidden, DROPOUT, &options));
    buffer_to_host(&rank->hidden);
    return offset;
}

static void dropout_backward(struct rank *rank, const seedd_rows *rows, uint64_t offset) {
    seedd_draw_options options = {.size = sizeof options, .rows = rows};
    seedd_tensor hidden = matrix(rank, rank->hidden.placed, rows->count, HIDDEN);
    buffer_to_device(&rank->hidden);
    check(seedd_generator_dropout_backward(rank->dropout, &hidden, &hidden, DROPOUT, offset,
                                           &options));
    buffer_to_host(&rank->hidden);
}

/* The backward pass of a gradient of ones is the mask itself. */
static void record_samples(struct rank *rank, const seedd_rows *rows, uint64_t offset,
                           const int64_t *indices) {
    buffer_fill(&rank->hidden, 1);
    dropout_backward(rank, rows, offset);
    for (int64_t i = 0; i < rows->count; i++) {
        struct hash mask = hash_floats(rank->hidden.host + i * HIDDEN, HIDDEN);
        rank->run->samples[rows->first + i] = (struct sample){indices[i], mask};
    }
}

/* Finds the gradients of this rank's share of the batch at `cursor`. Returns the next cursor. */
static uint64_t find_gradients(struct rank *rank, uint64_t cursor) {
    const struct dataset *data = &rank->settings->train;
    const struct network *net = &rank->network;
    const float *parameters = rank->parameters.host;
    float (*hidden)[HIDDEN] = (float (*)[HIDDEN])rank->hidden.host;

    seedd_micro_batch batch;
    int64_t indices[GLOBAL_BATCH];
    check(seedd_sampler_read(rank->sampler, cursor, 0, &batch, indices, nullptr));
    seedd_rows rows = {.count = batch.real, .first = batch.first_row};
    float weight = (float)batch.sample_weight;

    for (int64_t i = 0; i < rows.count; i++)
        network_forward_hidden(net, parameters, data->images + indices[i] * net->pixels, hidden[i]);
    uint64_t offset = dropout_forward(rank, &rows);

    memset(rank->gradients, 0, (net->size + 1) * sizeof *rank->gradients);
    for (int64_t i = 0; i < rows.count; i++) {
        float loss = network_learn_output(net, parameters, hidden[i], data->labels[indices[i]],
                                          weight, rank->gradients);
        rank->gradients[net->size] += weight * loss;
    }

    dropout_backward(rank, &rows, offset);
    for (int64_t i = 0; i < rows.count; i++)
        network_backward_hidden(net, data->images + indices[i] * net->pixels, hidden[i],
                                rank->gradients);

    record_samples(rank, &rows, offset, indices);
    return batch.next_cursor;
}

static void train(struct rank *rank) {
    int64_t steps = rank->settings->steps;
    uint64_t cursor = 0;
    for (int64_t step = 0; step < steps; step++) {
        check(seedd_generator_seek(rank->dropout, step));
        cursor = find_gradients(rank, cursor);
        allreduce_average(rank->run->allreduce, rank->number, rank->gradients);
        float rate = FIRST_LEARNING_RATE * (float)(steps - step) / (float)steps;
        for (int64_t i = 0; i < rank->network.size; i++)
            rank->parameters.host[i] -= rate * rank->gradients[i];
        if (rank->number == 0) {
            rank->run->losses[step] = rank->gradients[rank->network.size];
            rank->run->sample_count = (int64_t)cursor;
        }
    }
}

static void evaluate(struct rank *rank) {
    struct run *run = rank->run;
    /* The others wait in the verification below, so the daemon shows a live job. */
    if (rank->number == 0 && run->ranks == MAX_RANKS)
        launch_seedctl_show(rank->settings->seedctl, run->job);

    buffer_to_device(&rank->parameters);
    seedd_status verified = seedd_job_verify(rank->job, rank->tensors, TENSORS, nullptr);
    if (verified != SEEDD_ERROR_MISMATCH)
        check(verified);
    if (rank->number == 0) {
        run->device = rank->device.type;
        run->replicas_agree = verified == SEEDD_OK;
        run->accuracy =
            network_accuracy(&rank->network, rank->parameters.host, &rank->settings->test);
    }
}

void rank_train(const struct settings *settings, struct run *run, int number) {
    struct rank rank = {.settings = settings, .run = run, .number = number};
    if (!run->cpu_only)
        rank.device = choose_device(number, run->ranks);
    rank.network = network_plan(&settings->train);
    rank.gradients = allocate(rank.network.size + 1, sizeof *rank.gradients);

    join(&rank);
    rank.hidden = buffer_create(rank.device, seedd_sampler_capacity(rank.sampler) * HIDDEN);
    place_parameters(&rank);
    if (number == 0)
        initialize(&rank);
    broadcast(&rank);
    train(&rank);
    evaluate(&rank);

    buffer_free(&rank.parameters);
    buffer_free(&rank.hidden);
    seedd_sampler_close(rank.sampler);
    seedd_generator_close(rank.dropout);
    seedd_job_close(rank.job);
    free(rank.gradients);
}
