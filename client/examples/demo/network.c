#include "network.h"

#include <math.h>
#include <string.h>

#define MAX_CLASSES (UINT8_MAX + 1)
#define PIXEL_SCALE (1.0F / UINT8_MAX)

struct network network_plan(const struct dataset *dataset) {
    struct network network = {.pixels = dataset->pixels, .classes = dataset->classes};
    network.hidden_bias = network.hidden_weight + network.pixels * HIDDEN;
    network.output_weight = network.hidden_bias + HIDDEN;
    network.output_bias = network.output_weight + HIDDEN * network.classes;
    network.size = network.output_bias + network.classes;
    return network;
}

static void add_scaled(float *restrict sum, const float *restrict terms, float scale,
                       int64_t count) {
    /* Half of the pixels and most hidden units are zero. */
    if (scale == 0)
        return;
    for (int64_t i = 0; i < count; i++)
        sum[i] += scale * terms[i];
}

void network_forward_hidden(const struct network *network, const float *parameters,
                            const uint8_t *image, float *hidden) {
    const float *weights = parameters + network->hidden_weight;
    memcpy(hidden, parameters + network->hidden_bias, HIDDEN * sizeof *hidden);
    for (int64_t pixel = 0; pixel < network->pixels; pixel++)
        add_scaled(hidden, weights + pixel * HIDDEN, image[pixel] * PIXEL_SCALE, HIDDEN);
    for (int unit = 0; unit < HIDDEN; unit++)
        hidden[unit] = hidden[unit] < 0 ? 0 : hidden[unit];
}

/* Returns the class with the highest score. */
static int64_t forward_output(const struct network *network, const float *parameters,
                              const float *hidden, float *scores) {
    int64_t classes = network->classes;
    const float *weights = parameters + network->output_weight;
    memcpy(scores, parameters + network->output_bias, classes * sizeof *scores);
    for (int unit = 0; unit < HIDDEN; unit++)
        add_scaled(scores, weights + unit * classes, hidden[unit], classes);
    int64_t best = 0;
    for (int64_t i = 1; i < classes; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

/* Returns the cross-entropy, and replaces the scores with its gradient. */
static float softmax_loss(float *scores, int64_t classes, int64_t best, uint8_t label) {
    float total = 0;
    for (int64_t i = 0; i < classes; i++)
        total += expf(scores[i] - scores[best]);
    float log_total = logf(total) + scores[best];
    float loss = log_total - scores[label];
    for (int64_t i = 0; i < classes; i++)
        scores[i] = expf(scores[i] - log_total) - (i == label ? 1.0F : 0.0F);
    return loss;
}

float network_learn_output(const struct network *network, const float *parameters, float *hidden,
                           uint8_t label, float weight, float *gradients) {
    int64_t classes = network->classes;
    float scores[MAX_CLASSES];
    int64_t best = forward_output(network, parameters, hidden, scores);
    float loss = softmax_loss(scores, classes, best, label);

    add_scaled(gradients + network->output_bias, scores, weight, classes);
    for (int unit = 0; unit < HIDDEN; unit++) {
        int64_t start = network->output_weight + unit * classes;
        add_scaled(gradients + start, scores, weight * hidden[unit], classes);
        float gradient = 0;
        for (int64_t i = 0; i < classes; i++)
            gradient += parameters[start + i] * scores[i];
        hidden[unit] = hidden[unit] > 0 ? weight * gradient : 0;
    }
    return loss;
}

void network_backward_hidden(const struct network *network, const uint8_t *image,
                             const float *hidden_gradient, float *gradients) {
    float *weights = gradients + network->hidden_weight;
    add_scaled(gradients + network->hidden_bias, hidden_gradient, 1, HIDDEN);
    for (int64_t pixel = 0; pixel < network->pixels; pixel++)
        add_scaled(weights + pixel * HIDDEN, hidden_gradient, image[pixel] * PIXEL_SCALE, HIDDEN);
}

double network_accuracy(const struct network *network, const float *parameters,
                        const struct dataset *dataset) {
    int64_t right = 0;
    for (int64_t i = 0; i < dataset->samples; i++) {
        float hidden[HIDDEN];
        float scores[MAX_CLASSES];
        network_forward_hidden(network, parameters, dataset->images + i * dataset->pixels, hidden);
        right += forward_output(network, parameters, hidden, scores) == dataset->labels[i];
    }
    return (double)right / (double)dataset->samples;
}
