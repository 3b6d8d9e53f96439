/* A perceptron with one hidden layer, in plain loops. Nothing here is random: the caller applies
 * dropout to the hidden units between the two layers. */
#pragma once

#include <stdint.h>

#include "dataset.h"

#define HIDDEN 128

/* Where each tensor starts in one array of `size` floats. Weights are [inputs, outputs]. */
struct network {
    int64_t pixels, classes;
    int64_t hidden_weight, hidden_bias, output_weight, output_bias, size;
};

struct network network_plan(const struct dataset *dataset);

void network_forward_hidden(const struct network *network, const float *parameters,
                            const uint8_t *image, float *hidden);

/* Returns the loss, adds `weight` times its gradient to `gradients`, and replaces `hidden` with its
 * gradient. */
float network_learn_output(const struct network *network, const float *parameters, float *hidden,
                           uint8_t label, float weight, float *gradients);

void network_backward_hidden(const struct network *network, const uint8_t *image,
                             const float *hidden_gradient, float *gradients);

/* The share of the images that it labels rightly, without dropout. */
double network_accuracy(const struct network *network, const float *parameters,
                        const struct dataset *dataset);
