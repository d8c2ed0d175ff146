/* Dense networks, run without onnxruntime.
 *
 * Sums are taken in one fixed order and nothing is fused, so every IEEE 754 processor gives the
 * same bits, provided that the compiler does not contract (-ffp-contract=off). */
#ifndef AB_NETWORK_H
#define AB_NETWORK_H

#include <stdint.h>

#include "orbit/options.h"

#define AB_MAX_LAYERS 8
#define AB_WIDTH_MULTIPLE 16  /* a layer's outputs are padded to a multiple of this */
#define AB_DEPTH_MULTIPLE 4   /* and its inputs to a multiple of this */
#define AB_MAX_INT8_WEIGHT 64 /* so that the sum of two weight x byte products fits 16 bits */

typedef enum { AB_ACTIVATION_NONE, AB_ACTIVATION_RELU, AB_ACTIVATION_TANH } ab_activation;

/* Weights are [inputs][outputs], both padded with zeros to their multiples. */
typedef struct {
    int32_t inputs, outputs;
    int32_t activation; /* an ab_activation */
    const float *weights, *biases;

    /* With `weights` NULL: an input x becomes the byte round(x / input_step) + input_zero, and
     * each output is an integer sum times its own step. These weights are in tiles,
     * [outputs / 16][inputs / 4][16][4], and the biases take away what `input_zero` adds. */
    const int8_t *int8_weights;
    const int32_t *int32_biases;
    const float *output_steps;
    float input_step;
    int32_t input_zero;
} ab_layer;

/* The first layer sees (x - mean) * gain, kept within `clip` of zero. */
typedef struct {
    int32_t isa;             /* an ab_isa */
    int32_t inputs, outputs; /* without padding */
    const float *mean, *gain;
    float clip;
    int32_t layer_count;
    ab_layer layers[AB_MAX_LAYERS];
} ab_network;

/* Runs the network on `rows` consecutive rows. Inputs and outputs are in physical units. */
void ab_network_run(const ab_network *network, const float *inputs, int32_t rows, float *outputs);

#endif
